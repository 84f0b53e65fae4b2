#include "spn/inference/ancestral_sampling.h"

#include "spn/gaussian/truncated_normal.h"

#include <stdlib.h>

typedef struct {
    spn_draws_t *draws;
    size_t row;
    const spn_pass_t *pass;
    size_t lane;
    random_stream_t *random;
} row_sampler_t;

bool spn_draws_create(spn_draws_t *draws, size_t variable_count, size_t capacity,
                      error_info_t *error)
{
    *draws = (spn_draws_t){.capacity = capacity};
    draws->values = ARENA_NEW_ARRAY(&draws->arena, double, variable_count *capacity);
    draws->states = ARENA_NEW_ARRAY(&draws->arena, int16_t, variable_count *capacity);
    return !draws->arena.failed || fail_no_memory(error);
}

bool spn_draws_enable_mixed_pattern(spn_draws_t *draws, const spn_circuit_t *circuit,
                                    error_info_t *error)
{
    size_t variable_count = circuit->variable_count;
    spn_single_lane_t *single_lane = draws->single_lane =
        ARENA_NEW_ARRAY(&draws->arena, spn_single_lane_t, 1);
    spn_observation_kind_t *pattern =
        ARENA_NEW_ARRAY(&draws->arena, spn_observation_kind_t, variable_count);
    double *bounds = ARENA_NEW_ARRAY(&draws->arena, double, 2 * variable_count);
    const bool **allowed_states = ARENA_NEW_ARRAY(&draws->arena, const bool *, variable_count);
    if (draws->arena.failed)
        return fail_no_memory(error);
    single_lane->block =
        (spn_block_t){pattern, bounds, bounds + variable_count, nullptr, allowed_states};
    single_lane->pass = spn_pass_create(circuit, 1, error);
    single_lane->factors = spn_factors_create(circuit, false, error);
    if (!single_lane->pass || !single_lane->factors)
        return false;
    single_lane->pass->block = &single_lane->block;
    single_lane->pass->factors = single_lane->factors;
    return true;
}

void spn_draws_release(spn_draws_t *draws)
{
    if (draws->single_lane) {
        free(draws->single_lane->pass);
        spn_factors_destroy(draws->single_lane->factors);
    }
    arena_release(&draws->arena);
    *draws = (spn_draws_t){};
}

size_t spn_draw_child(const spn_pass_t *pass, size_t node, size_t lane, random_stream_t *random)
{
    const spn_node_t *sum = &pass->circuit->nodes[node];
    const double *relative_likelihoods = pass->edge_values + sum->first_edge * pass->width + lane;
    double remaining_mass =
        random ? random_draw_uniform(random) * pass->sum_totals[node * pass->width + lane] : 0;
    size_t best_child = 0;
    for (size_t i = 0; i < sum->edge_count; i++) {
        double relative_likelihood = relative_likelihoods[i * pass->width];
        remaining_mass -= relative_likelihood;
        if (random && remaining_mass < 0)
            return i;
        best_child = relative_likelihood == 1
                         ? i
                         : best_child; /* the largest relative likelihood is exactly 1 */
    }
    return best_child;
}

static size_t draw_state(const row_sampler_t *sampler, size_t edge)
{
    const spn_pass_t *pass = sampler->pass;
    size_t variable = pass->circuit->edges[edge];
    size_t state_count = spn_count_states(&pass->circuit->variables[variable]);
    if (state_count == 1)
        return 0;
    double remaining_mass = INFINITY;
    if (sampler->random)
        remaining_mass = random_draw_uniform(sampler->random) *
                         spn_sum_allowed_states(pass, edge, sampler->lane);
    size_t best_state = 0;
    double best_probability = -1;
    for (size_t state = 0; state < state_count; state++) {
        if (!spn_is_state_allowed(pass, variable, sampler->lane, state))
            continue;
        double probability = spn_get_state_probability(pass->circuit, edge, state);
        remaining_mass -= probability;
        if (remaining_mass < 0)
            return state;
        if (probability > best_probability) {
            best_state = state;
            best_probability = probability;
        }
    }
    return best_state;
}

/* Samples the `latents` of the intervals of `node` jointly. Requires at least two intervals. */
static void draw_interval_latents(const row_sampler_t *sampler, size_t node, double *latents)
{
    const spn_truncated_mvn_t *cached_mvn =
        sampler->pass->cached_mvns ? sampler->pass->cached_mvns[node] : nullptr;
    spn_truncated_mvn_t mvn;
    if (!cached_mvn)
        spn_build_leaf_mvn(sampler->pass, node, sampler->lane, -1, &mvn);
    spn_mvn_draw_sample(cached_mvn ? cached_mvn : &mvn, sampler->random, latents);
}

