#include "spn/inference/outlier_score.h"

#include "spn/gaussian/truncated_normal.h"

/* The threshold on the squared Mahalanobis distance of d observed latents is BASE_THRESHOLD +
 * THRESHOLD_PER_LATENT d. A Gaussian exceeds it with probability below 1e-6, which allows for heavy
 * tails. */
static constexpr double BASE_THRESHOLD = 30.0;
static constexpr double THRESHOLD_PER_LATENT = 2.0;
/* Evidence with fewer expected training rows beyond it has no support. */
static constexpr double MIN_OUTER_ROWS = 0.2;
/* A larger flow through the background component marks an outlier. */
static constexpr double BACKGROUND_FLOW_THRESHOLD = 0.99;
/* A squared distance from a collinear relation, in units of its residual variance. */
static constexpr double CONTRADICTION_THRESHOLD = 100.0;
static constexpr double MAX_DEPENDENT_VARIANCE = 10 * SPN_COLLINEAR_TOLERANCE;

/* Returns the probability of the least probable given snapshot, or other ordered level, in `leaf`.
 */
static double get_ordered_level_probability(const spn_pass_t *pass, const spn_node_t *leaf,
                                            size_t lane)
{
    double probability = 1;
    for (size_t edge = leaf->first_edge + leaf->latent_count;
         edge < leaf->first_edge + leaf->edge_count; edge++)
        if (pass->circuit->variables[pass->circuit->edges[edge]].is_ordered)
            probability = fmin(probability, spn_sum_allowed_states(pass, edge, lane));
    return probability;
}

/* Returns the expected number of the `row_count` rows of `component` that share the ordered levels
 * of the evidence and lie at a greater Mahalanobis distance. */
static double count_outer_rows(const spn_pass_t *pass, uint32_t component, size_t lane,
                               double row_count, double latent_count)
{
    const spn_node_t *node = &pass->circuit->nodes[component];
    bool is_product = node->kind == SPN_NODE_PRODUCT;
    double squared_distance = 0;
    for (size_t i = 0; i < (is_product ? node->edge_count : 1); i++) {
        uint32_t child = is_product ? spn_get_edges(pass->circuit, node)[i] : component;
        const spn_node_t *leaf = &pass->circuit->nodes[child];
        const spn_leaf_factor_t *factor = &pass->factors->leaves[child];
        if (leaf->kind != SPN_NODE_GAUSSIAN)
            continue;
        for (size_t step = 0; step < (size_t)factor->point_count + factor->interval_count; step++)
            squared_distance +=
                pow(pass->edge_values[(leaf->first_edge + step) * pass->width + lane], 2);
        row_count *= get_ordered_level_probability(pass, leaf, lane);
    }
    /* Less than one row is the pseudo-count of a level that the component has not seen. */
    if (row_count < 1 || !(squared_distance < BASE_THRESHOLD + THRESHOLD_PER_LATENT * latent_count))
        return 0;
    /* The Wilson-Hilferty approximation of the chi-squared tail. */
    double variance = 2 / (9 * latent_count);
    return row_count *
           spn_normal_cdf((1 - variance - cbrt(squared_distance / latent_count)) / sqrt(variance));
}

/* Returns whether the training set is expected to hold a row that is as far from its component as
 * the evidence is. */
static bool has_training_support(const spn_pass_t *pass, const spn_model_t *model, size_t lane,
                                 double latent_count)
{
    const spn_training_summary_t *training = &model->training;
    if (latent_count == 0 || training->member_count == 0 || !model->has_background)
        return true;
    const spn_node_t *root = &pass->circuit->nodes[spn_circuit_get_root(pass->circuit)];
    const double *weights = spn_get_parameters(pass->circuit, root);
    double member_count = (double)training->member_count;
    double total = 0;
    for (size_t i = 0; i + 1 < root->edge_count && total < MIN_OUTER_ROWS * member_count; i++)
        total += count_outer_rows(pass, spn_get_edges(pass->circuit, root)[i], lane,
                                  training->row_count * weights[i] * member_count, latent_count);
    return total >= MIN_OUTER_ROWS * member_count;
}

VECTORISED void spn_add_outlier_scores(const spn_pass_t *pass, const spn_model_t *model,
                                       double *scores)
{
    const spn_circuit_t *circuit = pass->circuit;
    size_t width = pass->width;
    double squared_distances[SPN_LANES] = {};
    for (size_t node = 0; node < circuit->node_count; node++) {
        const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
        const double *flows = pass->flows + node * width;
        const double *whitened = pass->edge_values + circuit->nodes[node].first_edge * width;
        for (size_t step = 0; step < (size_t)factor->point_count + factor->interval_count; step++) {
#pragma omp simd
            for (size_t lane = 0; lane < width; lane++) {
                double residual = whitened[step * width + lane];
                squared_distances[lane] += flows[lane] > 0 ? flows[lane] * residual * residual : 0;
            }
        }
    }
    size_t root_index = spn_circuit_get_root(circuit);
    const spn_node_t *root = &circuit->nodes[root_index];
    size_t last_child = spn_get_edges(circuit, root)[root->edge_count - 1];
    double latent_count = 0;
    for (size_t lane = 0; lane < width; lane++) {
        if (lane == 0 || spn_has_mixed_pattern(pass)) {
            latent_count = 0;
            for (size_t i = 0; i < circuit->variable_count; i++)
                latent_count += spn_get_observation_kind(pass, i, lane) != SPN_OBSERVED_NONE;
        }
        double threshold = BASE_THRESHOLD + THRESHOLD_PER_LATENT * latent_count;
        double background_flow = model->has_background ? pass->flows[last_child * width + lane] : 0;
        scores[lane] +=
            MAX(squared_distances[lane] / threshold, background_flow / BACKGROUND_FLOW_THRESHOLD);
        if (!has_training_support(pass, model, lane, latent_count))
            scores[lane] += 2 * pass->flows[root_index * width + lane];
    }
}

int spn_find_contradiction(const spn_pass_t *pass, const spn_model_t *model)
{
    const spn_circuit_t *circuit = pass->circuit;
    for (size_t set_index = 0; set_index < model->collinear_set.count; set_index++) {
        uint32_t variable = model->collinear_set.variables[set_index];
        if (pass->block->pattern[variable] != SPN_OBSERVED_INTERVAL)
            continue;
        double squared_distance = 0;
        for (size_t i = circuit->first_occurrence[variable];
             i < circuit->first_occurrence[variable + 1]; i++) {
            spn_occurrence_t occurrence = circuit->occurrences[i];
            const spn_node_t *leaf = &circuit->nodes[occurrence.node];
            if (!leaf->latent_count || !(pass->flows[occurrence.node] > 0))
                continue;
            const spn_leaf_factor_t *factor = &pass->factors->leaves[occurrence.node];
            size_t step = factor->steps[occurrence.position];
            if (pow(factor->inverse_diagonal[step], 2) * MAX_DEPENDENT_VARIANCE > 1)
                squared_distance += pass->flows[occurrence.node] *
                                    pow(pass->edge_values[leaf->first_edge + step], 2);
        }
        if (squared_distance > CONTRADICTION_THRESHOLD)
            return (int)variable;
    }
    return -1;
}
