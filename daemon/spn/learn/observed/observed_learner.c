#include "spn/learn/observed/observed_learner.h"

#include "common/macros.h"
#include "compute/random.h"
#include "spn/gaussian/cholesky.h"
#include "spn/learn/observed/deconvolution.h"

#include <string.h>

/* The structure and the replicas use at most this many rows. The final fit uses all. */
static constexpr size_t MAX_SEARCH_ROWS = 4000;
static constexpr size_t REPLICA_ROWS_PER_NODE = 200;
static constexpr size_t MAX_REPLICA_ROWS =
    REPLICA_ROWS_PER_NODE * (SPN_MAX_DECONVOLVED_COMPONENTS + 1);
static constexpr size_t REPLICA_COUNT = 32;
/* Without inputs, each of this many columns is tried as the predictor. */
static constexpr size_t MAX_PREDICTOR_TRIALS = 3;
/* In nats per cycle. With a selection EM converges slowly, so small gains still add up. */
static constexpr double SEARCH_TOLERANCE = 0.5;
static constexpr double SELECTION_SEARCH_TOLERANCE = 0.1;
static constexpr double FINAL_TOLERANCE = 0.01;
/* A split moves the two halves this many standard deviations from the mean. */
static constexpr double SPLIT_OFFSET = 0.7;

typedef struct {
    spn_circuit_t circuit;
    spn_deconvolution_t problem;
    double score; /* the log-likelihood minus the BIC penalty */
    error_info_t error;
} observed_fit_t;

typedef struct {
    const execution_context_t *execution;
    size_t max_components;
    /* The best fit of each family of mixtures; the first has free components. */
    observed_fit_t fits[1 + MAX_PREDICTOR_TRIALS];
    size_t fit_count;
    const observed_fit_t *best;
    uint64_t seed;
    double *replicas;
    error_info_t replica_errors[REPLICA_COUNT];
} observed_learner_t;

static double count_parameters(const observed_fit_t *fit)
{
    const spn_node_t *leaf = &fit->circuit.nodes[0];
    double dimension = leaf->latent_count;
    double free_count =
        fit->problem.predictor_mask ? __builtin_popcountll(fit->problem.predictor_mask) : dimension;
    double state_count = leaf->parameter_count - dimension * (dimension + 1);
    return dimension * (dimension + 3) / 2 +
           (double)(fit->circuit.node_count - 2) *
               (1 + free_count * (free_count + 3) / 2 + state_count / 2);
}

static bool run_fit(observed_fit_t *fit, const execution_context_t *execution)
{
    if (!spn_deconvolve_mixture(&fit->problem, &fit->circuit, fit->circuit.parameters, &fit->score,
                                execution, &fit->error))
        return false;
    fit->score -= 0.5 * count_parameters(fit) * log((double)fit->problem.row_count);
    return true;
}

/* Fills `direction` with the change of the latents of `leaf` per standard deviation of `latent`:
 * with the others free, or fixed if `is_residual`. */
static void find_split_direction(const spn_circuit_t *circuit, size_t leaf, size_t latent,
                                 bool is_residual, double *direction)
{
    size_t dimension = circuit->nodes[leaf].latent_count;
    uint8_t order[SPN_MAX_LEAF_LATENTS] = {};
    double lower[SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS];
    for (size_t i = 0; i < dimension; i++)
        order[i] = (latent + is_residual + i) % dimension;
    spn_compute_cholesky(spn_get_parameters(circuit, &circuit->nodes[leaf]) + dimension, dimension,
                         order, dimension, lower);
    size_t column = is_residual ? dimension - 1 : 0;
    for (size_t i = 0; i < dimension; i++)
        direction[order[i]] = i >= column ? lower[i * dimension + column] : 0;
}

/* Sets `split` to `source` with the component that has the most weight times spread along the
 * direction replaced by two. */