SPN_NOINLINE static void draw_latents(const row_sampler_t *sampler, size_t node)
{
    const spn_pass_t *pass = sampler->pass;
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    size_t observed_count = factor->point_count + factor->interval_count;
    double whitened[SPN_MAX_LEAF_LATENTS];
    double interval_latents[SPN_MAX_LEAF_LATENTS];
    bool has_joint_intervals = factor->interval_count > 1 && sampler->random;
    if (has_joint_intervals)
        draw_interval_latents(sampler, node, interval_latents);
    for (size_t step = 0; step < leaf->latent_count; step++) {
        const double *row = factor->lower + step * leaf->latent_count;
        size_t variable = factor->variables[step];
        size_t index = variable * pass->width + sampler->lane;
        double precision = factor->inverse_diagonal[step];
        double mean = factor->mean[step];
        for (size_t j = 0; j < step; j++)
            mean += row[j] * whitened[j];
        if (step >= observed_count)
            whitened[step] = sampler->random ? random_draw_normal(sampler->random) : 0;
        else if (step < factor->point_count || !sampler->random)
            whitened[step] =
                pass->edge_values[(leaf->first_edge + step) * pass->width + sampler->lane];
        else if (has_joint_intervals)
            whitened[step] = (interval_latents[step - factor->point_count] - mean) * precision;
        else
            whitened[step] = spn_invert_truncated_cdf((pass->block->low[index] - mean) * precision,
                                                      (pass->block->high[index] - mean) * precision,
                                                      random_draw_uniform(sampler->random));
        sampler->draws->values[variable * sampler->draws->capacity + sampler->row] =
            mean + row[step] * whitened[step];
    }
}

/* Factorizes the leaf `node` for the pattern of the current row, then samples it. Leaves that the
 * draw does not reach are never factorized. */
static void draw_mixed_pattern_latents(const row_sampler_t *sampler, size_t node)
{
    const spn_pass_t *pass = sampler->pass;
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    spn_single_lane_t *single_lane = sampler->draws->single_lane;
    for (size_t position = 0; position < leaf->latent_count; position++) {
        size_t variable = spn_get_edges(pass->circuit, leaf)[position];
        single_lane->block.pattern[variable] =
            spn_get_observation_kind(pass, variable, sampler->lane);
        single_lane->block.low[variable] = pass->block->low[variable * pass->width + sampler->lane];
        single_lane->block.high[variable] =
            pass->block->high[variable * pass->width + sampler->lane];
    }
    spn_factors_update_leaf(single_lane->factors, node, single_lane->block.pattern);
    spn_evaluate_leaf_points(single_lane->pass, node);
    draw_latents(
        &(row_sampler_t){sampler->draws, sampler->row, single_lane->pass, 0, sampler->random},
        node);
}

static void draw_univariate(const row_sampler_t *sampler, size_t node, size_t variable)
{
    const spn_pass_t *pass = sampler->pass;
    spn_univariate_t leaf = spn_get_univariate_leaf(pass, node, sampler->lane);
    double *value = &sampler->draws->values[variable * sampler->draws->capacity + sampler->row];
    if (spn_get_observation_kind(pass, variable, sampler->lane) == SPN_OBSERVED_POINT)
        *value = pass->block->low[variable * pass->width + sampler->lane];
    else
        *value = spn_univariate_get_quantile(
            &leaf, sampler->random ? random_draw_uniform(sampler->random) : 0.5);
}

static void draw_subtree(const row_sampler_t *sampler, size_t node_index)
{
    const spn_circuit_t *circuit = sampler->pass->circuit;
    const spn_node_t *node = &circuit->nodes[node_index];
    const uint32_t *edges = spn_get_edges(circuit, node);
    if (node->kind == SPN_NODE_SUM) {
        draw_subtree(
            sampler,
            edges[spn_draw_child(sampler->pass, node_index, sampler->lane, sampler->random)]);
        return;
    }
    for (size_t i = 0; node->kind == SPN_NODE_PRODUCT && i < node->edge_count; i++)
        draw_subtree(sampler, edges[i]);
    for (size_t i = 0; spn_leaf_has_states(node) && i < node->edge_count; i++)
        sampler->draws->states[edges[i] * sampler->draws->capacity + sampler->row] =
            draw_state(sampler, node->first_edge + i);
    if (node->latent_count && sampler->random && spn_has_mixed_pattern(sampler->pass))
        draw_mixed_pattern_latents(sampler, node_index);
    else if (node->latent_count)
        draw_latents(sampler, node_index);
    else if (node->kind == SPN_NODE_UNIVARIATE)
        draw_univariate(sampler, node_index, edges[0]);
}

void spn_draw_row(spn_draws_t *draws, size_t row, const spn_pass_t *pass, size_t lane,
                  random_stream_t *random)
{
    draw_subtree(&(row_sampler_t){draws, row, pass, lane, random},
                 spn_circuit_get_root(pass->circuit));
}
