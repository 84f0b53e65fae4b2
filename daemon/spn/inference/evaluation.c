#include "spn/inference/evaluation.h"

#include "spn/gaussian/truncated_normal.h"
#include "spn/inference/missing_values.h"

#include <stdlib.h>
#include <string.h>

/* A child whose log-likelihood is below the maximum by more than this cutoff gets weight 0, which
 * also keeps subnormal numbers out of the flows. */
static constexpr double LOG_LIKELIHOOD_CUTOFF = 60.0;
static constexpr double LARGE_VALUE = 1e100;

static constexpr size_t ALIGNMENT = 64;
/* Up to this many states, one comparison per state is faster than a gather. */
static constexpr size_t MAX_COMPARED_STATES = 4;

spn_pass_t *spn_pass_create(const spn_circuit_t *circuit, size_t width, error_info_t *error)
{
    size_t doubles_per_line = ALIGNMENT / sizeof(double);
    size_t header_length = DIV_ROUND_UP(sizeof(spn_pass_t), ALIGNMENT) * doubles_per_line;
    size_t node_array_length =
        DIV_ROUND_UP(circuit->node_count * width, doubles_per_line) * doubles_per_line;
    size_t edge_array_length =
        DIV_ROUND_UP(circuit->edge_count * width, doubles_per_line) * doubles_per_line;
    size_t node_array_count = 3 + ARRAY_SIZE(((spn_pass_t *)nullptr)->scratch);
    double *memory = aligned_alloc(
        ALIGNMENT, (header_length + node_array_count * node_array_length + 2 * edge_array_length) *
                       sizeof *memory);
    if (!memory) {
        error_set_no_memory(error);
        return nullptr;
    }
    spn_pass_t *pass = (spn_pass_t *)memory;
    *pass = (spn_pass_t){.circuit = circuit, .width = width, .edge_values = memory + header_length};
    pass->variances = pass->edge_values + edge_array_length;
    pass->log_likelihoods = pass->variances + edge_array_length;
    pass->flows = pass->log_likelihoods + node_array_length;
    pass->sum_totals = pass->flows + node_array_length;
    for (size_t i = 0; i < ARRAY_SIZE(pass->scratch); i++)
        pass->scratch[i] = pass->sum_totals + (i + 1) * node_array_length;
    return pass;
}

/* Callers pass `width` as a constant, so that loops over lanes unroll into vector registers. */
#define FOR_LANES() _Pragma("omp simd") for (size_t lane = 0; lane < width; lane++)

/* Sets `mean` to the mean of the latent at `step`, conditional on the first `known_count` elements
 * of `whitened`. */
ALWAYS_INLINE void compute_conditional_mean(size_t width, const spn_leaf_factor_t *factor,
                                            size_t latent_count, size_t step, size_t known_count,
                                            const double *restrict whitened, double *restrict mean)
{
    const double *row = factor->lower + step * latent_count;
    FOR_LANES() mean[lane] = factor->mean[step];
    for (size_t j = 0; j < known_count; j++) {
        SPN_PREVENT_UNROLL_AND_JAM();
        FOR_LANES() mean[lane] += row[j] * whitened[j * width + lane];
    }
}

/* Whitens the points of `node` and sets their log density. The points come from the block, or from
 * `completed_latents` (by step) unless that is nullptr. */
ALWAYS_INLINE void evaluate_points(size_t width, spn_pass_t *pass, size_t node,
                                   const double *completed_latents, double *restrict log_likelihood)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    double *restrict whitened = pass->edge_values + leaf->first_edge * width;
    double squared_distances[SPN_LANES] = {};
    for (size_t step = 0; step < factor->point_count; step++) {
        const double *restrict points = completed_latents
                                            ? completed_latents + step * width
                                            : pass->block->low + factor->variables[step] * width;
        double precision = factor->inverse_diagonal[step];
        double mean[SPN_LANES];
        compute_conditional_mean(width, factor, leaf->latent_count, step, step, whitened, mean);
        FOR_LANES()
        {
            double residual = (points[lane] - mean[lane]) * precision;
            whitened[step * width + lane] = residual;
            squared_distances[lane] += residual * residual;
        }
    }
    FOR_LANES() log_likelihood[lane] = factor->log_normalizer - 0.5 * squared_distances[lane];
}

