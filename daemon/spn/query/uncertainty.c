#include "spn/query/uncertainty.h"

#include "common/macros.h"
#include "compute/random.h"
#include "spn/gaussian/cholesky.h"
#include "spn/inference/encoding.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

static constexpr size_t DRAWN_REPLICA_COUNT = 48;
static constexpr double NEIGHBORHOOD_RADIUS = 0.25; /* in standard deviations */
static constexpr size_t MAX_LEAF_ELEMENTS = (size_t)SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS;

/* Marsaglia and Tsang's method. */
static double draw_gamma(double shape, random_stream_t *random)
{
    if (shape < 1)
        return draw_gamma(shape + 1, random) * pow(random_draw_uniform(random), 1 / shape);
    double mode = shape - 1.0 / 3;
    while (true) {
        double normal = random_draw_normal(random);
        double ratio = pow(1 + normal / sqrt(9 * mode), 3);
        if (ratio > 0 && log(random_draw_uniform(random)) <
                             normal * normal / 2 + mode * (1 - ratio + log(ratio)))
            return mode * ratio;
    }
}

/* Replaces `probabilities` by a Dirichlet draw. A probability of 0 stays 0, and no other becomes 0.
 */
static void perturb_probabilities(double *probabilities, size_t count, double row_count,
                                  random_stream_t *random)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        if (probabilities[i] > 0)
            total += probabilities[i] =
                draw_gamma(row_count * probabilities[i], random) + 1e-9 * probabilities[i];
    for (size_t i = 0; i < count; i++)
        probabilities[i] /= total;
}

/* Draws the mean from a normal and the covariance from a Wishart distribution, by Bartlett's
 * decomposition. */
static void perturb_moments(double *mean, size_t dimension, double row_count,
                            random_stream_t *random)
{
    double lower[MAX_LEAF_ELEMENTS];
    double factor[MAX_LEAF_ELEMENTS];
    double degrees = row_count + (double)dimension;
    int size = (int)dimension;
    spn_compute_cholesky(mean + dimension, dimension, nullptr, dimension, lower);
    for (size_t j = 0; j < dimension; j++) {
        double shift = random_draw_normal(random) / sqrt(row_count);
        for (size_t i = 0; i < dimension; i++) {
            mean[i] += i >= j ? lower[i * dimension + j] * shift : 0;
            factor[i * dimension + j] = i > j ? random_draw_normal(random) : 0;
        }
        factor[j * dimension + j] = sqrt(2 * draw_gamma((degrees - (double)j) / 2, random));
    }
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, size, size, 1,
                lower, size, factor, size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, size, 1 / degrees, factor,
                size, factor, size, 0, mean + dimension, size);
}

static void perturb_leaf(const spn_circuit_t *circuit, const spn_node_t *leaf, double row_count,
                         random_stream_t *random)
{
    double *parameters = spn_get_parameters(circuit, leaf);
    if (leaf->latent_count)
        perturb_moments(parameters, leaf->latent_count, row_count, random);
    parameters += leaf->latent_count * (leaf->latent_count + 1UL);
    for (size_t position = 0; position < leaf->edge_count; position++) {
        size_t count =
            spn_count_states(&circuit->variables[spn_get_edges(circuit, leaf)[position]]);
        if (count == 1)
            continue;
        perturb_probabilities(parameters, count, row_count, random);
        parameters += count;
    }
}

static bool perturb_circuit(spn_circuit_t *circuit, double row_count, random_stream_t *random,
                            error_info_t *error)
{
    double *row_counts =
        spn_circuit_has_failed(circuit) ? nullptr : calloc(circuit->node_count, sizeof *row_counts);
    if (!row_counts)
        return fail_no_memory(error);
    row_counts[spn_circuit_get_root(circuit)] = row_count;
    for (size_t index = circuit->node_count; index-- > 0;) {
        const spn_node_t *node = &circuit->nodes[index];
        double *weights = spn_get_parameters(circuit, node);
        for (size_t i = 0; !spn_node_is_leaf(node) && i < node->edge_count; i++)
            row_counts[spn_get_edges(circuit, node)[i]] +=
                row_counts[index] * (node->kind == SPN_NODE_SUM ? weights[i] : 1);
        if (node->kind == SPN_NODE_SUM)
            perturb_probabilities(weights, node->edge_count, fmax(row_counts[index], 1), random);
        else if (node->kind == SPN_NODE_GAUSSIAN)
            perturb_leaf(circuit, node, fmax(row_counts[index], 1), random);
    }
    free(row_counts);
    return true;
}

