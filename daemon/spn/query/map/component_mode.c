/* A Gaussian in ln x has its mode in x at ln x = mean - covariance * 1. For a broad component that
 * point is far from all its draws, so a search that starts from a draw does not find it. */
#include "spn/query/map/component_mode.h"

#include "spn/inference/ancestral_sampling.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

/* Returns the shift from `latent` to the nearer hard bound if `latent` is beyond it, or if the
 * Jacobian makes the density higher at the bound; otherwise 0. `latent` already accounts for
 * `jacobian_gradient`. */
static double compute_bound_shift(const spn_variable_t *variable, double latent, double variance,
                                  double jacobian_gradient)
{
    if (!spn_has_asymptotes(variable))
        return 0;
    bool is_near_lower = latent - variable->lower_asymptote < variable->upper_asymptote - latent;
    double bound = is_near_lower ? variable->lower : variable->upper;
    double unused = 0;
    spn_encode_values(variable, 1, &bound, &unused);
    double shift = bound - latent;
    if (is_near_lower == (shift > 0))
        return shift;
    double gain = spn_compute_log_jacobian(variable, bound, &unused) -
                  spn_compute_log_jacobian(variable, latent, &unused) -
                  shift * (jacobian_gradient + shift / (2 * variance));
    return gain > 0 ? shift : 0;
}

static double compute_latent(const spn_leaf_factor_t *factor, size_t latent_count, size_t step,
                             const double *whitened)
{
    return factor->mean[step] +
           cblas_ddot((int)step + 1, factor->lower + step * latent_count, 1, whitened, 1);
}

/* Takes one Newton step from the conditional mean of `node` in its unobserved latents, and writes
 * the result to `values`. A gradient in one latent moves the whitened coordinates along its row of
 * the factor. */
SPN_NOINLINE static void estimate_leaf_mode(const spn_pass_t *pass, size_t node, double *values)
{
    const spn_node_t *leaf = &pass->circuit->nodes[node];
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    const spn_variable_t *variables = pass->circuit->variables;
    size_t latent_count = leaf->latent_count;
    size_t observed_count = factor->point_count + factor->interval_count;
    double whitened[SPN_MAX_LEAF_LATENTS] = {};
    double jacobian_gradients[SPN_MAX_LEAF_LATENTS];
    size_t steps[SPN_MAX_LEAF_LATENTS];
    size_t free_count = 0;
    memcpy(whitened, pass->edge_values + leaf->first_edge, observed_count * sizeof *whitened);
    for (size_t step = observed_count; step < latent_count; step++) {
        size_t variable_index = factor->variables[step];
        if (spn_find_level(&variables[variable_index], values[variable_index]) >= 0)
            continue;
        spn_compute_log_jacobian(&variables[variable_index],
                                 compute_latent(factor, latent_count, step, whitened),
                                 &jacobian_gradients[free_count]);
        steps[free_count++] = step;
    }
    for (size_t i = 0; i < free_count; i++)
        for (size_t j = observed_count; j <= steps[i]; j++)
            whitened[j] += jacobian_gradients[i] * factor->lower[steps[i] * latent_count + j];
    for (size_t i = 0; i < free_count; i++) {
        double variance = factor->residual_variances[steps[i]];
        double shift = compute_bound_shift(&variables[factor->variables[steps[i]]],
                                           compute_latent(factor, latent_count, steps[i], whitened),
                                           variance, jacobian_gradients[i]);
        for (size_t j = observed_count; j <= steps[i]; j++)
            whitened[j] += shift / variance * factor->lower[steps[i] * latent_count + j];
    }
    for (size_t i = 0; i < free_count; i++) {
        size_t variable_index = factor->variables[steps[i]];
        values[variable_index] = spn_decode_value(
            &variables[variable_index], compute_latent(factor, latent_count, steps[i], whitened));
    }
}

void spn_estimate_component_mode(const spn_pass_t *pass, size_t node, double *values)
{
    const spn_node_t *subtree_root = &pass->circuit->nodes[node];
    const uint32_t *children = spn_get_edges(pass->circuit, subtree_root);
    if (subtree_root->kind == SPN_NODE_SUM)
        spn_estimate_component_mode(pass, children[spn_draw_child(pass, node, 0, nullptr)], values);
    for (size_t i = 0; subtree_root->kind == SPN_NODE_PRODUCT && i < subtree_root->edge_count; i++)
        spn_estimate_component_mode(pass, children[i], values);
    if (subtree_root->latent_count)
        estimate_leaf_mode(pass, node, values);
}