/* Evaluates `node` in a mixed-pattern block, and stores the whitened coordinates of the posterior
 * mean in `pass->edge_values`. */
VECTORISED static void evaluate_mixed_pattern(spn_pass_t *pass, size_t node,
                                              double *restrict log_likelihood)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    spn_missing_conditional_t conditional;
    spn_missing_condition_on_points(&conditional, pass, node);
    evaluate_points(SPN_LANES, pass, node, *conditional.latents, log_likelihood);
    if (conditional.max_interval_count) {
        double unused[SPN_LANES];
        spn_missing_apply_intervals(&conditional, pass, node);
        evaluate_points(SPN_LANES, pass, node, *conditional.latents, unused);
    }
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        log_likelihood[lane] += conditional.log_corrections[lane];
    spn_missing_get_variances(&conditional, leaf->latent_count,
                              pass->variances + (size_t)leaf->first_edge * SPN_LANES);
}

double spn_sum_allowed_states(const spn_pass_t *pass, size_t edge, size_t lane)
{
    const spn_circuit_t *circuit = pass->circuit;
    size_t variable = circuit->edges[edge];
    double mass = 0;
    for (size_t state = 0; state < spn_count_states(&circuit->variables[variable]); state++)
        if (spn_is_state_allowed(pass, variable, lane, state))
            mass += spn_get_state_probability(circuit, edge, state);
    return mass;
}

ALWAYS_INLINE void evaluate_states(size_t width, const spn_pass_t *pass, const spn_node_t *leaf,
                                   double *restrict log_likelihood)
{
    const spn_circuit_t *circuit = pass->circuit;
    const spn_block_t *block = pass->block;
    double mass = 1;
    for (size_t edge = leaf->first_edge; edge < leaf->first_edge + leaf->edge_count; edge++) {
        size_t variable = circuit->edges[edge];
        size_t state_count = spn_count_states(&circuit->variables[variable]);
        if (state_count == 1)
            continue;
        if (width == 1) {
            mass *= block->allowed_states[variable] ? spn_sum_allowed_states(pass, edge, 0) : 1;
            if (mass < 1e-100) {
                log_likelihood[0] += log(mass);
                mass = 1;
            }
            continue;
        }
        const double *log_probabilities = circuit->log_parameters + circuit->first_state[edge];
        const double *restrict states = block->states + variable * width;
        for (size_t state = 0; state_count <= MAX_COMPARED_STATES && state < state_count; state++) {
            double log_probability = log_probabilities[state];
            FOR_LANES()
            log_likelihood[lane] += states[lane] == (double)(int)state ? log_probability : 0;
        }
        for (size_t lane = 0; state_count > MAX_COMPARED_STATES && lane < width; lane++)
            log_likelihood[lane] += states[lane] < 0 ? 0 : log_probabilities[(int)states[lane]];
    }
    if (mass != 1)
        log_likelihood[0] += log(mass);
}

double spn_evaluate_leaf_points(spn_pass_t *pass, size_t node)
{
    double log_likelihood = 0;
    evaluate_points(1, pass, node, nullptr, &log_likelihood);
    evaluate_states(1, pass, &pass->circuit->nodes[node], &log_likelihood);
    return log_likelihood;
}

spn_univariate_t spn_get_univariate_leaf(const spn_pass_t *pass, size_t node, size_t lane)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    size_t variable = spn_get_edges(pass->circuit, leaf)[0];
    spn_univariate_t result = {&SPN_FAMILIES[leaf->family], spn_get_parameters(pass->circuit, leaf),
                               leaf->parameter_count, -INFINITY, INFINITY};
    if (spn_get_observation_kind(pass, variable, lane) == SPN_OBSERVED_INTERVAL) {
        result.low = pass->block->low[variable * pass->width + lane];
        result.high = pass->block->high[variable * pass->width + lane];
    }
    return result;
}

