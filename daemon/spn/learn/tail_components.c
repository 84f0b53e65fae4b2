#include "spn/learn/tail_components.h"

#include "common/macros.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>

/* The first component has this many rows beyond one per latent, and each next one GROWTH times as
 * many. */
static constexpr size_t BASE_TAIL_ROWS = 4;
static constexpr size_t GROWTH = 3;
static constexpr size_t MAX_TAIL_COMPONENTS = 3;
static constexpr size_t MAX_TAIL_ROWS = (BASE_TAIL_ROWS + SPN_MAX_LEAF_LATENTS) * GROWTH * GROWTH;
static constexpr double MAX_TAIL_FRACTION = 0.05;
static constexpr double MIN_SKEWNESS = 0.3;
/* A lower limit on the components is a request for a simple model. */
static constexpr size_t MIN_COMPONENT_LIMIT = 32;
static constexpr size_t POWER_ITERATIONS = 8;
static constexpr double MAX_WIDENING = 2.0; /* added variance, relative to the fitted one */

/* Fills `axis` with the principal axis of `leaf`, and `scores` with each row's coordinate along it,
 * whose positive direction is that of the longer tail. Returns their skewness. */
static double project_rows(const spn_encoded_table_t *encoded, const spn_circuit_t *circuit,
                           const spn_node_t *leaf, double *axis, double *scores)
{
    int size = (int)leaf->latent_count;
    const double *mean = spn_get_parameters(circuit, leaf);

    double previous[SPN_MAX_LEAF_LATENTS];
    for (size_t iteration = 0; iteration < POWER_ITERATIONS; iteration++) {
        for (int i = 0; i < size; i++)
            previous[i] = iteration ? axis[i] : 1 + 0.1 * i;
        cblas_dgemv(CblasRowMajor, CblasNoTrans, size, size, 1 / cblas_dnrm2(size, previous, 1),
                    mean + size, size, previous, 1, 0, axis, 1);
    }
    for (int i = 0; i < size; i++) {
        const double *latents = encoded->columns[spn_get_edges(circuit, leaf)[i]].low;
        for (size_t row = 0; row < encoded->row_count; row++)
            scores[row] += isfinite(latents[row]) ? axis[i] * (latents[row] - mean[i]) : 0;
    }
    double skewness = gsl_stats_skew(scores, 1, encoded->row_count);
    cblas_dscal((int)encoded->row_count, skewness < 0 ? -1 : 1, scores, 1);
    return fabs(skewness);
}

/* Makes `member->circuit` a mixture of its components and `component`, which gets `weight`. */
static bool add_component(spn_member_t *member, const spn_circuit_t *component, double weight)
{
    spn_circuit_t *mixture = &member->circuit;
    const spn_node_t *root = &mixture->nodes[spn_circuit_get_root(mixture)];
    size_t count = root->edge_count;
    uint32_t *children = ARENA_NEW_ARRAY(&member->arena, uint32_t, count + 1);
    double *weights = ARENA_NEW_ARRAY(&member->arena, double, count + 1);
    if (member->arena.failed)
        return fail_no_memory(&member->error);
    spn_circuit_t result = spn_circuit_init(mixture->variables, mixture->variable_count);
    for (size_t i = 0; i < count; i++) {
        children[i] = spn_circuit_copy_subtree(&result, mixture, spn_get_edges(mixture, root)[i]);
        weights[i] = (1 - weight) * spn_get_parameters(mixture, root)[i];
    }
    children[count] = spn_circuit_copy_subtree(&result, component, spn_circuit_get_root(component));
    weights[count] = weight;
    spn_circuit_add_sum(&result, children, weights, count + 1);
    spn_circuit_release(mixture);
    *mixture = result;
    return spn_circuit_finalize(mixture, &member->error);
}

/* Widens `leaf` across `axis` by about the uncertainty of a regression on its `row_count` rows.
 * Keeps the mean of each logarithmic variable's value, and so every sum. */