static bool split_component(const spn_circuit_t *source, size_t latent, bool is_residual,
                            spn_circuit_t *split, error_info_t *error)
{
    size_t count = source->node_count - 1;
    size_t dimension = source->nodes[0].latent_count;
    uint32_t children[SPN_MAX_DECONVOLVED_COMPONENTS] = {};
    double weights[SPN_MAX_DECONVOLVED_COMPONENTS] = {};
    double direction[SPN_MAX_LEAF_LATENTS] = {};
    size_t selected = 0;
    double max_spread = 0;
    *split = spn_circuit_init(source->variables, source->variable_count);
    for (size_t k = 0; k < count; k++) {
        children[k] = spn_circuit_copy_subtree(split, source, k);
        weights[k] = spn_get_parameters(source, &source->nodes[count])[k];
        find_split_direction(source, k, latent, is_residual, direction);
        selected = weights[k] * direction[latent] > max_spread ? k : selected;
        max_spread = fmax(max_spread, weights[k] * direction[latent]);
    }
    children[count] = spn_circuit_copy_subtree(split, source, selected);
    weights[count] = weights[selected] /= 2;
    spn_circuit_add_sum(split, children, weights, count + 1);
    if (!spn_circuit_finalize(split, error))
        return false;
    find_split_direction(source, selected, latent, is_residual, direction);
    for (size_t half = 0; half < 2; half++) {
        double *moments = spn_get_parameters(split, &split->nodes[half ? count : selected]);
        for (size_t i = 0; i < dimension; i++) {
            moments[i] += (half ? SPLIT_OFFSET : -SPLIT_OFFSET) * direction[i];
            for (size_t j = 0; j < dimension; j++)
                moments[(i + 1) * dimension + j] -=
                    SPLIT_OFFSET * SPLIT_OFFSET * direction[i] * direction[j];
        }
    }
    return true;
}

/* Returns the latent along which the mixture of `fit` is split next. It cycles through the
 * predictors. */
static size_t choose_split_latent(const observed_fit_t *fit, size_t attempt)
{
    size_t dimension = fit->circuit.nodes[0].latent_count;
    size_t latent = (fit->circuit.node_count + attempt) % dimension;
    while (fit->problem.predictor_mask && !(fit->problem.predictor_mask >> latent & 1))
        latent = (latent + 1) % dimension;
    return latent;
}

/* Replaces fit `index` by its best split while that improves the score. */
static void grow_fit(void *context, size_t index, size_t)
{
    observed_learner_t *learner = context;
    observed_fit_t *fit = &learner->fits[index];
    size_t attempt_count = fit->problem.predictor_mask ? 1 : 3;
    for (size_t attempt = 0; attempt < attempt_count && !fit->error.code &&
                             fit->circuit.node_count <= learner->max_components;) {
        observed_fit_t candidate = {.problem = fit->problem};
        bool is_better = split_component(&fit->circuit, choose_split_latent(fit, attempt),
                                         attempt > 0, &candidate.circuit, &candidate.error) &&
                         run_fit(&candidate, learner->execution) && candidate.score > fit->score;
        spn_circuit_release(is_better ? &fit->circuit : &candidate.circuit);
        if (is_better)
            *fit = candidate;
        fit->error = candidate.error;
        attempt = is_better ? 0 : attempt + 1;
    }
}

/* Fits one Gaussian, and starts each family from it. */
static bool start_fits(observed_learner_t *learner, const spn_model_t *model,
                       spn_deconvolution_t problem)
{
    observed_fit_t *first = &learner->fits[learner->fit_count++];
    uint32_t variables[SPN_MAX_VARIABLES];
    for (size_t i = 0; i < model->variable_count; i++)
        variables[i] = i;
    *first = (observed_fit_t){.circuit = spn_circuit_init(model->variables, model->variable_count),
                              .problem = problem};
    uint32_t leaf = spn_circuit_add_gaussian(&first->circuit, variables, model->variable_count);
    uint32_t root = spn_circuit_add_sum(&first->circuit, &leaf, &(double){1}, 1);
    if (!spn_circuit_finalize(&first->circuit, &first->error) ||
        !run_fit(first, learner->execution))
        return false;
    size_t dimension = problem.measurements->latent_count;
    uint64_t input_mask = 0;
    for (size_t i = 0; i < dimension; i++)
        input_mask |= (uint64_t)model->variables[problem.measurements->variables[i]].is_input << i;
    size_t trial_count = input_mask ? 1 : MIN(dimension, MAX_PREDICTOR_TRIALS);
    for (size_t i = 0; dimension > 1 && i < trial_count; i++) {
        observed_fit_t *fit = &learner->fits[learner->fit_count++];
        *fit = *first;
        fit->problem.predictor_mask = input_mask ? input_mask : UINT64_C(1) << i;
        fit->circuit = spn_circuit_init(model->variables, model->variable_count);
        spn_circuit_copy_subtree(&fit->circuit, &first->circuit, root);
        if (!spn_circuit_finalize(&fit->circuit, &first->error))
            return false;
    }
    return true;
}