static void evaluate_univariate(spn_pass_t *pass, size_t node)
{
    size_t variable = spn_get_edges(pass->circuit, &pass->circuit->nodes[node])[0];
    for (size_t lane = 0; lane < pass->width; lane++) {
        spn_observation_kind_t kind = spn_get_observation_kind(pass, variable, lane);
        spn_univariate_t leaf = spn_get_univariate_leaf(pass, node, lane);
        double *log_likelihood = &pass->log_likelihoods[node * pass->width + lane];
        double point = pass->block->low[variable * pass->width + lane];
        if (kind == SPN_OBSERVED_POINT)
            *log_likelihood =
                fmin(leaf.family->compute_log_density(leaf.parameters, leaf.parameter_count, point),
                     LARGE_VALUE);
        else
            *log_likelihood = kind == SPN_OBSERVED_NONE ? 0 : spn_univariate_get_log_mass(&leaf);
    }
}

/* Standardizes the bounds of interval `interval` of `node`, conditional on the points and the
 * earlier intervals. Writes the bounds and the inverse sd to scratch[0] to scratch[2] at
 * `offset`. */
ALWAYS_INLINE void standardize_interval(size_t width, spn_pass_t *pass, size_t node,
                                        size_t interval, size_t offset)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    size_t step = factor->point_count + interval;
    const double *row = factor->lower + step * leaf->latent_count;
    double *whitened = pass->edge_values + leaf->first_edge * width;
    double *variances = pass->variances + leaf->first_edge * width;
    double mean[SPN_LANES];
    double precision[SPN_LANES];
    compute_conditional_mean(width, factor, leaf->latent_count, step, step, whitened, mean);
    FOR_LANES() precision[lane] = factor->inverse_diagonal[step];
    if (interval > 0) {
        double variance[SPN_LANES];
        FOR_LANES() variance[lane] = row[step] * row[step];
        for (size_t j = factor->point_count; j < step; j++) {
            FOR_LANES() variance[lane] += row[j] * row[j] * variances[j * width + lane];
        }
        FOR_LANES() precision[lane] = 1 / sqrt(variance[lane]);
    }
    const double *low = pass->block->low + factor->variables[step] * width;
    const double *high = pass->block->high + factor->variables[step] * width;
    FOR_LANES()
    {
        pass->scratch[0][offset + lane] = (low[lane] - mean[lane]) * precision[lane];
        pass->scratch[1][offset + lane] = (high[lane] - mean[lane]) * precision[lane];
        pass->scratch[2][offset + lane] = precision[lane];
        whitened[step * width + lane] = 0;
        variances[step * width + lane] = 1;
    }
}

/* Applies a Kalman update to the whitened coordinates of the intervals, from the truncated log
 * mass, mean and variance in scratch[3] to scratch[5] at `offset`. */
ALWAYS_INLINE void apply_interval(size_t width, spn_pass_t *pass, size_t node, size_t interval,
                                  size_t offset)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    size_t step = factor->point_count + interval;
    const double *row = factor->lower + step * leaf->latent_count;
    FOR_LANES() pass->log_likelihoods[node * width + lane] += pass->scratch[3][offset + lane];
    for (size_t j = factor->point_count; j <= step; j++) {
        double *whitened = pass->edge_values + (leaf->first_edge + j) * width;
        double *variances = pass->variances + (leaf->first_edge + j) * width;
        FOR_LANES()
        {
            double gain = row[j] * variances[lane] * pass->scratch[2][offset + lane];
            double updated_variance =
                variances[lane] - gain * gain * (1 - pass->scratch[5][offset + lane]);
            whitened[lane] += gain * pass->scratch[4][offset + lane];
            variances[lane] = MAX(updated_variance, 0);
        }
    }
}

/* Applies interval `interval` of every leaf. One call computes the truncated moments for all
 * leaves, which fills the SIMD registers at any `width`. */