static void widen_component(const spn_model_t *model, const spn_circuit_t *circuit,
                            const spn_node_t *leaf, const double *axis, double row_count)
{
    size_t dimension = leaf->latent_count;
    double *mean = spn_get_parameters(circuit, leaf);
    double *covariance = mean + dimension;
    double excess =
        fmin(2 * (double)dimension / fmax(row_count - (double)dimension / 2, 1), MAX_WIDENING);
    double loadings[SPN_MAX_LEAF_LATENTS];
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)dimension, (int)dimension, 1, covariance,
                (int)dimension, axis, 1, 0, loadings, 1);
    double axis_variance = cblas_ddot((int)dimension, axis, 1, loadings, 1);
    for (size_t i = 0; i < dimension; i++) {
        uint32_t index = spn_get_edges(circuit, leaf)[i];
        double previous_variance = covariance[i * dimension + i];
        for (size_t j = 0; j < dimension; j++)
            covariance[i * dimension + j] += excess * (covariance[i * dimension + j] -
                                                       loadings[i] * loadings[j] / axis_variance);
        if (model->variables[index].scale == SPN_SCALE_LOG &&
            !spn_is_collinear(&model->collinear_set, index))
            mean[i] -= 0.5 * model->variables[index].sd *
                       (covariance[i * dimension + i] - previous_variance);
    }
}

/* Sets `axis`, if it adds any component. */
static bool add_tail_components(spn_member_t *member, double *axis)
{
    const spn_encoded_table_t *encoded = &member->data->encoded;
    const spn_circuit_t *background = &member->background_component;
    const spn_node_t *leaf = &background->nodes[0];
    size_t max_row_count =
        MIN((size_t)(MAX_TAIL_FRACTION * (double)encoded->row_count), MAX_TAIL_ROWS);
    size_t row_count = BASE_TAIL_ROWS + leaf->latent_count;
    if (member->data->max_components < MIN_COMPONENT_LIMIT || background->node_count > 1 ||
        leaf->latent_count < 2 || row_count > max_row_count)
        return true;
    double *scores = ARENA_NEW_ARRAY(&member->arena, double, encoded->row_count);
    if (!scores)
        return fail_no_memory(&member->error);
    if (!(project_rows(encoded, background, leaf, axis, scores) > MIN_SKEWNESS))
        return true;
    size_t indices[MAX_TAIL_ROWS];
    uint32_t rows[MAX_TAIL_ROWS];
    gsl_sort_largest_index(indices, max_row_count, scores, 1, encoded->row_count);
    for (size_t i = 0; i < max_row_count; i++)
        rows[i] = indices[i];
    spn_circuit_t component = {};
    bool succeeded = true;
    for (size_t i = 0; succeeded && i < MAX_TAIL_COMPONENTS && row_count <= max_row_count;
         i++, row_count *= GROWTH)
        succeeded =
            spn_member_copy_subtree(member, &component, background, 0) &&
            spn_member_fit_circuit(member, &component, rows, row_count, 3) &&
            add_component(member, &component, (double)row_count / (double)encoded->row_count);
    spn_circuit_release(&component);
    return succeeded;
}

bool spn_refit_with_tail_components(spn_member_t *member, size_t iteration_count)
{
    spn_circuit_t *mixture = &member->circuit;
    size_t row_count = member->data->encoded.row_count;
    size_t first = mixture->nodes[spn_circuit_get_root(mixture)].edge_count;
    double axis[SPN_MAX_LEAF_LATENTS] = {};
    if (!add_tail_components(member, axis) ||
        !spn_member_fit_circuit(member, mixture, nullptr, row_count, iteration_count))
        return false;
    const spn_node_t *root = &mixture->nodes[spn_circuit_get_root(mixture)];
    for (size_t i = first; i < root->edge_count; i++)
        widen_component(member->data->model, mixture,
                        &mixture->nodes[spn_get_edges(mixture, root)[i]], axis,
                        spn_get_parameters(mixture, root)[i] * (double)row_count);
    return true;
}