/* Copies ensemble member `member` of `model` to `circuit`. */
static bool copy_member(const spn_model_t *model, size_t member, spn_circuit_t *circuit,
                        error_info_t *error)
{
    const spn_circuit_t *source = &model->circuit;
    const spn_node_t *root = &source->nodes[spn_circuit_get_root(source)];
    size_t first = member ? model->training.member_ends[member - 1] : 0;
    size_t count = model->training.member_ends[member] - first;
    uint32_t *children = calloc(count, sizeof *children);
    if (!children)
        return fail_no_memory(error);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        children[i] =
            spn_circuit_copy_subtree(circuit, source, spn_get_edges(source, root)[first + i]);
        total += spn_get_parameters(source, root)[first + i];
    }
    uint32_t sum =
        spn_circuit_add_sum(circuit, children, spn_get_parameters(source, root) + first, count);
    for (size_t i = 0; i < count && !spn_circuit_has_failed(circuit); i++)
        spn_get_parameters(circuit, &circuit->nodes[sum])[i] /= total;
    free(children);
    return true;
}

static bool build_replica(const spn_model_t *model, size_t index, double observed_fraction,
                          spn_model_t *replica, error_info_t *error)
{
    const spn_circuit_t *source = &model->circuit;
    const spn_training_summary_t *training = &model->training;
    memcpy(replica->variables, model->variables, model->variable_count * sizeof *model->variables);
    replica->collinear_set = model->collinear_set;
    if (training->replica_count) {
        for (const spn_node_t *node = source->nodes; node < source->nodes + source->node_count;
             node++)
            spn_circuit_add_node(&replica->circuit, *node, spn_get_edges(source, node),
                                 training->replicas + index * source->parameter_count +
                                     node->first_parameter);
        return spn_model_finalize(replica, error);
    }
    random_stream_t random = random_create_stream(0, index);
    return copy_member(model, index % training->member_count, &replica->circuit, error) &&
           perturb_circuit(&replica->circuit, fmin(training->row_count * observed_fraction, 1e12),
                           &random, error) &&
           spn_circuit_finalize(&replica->circuit, error);
}

bool spn_replicas_create(spn_replicas_t *replicas, const spn_model_t *model,
                         double observed_fraction, const execution_context_t *execution,
                         error_info_t *error)
{
    const spn_training_summary_t *training = &model->training;
    replicas->count = 0;
    if (!training->replica_count && !training->member_count)
        return fail_invalid_field(error, "uncertainty",
                                  "the model has no record of its training set, since another tool "
                                  "or an earlier release made it; train it again");
    while (replicas->count <
           (training->replica_count ? training->replica_count : DRAWN_REPLICA_COUNT)) {
        spn_model_t *replica = spn_model_create(model->variable_count, error);
        if (!replica)
            return false;
        replicas->models[replicas->count++] = replica;
        if (!execution_check_cancellation(execution, error) ||
            !build_replica(model, replicas->count - 1, observed_fraction, replica, error))
            return false;
    }
    return true;
}

void spn_replicas_release(spn_replicas_t *replicas)
{
    while (replicas->count > 0)
        spn_model_destroy(replicas->models[--replicas->count]);
}

static spn_condition_t widen_condition(const spn_variable_t *variable,
                                       const spn_condition_t *condition)
{
    if (!spn_condition_is_value(condition) || variable->scale == SPN_SCALE_NONE ||
        spn_find_level(variable, condition->values[0]) >= 0)
        return *condition;
    double center = spn_standardize_value(variable, condition->values[0]);
    return (spn_condition_t){.kind = SPN_CONDITION_RANGE,
                             .low = spn_unstandardize_value(variable, center - NEIGHBORHOOD_RADIUS),
                             .high =
                                 spn_unstandardize_value(variable, center + NEIGHBORHOOD_RADIUS)};
}

bool spn_count_nearby_rows(const spn_posterior_t *posterior, double *row_count, error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    spn_condition_t *selection = calloc(2 * model->variable_count, sizeof *selection);
    if (!selection)
        return fail_no_memory(error);
    spn_condition_t *neighborhood = selection + model->variable_count;
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if (isfinite(variable->selection_min) || isfinite(variable->selection_max))
            selection[i] = (spn_condition_t){.kind = SPN_CONDITION_RANGE,
                                             .low = variable->selection_min,
                                             .high = variable->selection_max};
        if (!(posterior->flags[i] & SPN_FLAG_IGNORED))
            neighborhood[i] = widen_condition(variable, &posterior->evidence[i]);
    }
    spn_posterior_t selected;
    spn_probability_t probability = {};
    bool succeeded = spn_posterior_create(&selected, model, selection, error) &&
                     spn_compute_probability(&selected, neighborhood, &probability, error);
    *row_count = model->training.row_count * exp(probability.log_probability);
    spn_posterior_release(&selected);
    free(selection);
    return succeeded;
}