ALWAYS_INLINE void evaluate_intervals(size_t width, spn_pass_t *pass, size_t interval)
{
    size_t node_count = pass->circuit->node_count;
    size_t leaf_count = 0;
    for (size_t node = 0; node < node_count; node++)
        if (pass->factors->leaves[node].interval_count > interval)
            standardize_interval(width, pass, node, interval, width * leaf_count++);
    spn_truncate_normals(leaf_count * width, pass->scratch[0], pass->scratch[1], pass->scratch[3],
                         pass->scratch[4], pass->scratch[5]);
    leaf_count = 0;
    for (size_t node = 0; node < node_count; node++)
        if (pass->factors->leaves[node].interval_count > interval)
            apply_interval(width, pass, node, interval, width * leaf_count++);
}

ALWAYS_INLINE void evaluate_sum(size_t width, spn_pass_t *pass, size_t node)
{
    const spn_node_t *sum = &pass->circuit->nodes[node];
    const uint32_t *children = spn_get_edges(pass->circuit, sum);
    const double *log_weights = pass->circuit->log_parameters + sum->first_parameter;
    const double *restrict log_likelihoods = pass->log_likelihoods;
    double *restrict relative_likelihoods = pass->edge_values + sum->first_edge * width;
    double max_term[SPN_LANES];
    double total[SPN_LANES] = {};
    FOR_LANES() max_term[lane] = -LARGE_VALUE * LARGE_VALUE * LARGE_VALUE;
    for (size_t i = 0; i < sum->edge_count; i++) {
        FOR_LANES()
        {
            double term = log_weights[i] + log_likelihoods[children[i] * width + lane];
            relative_likelihoods[i * width + lane] = term;
            max_term[lane] = MAX(max_term[lane], term);
        }
    }
    for (size_t i = 0; i < sum->edge_count; i++) {
        FOR_LANES() relative_likelihoods[i * width + lane] -= max_term[lane];
    }
#pragma omp simd
    for (size_t i = 0; i < sum->edge_count * width; i++) {
        double relative_likelihood = exp(MAX(relative_likelihoods[i], -LOG_LIKELIHOOD_CUTOFF));
        relative_likelihoods[i] =
            relative_likelihoods[i] > -LOG_LIKELIHOOD_CUTOFF ? relative_likelihood : 0;
    }
    for (size_t i = 0; i < sum->edge_count; i++) {
        FOR_LANES() total[lane] += relative_likelihoods[i * width + lane];
    }
    FOR_LANES()
    {
        pass->sum_totals[node * width + lane] = total[lane];
        pass->log_likelihoods[node * width + lane] = max_term[lane] + log(total[lane]);
    }
}

ALWAYS_INLINE void evaluate_inner_nodes(size_t width, spn_pass_t *pass)
{
    const spn_circuit_t *circuit = pass->circuit;
    for (size_t node = 0; node < circuit->node_count; node++) {
        const spn_node_t *inner_node = &circuit->nodes[node];
        if (inner_node->kind == SPN_NODE_SUM) {
            evaluate_sum(width, pass, node);
        } else if (inner_node->kind == SPN_NODE_PRODUCT) {
            double log_likelihood[SPN_LANES] = {};
            for (size_t i = 0; i < inner_node->edge_count; i++) {
                const double *child =
                    pass->log_likelihoods + spn_get_edges(circuit, inner_node)[i] * width;
                FOR_LANES() log_likelihood[lane] += child[lane];
            }
            FOR_LANES() pass->log_likelihoods[node * width + lane] = log_likelihood[lane];
        }
    }
}

VECTORISED void spn_evaluate_inner_nodes(spn_pass_t *pass)
{
    if (pass->width == 1)
        evaluate_inner_nodes(1, pass);
    else
        evaluate_inner_nodes(SPN_LANES, pass);
}