/* Fits replica `index` to rows drawn with replacement. If they are fewer than the training rows,
 * scales its deviation to that count. */
static void fit_replica(void *context, size_t index, size_t)
{
    observed_learner_t *learner = context;
    const spn_circuit_t *circuit = &learner->best->circuit;
    spn_deconvolution_t problem = learner->best->problem;
    size_t total_count = problem.row_count;
    uint32_t rows[MAX_REPLICA_ROWS];
    random_stream_t random = random_create_stream(learner->seed, index + 1);
    problem.rows = rows;
    problem.row_count = MIN(total_count, REPLICA_ROWS_PER_NODE * circuit->node_count);
    problem.tolerance = (problem.measurements->selections ? 2 : 10) * FINAL_TOLERANCE;
    for (size_t i = 0; i < problem.row_count; i++)
        rows[i] = random_draw_index(&random, total_count);
    double *replica = learner->replicas + index * circuit->parameter_count;
    double log_likelihood = 0;
    memcpy(replica, circuit->parameters, circuit->parameter_count * sizeof *replica);
    if (!spn_deconvolve_mixture(&problem, circuit, replica, &log_likelihood, learner->execution,
                                &learner->replica_errors[index]))
        return;
    double scale = sqrt((double)problem.row_count / (double)total_count);
    for (size_t i = 0; i < circuit->parameter_count; i++)
        replica[i] = scale * replica[i] + (1 - scale) * circuit->parameters[i];
}

static bool add_replicas(observed_learner_t *learner, spn_model_t *model, error_info_t *error)
{
    learner->replicas = ARENA_NEW_ARRAY(&model->arena, double,
                                        REPLICA_COUNT * learner->best->circuit.parameter_count);
    if (!learner->replicas)
        return fail_no_memory(error);
    parallel_for(learner->execution, REPLICA_COUNT, fit_replica, learner);
    for (size_t i = 0; i < REPLICA_COUNT; i++) {
        if (learner->replica_errors[i].code) {
            *error = learner->replica_errors[i];
            return false;
        }
    }
    model->training.replicas = learner->replicas;
    model->training.replica_count = REPLICA_COUNT;
    return true;
}

static bool run_learner(observed_learner_t *learner, spn_model_t *model,
                        spn_deconvolution_t problem, error_info_t *error)
{
    if (start_fits(learner, model, problem))
        parallel_for(learner->execution, learner->fit_count, grow_fit, learner);
    observed_fit_t *best = learner->fits;
    for (observed_fit_t *fit = learner->fits; fit < learner->fits + learner->fit_count; fit++) {
        if (fit->error.code) {
            *error = fit->error;
            return false;
        }
        best = fit->score > best->score ? fit : best;
    }
    learner->best = best;
    best->problem.row_count = problem.measurements->encoded->row_count;
    best->problem.tolerance =
        FINAL_TOLERANCE * (double)best->problem.row_count / (double)problem.row_count;
    if (!execution_report_progress(learner->execution, "deconvolving", 0.4, &best->error) ||
        !run_fit(best, learner->execution)) {
        *error = best->error;
        return false;
    }
    spn_circuit_copy_subtree(&model->circuit, &best->circuit, spn_circuit_get_root(&best->circuit));
    return execution_report_progress(learner->execution, "bootstrapping", 0.5, error) &&
           add_replicas(learner, model, error);
}

bool spn_learn_observed_model(spn_model_t *model, const spn_measurements_t *measurements,
                              const uint32_t *rows, size_t max_components, uint64_t seed,
                              const execution_context_t *execution, error_info_t *error)
{
    observed_learner_t learner = {.execution = execution,
                                  .max_components = MIN(max_components ? max_components : SIZE_MAX,
                                                        SPN_MAX_DECONVOLVED_COMPONENTS),
                                  .seed = seed};
    spn_deconvolution_t problem = {
        .measurements = measurements,
        .rows = rows,
        .row_count = MIN(measurements->encoded->row_count, MAX_SEARCH_ROWS),
        .tolerance = measurements->selections ? SELECTION_SEARCH_TOLERANCE : SEARCH_TOLERANCE};
    bool succeeded = run_learner(&learner, model, problem, error);
    for (size_t i = 0; i < learner.fit_count; i++)
        spn_circuit_release(&learner.fits[i].circuit);
    return succeeded;
}
