#include "spn/circuit/leaf_factorization.h"

#include "spn/gaussian/cholesky.h"
#include "spn/gaussian/truncated_normal.h"

#include <gsl/gsl_linalg.h>
#include <string.h>

spn_factors_t *spn_factors_create(const spn_circuit_t *circuit, bool has_precisions,
                                  error_info_t *error)
{
    size_t step_count = 0;
    size_t double_count = 0;
    for (size_t i = 0; i < circuit->node_count; i++) {
        size_t latent_count = circuit->nodes[i].latent_count;
        step_count += latent_count;
        double_count += latent_count * ((1 + has_precisions) * latent_count + 3);
    }
    arena_t arena = {};
    spn_factors_t *factors = ARENA_NEW_ARRAY(&arena, spn_factors_t, 1);
    spn_leaf_factor_t *leaves = ARENA_NEW_ARRAY(&arena, spn_leaf_factor_t, circuit->node_count);
    uint8_t *bytes = ARENA_NEW_ARRAY(&arena, uint8_t, circuit->variable_count + 2 * step_count);
    uint32_t *variables = ARENA_NEW_ARRAY(&arena, uint32_t, step_count);
    double *doubles = ARENA_NEW_ARRAY(&arena, double, double_count);
    if (arena.failed) {
        arena_release(&arena);
        error_set_no_memory(error);
        return nullptr;
    }
    *factors =
        (spn_factors_t){.circuit = circuit, .leaves = leaves, .pattern = bytes, .arena = arena};
    bytes += circuit->variable_count;
    for (size_t i = 0; i < circuit->node_count; i++) {
        size_t latent_count = circuit->nodes[i].latent_count;
        leaves[i] = (spn_leaf_factor_t){
            .variables = variables,
            .positions = bytes,
            .steps = bytes + latent_count,
            .mean = doubles,
            .inverse_diagonal = doubles + latent_count,
            .residual_variances = doubles + 2 * latent_count,
            .lower = doubles + 3 * latent_count,
            .precision = has_precisions ? doubles + (3 + latent_count) * latent_count : nullptr};
        variables += latent_count;
        bytes += 2 * latent_count;
        doubles += latent_count * ((1 + has_precisions) * latent_count + 3);
    }
    return factors;
}

void spn_factors_destroy(spn_factors_t *factors)
{
    if (factors)
        arena_release(&factors->arena);
}

static void compute_leaf_masks(const spn_circuit_t *circuit, const spn_node_t *leaf,
                               const spn_observation_kind_t *pattern, uint64_t masks[2])
{
    masks[0] = masks[1] = 0;
    for (size_t position = 0; position < leaf->latent_count; position++) {
        spn_observation_kind_t kind = pattern[spn_get_edges(circuit, leaf)[position]];
        masks[0] |= (uint64_t)(kind == SPN_OBSERVED_POINT || kind == SPN_OBSERVED_MIXED)
                    << position;
        masks[1] |= (uint64_t)(kind == SPN_OBSERVED_INTERVAL || kind == SPN_OBSERVED_MIXED)
                    << position;
    }
}

bool spn_factors_match(const spn_factors_t *factors, const spn_observation_kind_t *pattern)
{
    return factors->is_current &&
           memcmp(factors->pattern, pattern, factors->circuit->variable_count) == 0;
}

bool spn_factors_match_leaf(const spn_factors_t *factors, size_t node,
                            const spn_observation_kind_t *pattern)
{
    const spn_leaf_factor_t *factor = &factors->leaves[node];
    uint64_t masks[2];
    compute_leaf_masks(factors->circuit, &factors->circuit->nodes[node], pattern, masks);
    return factor->is_current && memcmp(masks, factor->pattern, sizeof masks) == 0;
}

static void factorize_leaf(const spn_circuit_t *circuit, const spn_node_t *leaf,
                           const spn_observation_kind_t *pattern, spn_leaf_factor_t *factor)
{
    static const spn_observation_kind_t KIND_ORDER[] = {SPN_OBSERVED_MIXED, SPN_OBSERVED_POINT,
                                                        SPN_OBSERVED_INTERVAL, SPN_OBSERVED_NONE};
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    const double *mean = spn_get_parameters(circuit, leaf);
    size_t latent_count = leaf->latent_count;
    compute_leaf_masks(circuit, leaf, pattern, factor->pattern);
    factor->point_count = __builtin_popcountll(factor->pattern[0]);
    factor->interval_count = __builtin_popcountll(factor->pattern[1] & ~factor->pattern[0]);
    for (size_t rank = 0, step = 0; rank < ARRAY_SIZE(KIND_ORDER); rank++) {
        for (size_t position = 0; position < latent_count; position++) {
            if (pattern[variables[position]] != KIND_ORDER[rank])
                continue;
            factor->variables[step] = variables[position];
            factor->mean[step] = mean[position];
            factor->positions[step] = position;
            factor->steps[position] = step++;
        }
    }
    spn_compute_cholesky(mean + latent_count, latent_count, factor->positions, latent_count,
                         factor->lower);

    double inverse_determinant = 1;
    for (size_t step = 0; step < latent_count; step++) {
        const double *row = factor->lower + step * latent_count;
        factor->inverse_diagonal[step] = 1 / row[step];
        inverse_determinant *= step < factor->point_count ? factor->inverse_diagonal[step] : 1;
        factor->residual_variances[step] = 0;
        for (size_t j = factor->point_count + factor->interval_count; j <= step; j++)
            factor->residual_variances[step] += row[j] * row[j];
    }
    factor->log_normalizer = log(inverse_determinant) - factor->point_count * SPN_LOG_SQRT_2PI;
    factor->is_current = true;
    if (factor->pattern[0] & factor->pattern[1]) {
        memcpy(factor->precision, factor->lower,
               latent_count * latent_count * sizeof *factor->lower);
        gsl_matrix_view view = gsl_matrix_view_array(factor->precision, latent_count, latent_count);
        gsl_linalg_cholesky_invert(&view.matrix);
    }
}

void spn_factors_update_leaf(spn_factors_t *factors, size_t node,
                             const spn_observation_kind_t *pattern)
{
    const spn_node_t *leaf = &factors->circuit->nodes[node];
    if (!leaf->latent_count || spn_factors_match_leaf(factors, node, pattern))
        return;
    factorize_leaf(factors->circuit, leaf, pattern, &factors->leaves[node]);
    factors->is_current = false;
}

void spn_factors_update(spn_factors_t *factors, const spn_observation_kind_t *pattern)
{
    const spn_circuit_t *circuit = factors->circuit;
    if (spn_factors_match(factors, pattern))
        return;
    factors->max_interval_count = 0;
    for (size_t i = 0; i < circuit->node_count; i++) {
        spn_factors_update_leaf(factors, i, pattern);
        factors->max_interval_count =
            MAX(factors->max_interval_count, factors->leaves[i].interval_count);
    }
    memcpy(factors->pattern, pattern, circuit->variable_count);
    factors->is_current = true;
}

void spn_factors_invalidate(spn_factors_t *factors)
{
    factors->is_current = false;
    for (size_t i = 0; i < factors->circuit->node_count; i++)
        factors->leaves[i].is_current = false;
}