ALWAYS_INLINE void evaluate_leaves(size_t width, spn_pass_t *pass)
{
    const spn_circuit_t *circuit = pass->circuit;
    for (size_t node = 0; node < circuit->node_count; node++) {
        const spn_node_t *leaf = &circuit->nodes[node];
        if (leaf->kind == SPN_NODE_UNIVARIATE)
            evaluate_univariate(pass, node);
        if (leaf->kind != SPN_NODE_GAUSSIAN)
            continue;
        double log_likelihood[SPN_LANES];
        if (width == SPN_LANES && leaf->latent_count && spn_has_mixed_pattern(pass))
            evaluate_mixed_pattern(pass, node, log_likelihood);
        else
            evaluate_points(width, pass, node, nullptr, log_likelihood);
        if (spn_leaf_has_states(leaf))
            evaluate_states(width, pass, leaf, log_likelihood);
        FOR_LANES() pass->log_likelihoods[node * width + lane] = log_likelihood[lane];
    }
    for (size_t interval = 0; interval < pass->factors->max_interval_count; interval++)
        evaluate_intervals(width, pass, interval);
}

VECTORISED void spn_compute_log_likelihoods(spn_pass_t *pass, const spn_factors_t *factors,
                                            const spn_block_t *block)
{
    pass->factors = factors;
    pass->block = block;
    if (pass->width == 1)
        evaluate_leaves(1, pass);
    else
        evaluate_leaves(SPN_LANES, pass);
    spn_evaluate_inner_nodes(pass);
}

ALWAYS_INLINE void propagate_flow(size_t width, spn_pass_t *pass, size_t node)
{
    const spn_node_t *inner_node = &pass->circuit->nodes[node];
    const uint32_t *children = spn_get_edges(pass->circuit, inner_node);
    double flow[SPN_LANES];
    FOR_LANES() flow[lane] = pass->flows[node * width + lane];
    if (inner_node->kind == SPN_NODE_PRODUCT) {
        for (size_t i = 0; i < inner_node->edge_count; i++) {
            FOR_LANES() pass->flows[children[i] * width + lane] += flow[lane];
        }
        return;
    }
    /* A total is at least 1, unless the evidence has probability zero and every edge value is 0. */
    const double *totals = pass->sum_totals + node * width;
    FOR_LANES() flow[lane] = flow[lane] < 1 / LARGE_VALUE ? 0 : flow[lane] / MAX(totals[lane], 1);
    for (size_t i = 0; i < inner_node->edge_count; i++) {
        const double *relative_likelihoods =
            pass->edge_values + (inner_node->first_edge + i) * width;
        FOR_LANES()
        pass->flows[children[i] * width + lane] += flow[lane] * relative_likelihoods[lane];
    }
}

VECTORISED void spn_compute_flows(spn_pass_t *pass, const double *root_flows)
{
    size_t root = spn_circuit_get_root(pass->circuit);
    memset(pass->flows, 0, root * pass->width * sizeof *pass->flows);
    for (size_t lane = 0; lane < pass->width; lane++)
        pass->flows[root * pass->width + lane] = root_flows ? root_flows[lane] : 1;
    for (size_t node = root + 1; node-- > 0;) {
        if (spn_node_is_leaf(&pass->circuit->nodes[node]))
            continue;
        if (pass->width == 1)
            propagate_flow(1, pass, node);
        else
            propagate_flow(SPN_LANES, pass, node);
    }
}

ALWAYS_INLINE void condition_occurrence(size_t width, const spn_pass_t *pass,
                                        spn_occurrence_t occurrence, double *restrict means,
                                        double *restrict sds)
{
    const spn_node_t *leaf = &pass->circuit->nodes[occurrence.node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[occurrence.node];
    size_t step = factor->steps[occurrence.position];
    size_t known_count = MIN(step + 1, (size_t)factor->point_count + factor->interval_count);
    const double *row = factor->lower + step * leaf->latent_count;
    compute_conditional_mean(width, factor, leaf->latent_count, step, known_count,
                             pass->edge_values + leaf->first_edge * width, means);
    double residual_variance = factor->residual_variances[step] + 1e-28;
    if (factor->interval_count == 0 && !spn_has_mixed_pattern(pass)) {
        double sd = sqrt(residual_variance);
        FOR_LANES() sds[lane] = sd;
        return;
    }
    double variances[SPN_LANES];
    FOR_LANES() variances[lane] = residual_variance;
    if (spn_has_mixed_pattern(pass)) {
        FOR_LANES() variances[lane] += pass->variances[(leaf->first_edge + step) * width + lane];
    }
    for (size_t j = factor->point_count; j < known_count; j++) {
        const double *whitened_variances = pass->variances + (leaf->first_edge + j) * width;
        FOR_LANES() variances[lane] += row[j] * row[j] * whitened_variances[lane];
    }
    FOR_LANES() sds[lane] = sqrt(variances[lane]);
}

VECTORISED void spn_condition_latents(spn_pass_t *pass, size_t variable, const double **means,
                                      const double **sds)
{
    const spn_circuit_t *circuit = pass->circuit;
    const spn_occurrence_t *occurrences =
        circuit->occurrences + circuit->first_occurrence[variable];
    size_t occurrence_count =
        circuit->first_occurrence[variable + 1] - circuit->first_occurrence[variable];
    double *conditional_means = pass->scratch[0];
    double *conditional_sds = pass->scratch[1];
    *means = conditional_means;
    *sds = conditional_sds;
    if (circuit->variables[variable].scale == SPN_SCALE_NONE)
        return;
    for (size_t i = 0; i < occurrence_count; i++) {
        if (circuit->nodes[occurrences[i].node].kind == SPN_NODE_UNIVARIATE)
            memset(conditional_sds + i * pass->width, 0, pass->width * sizeof *conditional_sds);
        else if (pass->width == 1)
            condition_occurrence(1, pass, occurrences[i], conditional_means + i,
                                 conditional_sds + i);
        else
            condition_occurrence(SPN_LANES, pass, occurrences[i], conditional_means + i * SPN_LANES,
                                 conditional_sds + i * SPN_LANES);
    }
}

void spn_build_leaf_mvn(const spn_pass_t *pass, size_t node, size_t lane, int target_step,
                        spn_truncated_mvn_t *mvn)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    const double *whitened = pass->edge_values + leaf->first_edge * pass->width + lane;
    spn_mvn_parameters_t parameters;
    parameters.dimension_count = factor->interval_count;
    parameters.has_target = target_step >= 0;
    size_t steps[SPN_MVN_MAX_DIMENSIONS];
    for (size_t i = 0; i < parameters.dimension_count + parameters.has_target; i++) {
        steps[i] = i < parameters.dimension_count ? factor->point_count + i : (size_t)target_step;
        const double *row = factor->lower + steps[i] * leaf->latent_count;
        parameters.low[i] = pass->block->low[factor->variables[steps[i]] * pass->width + lane];
        parameters.high[i] = pass->block->high[factor->variables[steps[i]] * pass->width + lane];
        parameters.mean[i] = factor->mean[steps[i]];
        for (size_t k = 0; k < factor->point_count; k++)
            parameters.mean[i] += row[k] * whitened[k * pass->width];
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t k = factor->point_count; k <= MIN(steps[i], steps[j]); k++)
                sum += row[k] * factor->lower[steps[j] * leaf->latent_count + k];
            parameters.covariance[i][j] = parameters.covariance[j][i] = sum;
        }
    }
    spn_mvn_init(mvn, &parameters);
}

void spn_set_means_to_saddle(spn_pass_t *pass, size_t node, const spn_truncated_mvn_t *mvn)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    double *whitened = pass->edge_values + leaf->first_edge;
    double saddle_point[SPN_MVN_MAX_DIMENSIONS];
    spn_mvn_get_saddle_point(mvn, saddle_point);
    for (size_t dimension = 0, step = factor->point_count; dimension < mvn->dimension_count;
         dimension++, step++) {
        double mean = 0;
        compute_conditional_mean(1, factor, leaf->latent_count, step, step, whitened, &mean);
        whitened[step] = (saddle_point[dimension] - mean) * factor->inverse_diagonal[step];
    }
}
