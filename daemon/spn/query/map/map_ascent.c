/* The ascent is in the latents. Its direction is the gradient times the flow-weighted covariance of
 * the leaves, conditional on the fixed latents. If one component dominates, that is the Newton
 * step, which also follows narrow ridges. A latent is fixed while its bound is active. */
#include "spn/query/map/map_ascent.h"

#include "spn/gaussian/cholesky.h"
#include "spn/query/evidence.h"

#include <stdlib.h>
#include <string.h>

static constexpr double TOLERANCE = 1e-9; /* on the gain in log density */
/* Leaves with less flow do not affect the direction. */
static constexpr double MIN_DIRECTION_FLOW = 1e-4;

static constexpr size_t MAX_ITERATIONS = 500;
static constexpr size_t MAX_BACKTRACKS = 20;

typedef struct {
    bool is_optimized, is_fixed;
    double min_value, max_value; /* bounds on the value */
    double low, high;            /* bounds on the latent */
    double origin;               /* the latent before the current step */
    double gradient, direction;
} ascent_coordinate_t;

typedef struct {
    const spn_model_t *model;
    ascent_coordinate_t *coordinates; /* by variable */
    spn_block_t block;
    spn_factors_t *factors;
    spn_pass_t *pass;
} ascent_state_t;

static double encode_value(const spn_variable_t *variable, double value, double fallback)
{
    double log_jacobian = 0;
    if (!spn_is_in_domain(variable, value))
        return fallback;
    spn_encode_values(variable, 1, &value, &log_jacobian);
    return value;
}

/* Returns `bound`, moved in `direction` if it coincides with a point mass, which would otherwise be
 * scored instead of the density. Rounds it inwards for an integer variable. */
static double adjust_bound(const spn_variable_t *variable, double bound, int direction)
{
    if (spn_find_level(variable, bound) >= 0)
        bound = spn_get_adjacent_value(variable, bound, direction);
    return variable->is_integer ? direction * ceil(direction * bound) : bound;
}

static ascent_coordinate_t make_coordinate(const spn_variable_t *variable,
                                           const spn_condition_t *condition)
{
    bool is_range = condition->kind == SPN_CONDITION_RANGE;
    double min_value = fmax(variable->lower, is_range ? condition->low : -INFINITY);
    double max_value = fmin(variable->upper, is_range ? condition->high : INFINITY);
    ascent_coordinate_t coordinate = {.is_optimized = true,
                                      .min_value = adjust_bound(variable, min_value, 1),
                                      .max_value = adjust_bound(variable, max_value, -1)};
    coordinate.low = encode_value(variable, coordinate.min_value, -INFINITY);
    coordinate.high = encode_value(variable, coordinate.max_value, INFINITY);
    return coordinate;
}

/* Encodes `values` as the evidence in `ascent->block`, with a point for each optimized variable.
 * Allocates in `point->arena`. */
static bool init_ascent(ascent_state_t *ascent, const spn_posterior_t *posterior,
                        const double *values, bool relax_counts, spn_posterior_t *point)
{
    const spn_model_t *model = ascent->model;
    size_t variable_count = model->variable_count;
    spn_condition_t *evidence = ARENA_NEW_ARRAY(&point->arena, spn_condition_t, variable_count);
    for (size_t i = 0; evidence && i < variable_count; i++) {
        evidence[i] = spn_make_value_condition(&values[i]);
        evidence[i].is_event = !spn_condition_is_value(&posterior->evidence[i]);
    }
    point->evidence = evidence;
    const spn_evidence_cases_t *cases = evidence ? spn_partition_evidence(point) : nullptr;
    ascent->coordinates = ARENA_NEW_ARRAY(&point->arena, ascent_coordinate_t, variable_count);
    if (!cases || isnan(spn_build_region_block(point, cases, 0, &ascent->block)))
        return false;
    for (size_t i = 0; i < variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if (ascent->block.pattern[i] == SPN_OBSERVED_NONE ||
            posterior->evidence[i].kind == SPN_CONDITION_SET ||
            (variable->is_integer && !relax_counts))
            continue;
        ascent->block.pattern[i] = SPN_OBSERVED_POINT;
        ascent->block.low[i] = encode_value(variable, values[i], NAN);
        ascent->coordinates[i] = make_coordinate(variable, &posterior->evidence[i]);
    }
    return true;
}

/* Returns the log density up to a constant, and initializes each `gradient` with that of the log
 * Jacobian. */
static double evaluate_log_density(const ascent_state_t *ascent)
{
    spn_compute_log_likelihoods(ascent->pass, ascent->factors, &ascent->block);
    double log_density = *spn_get_root_log_likelihoods(ascent->pass);
    for (size_t i = 0; i < ascent->model->variable_count; i++)
        if (ascent->coordinates[i].is_optimized)
            log_density +=
                spn_compute_log_jacobian(&ascent->model->variables[i], ascent->block.low[i],
                                         &ascent->coordinates[i].gradient);
    return log_density;
}

static double compute_univariate_variance(const spn_univariate_t *leaf)
{
    return spn_univariate_get_moment(leaf, 2, INFINITY) -
           pow(spn_univariate_get_moment(leaf, 1, INFINITY), 2);
}

/* Returns the gradient of the log density by a central difference, or 0 at the boundary of the
 * support. */
static double compute_univariate_gradient(const spn_univariate_t *leaf, double x)
{
    double step = 1e-5 * sqrt(compute_univariate_variance(leaf));
    double difference =
        leaf->family->compute_log_density(leaf->parameters, leaf->parameter_count, x + step) -
        leaf->family->compute_log_density(leaf->parameters, leaf->parameter_count, x - step);
    return isfinite(difference) ? difference / (2 * step) : 0;
}

/* Adds `flow` times the gradient of the leaf `node`. For a Gaussian leaf with whitened coordinates
 * e, that is -L'^-1 e. */
static void add_gradient(const ascent_state_t *ascent, size_t node, double flow)
{
    const spn_circuit_t *circuit = &ascent->model->circuit;
    const spn_node_t *leaf = &circuit->nodes[node];
    const spn_leaf_factor_t *factor = &ascent->factors->leaves[node];
    size_t first_variable = spn_get_edges(circuit, leaf)[0];
    if (leaf->kind == SPN_NODE_UNIVARIATE && ascent->coordinates[first_variable].is_optimized) {
        spn_univariate_t distribution = spn_get_univariate_leaf(ascent->pass, node, 0);
        ascent->coordinates[first_variable].gradient +=
            flow * compute_univariate_gradient(&distribution, ascent->block.low[first_variable]);
    }
    size_t observed_count = factor->point_count + factor->interval_count;
    double residuals[SPN_MAX_LEAF_LATENTS];
    memcpy(residuals, ascent->pass->edge_values + leaf->first_edge,
           observed_count * sizeof *residuals);
    for (size_t step = observed_count; step-- > 0;) {
        double solution = residuals[step] * factor->inverse_diagonal[step];
        for (size_t j = 0; j < step; j++)
            residuals[j] -= factor->lower[step * leaf->latent_count + j] * solution;
        ascent->coordinates[factor->variables[step]].gradient -= flow * solution;
    }
}

/* Factorizes the covariance of `leaf`, adding to each fixed count the variance of a uniform
 * distribution on its interval. */
static void factorize_with_intervals(const ascent_state_t *ascent, const spn_node_t *leaf,
                                     const uint8_t *order, size_t size, double *lower)
{
    const spn_circuit_t *circuit = &ascent->model->circuit;
    const spn_block_t *block = &ascent->block;
    size_t latent_count = leaf->latent_count;
    double covariance[SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS];
    memcpy(covariance, spn_get_parameters(circuit, leaf) + latent_count,
           latent_count * latent_count * sizeof *covariance);
    for (size_t position = 0; position < latent_count; position++) {
        size_t variable = spn_get_edges(circuit, leaf)[position];
        if (block->pattern[variable] == SPN_OBSERVED_INTERVAL)
            covariance[position * (latent_count + 1)] +=
                fmin(pow(block->high[variable] - block->low[variable], 2) / 12, 1);
    }
    spn_compute_cholesky(covariance, latent_count, order, size, lower);
}

static void add_direction(const ascent_state_t *ascent, size_t node, double flow)
{
    const spn_circuit_t *circuit = &ascent->model->circuit;
    const spn_node_t *leaf = &circuit->nodes[node];
    const uint32_t *variables = spn_get_edges(circuit, leaf);
    ascent_coordinate_t *coordinates = ascent->coordinates;
    if (leaf->kind == SPN_NODE_UNIVARIATE && !coordinates[*variables].is_fixed) {
        spn_univariate_t distribution = spn_get_univariate_leaf(ascent->pass, node, 0);
        coordinates[*variables].direction +=
            flow * compute_univariate_variance(&distribution) * coordinates[*variables].gradient;
    }
    uint8_t order[SPN_MAX_LEAF_LATENTS] = {};
    size_t size = 0;
    for (size_t position = 0; position < leaf->latent_count; position++)
        if (coordinates[variables[position]].is_fixed &&
            ascent->block.pattern[variables[position]] != SPN_OBSERVED_NONE)
            order[size++] = position;
    size_t fixed_count = size;
    for (size_t position = 0; position < leaf->latent_count; position++)
        if (!coordinates[variables[position]].is_fixed)
            order[size++] = position;

    double lower[SPN_MAX_LEAF_LATENTS * SPN_MAX_LEAF_LATENTS];
    factorize_with_intervals(ascent, leaf, order, size, lower);
    for (size_t j = fixed_count; j < size; j++) {
        double whitened = 0;
        for (size_t i = j; i < size; i++)
            whitened += lower[i * size + j] * coordinates[variables[order[i]]].gradient;
        for (size_t i = j; i < size; i++)
            coordinates[variables[order[i]]].direction += flow * lower[i * size + j] * whitened;
    }
}

static void accumulate_over_leaves(const ascent_state_t *ascent, double min_flow,
                                   void (*add)(const ascent_state_t *, size_t node, double flow))
{
    const spn_circuit_t *circuit = &ascent->model->circuit;
    for (size_t node = 0; node < circuit->node_count; node++)
        if (spn_node_is_leaf(&circuit->nodes[node]) && ascent->pass->flows[node] > min_flow)
            add(ascent, node, ascent->pass->flows[node]);
}

/* Returns the directional derivative of the log density. */
static double compute_slope(const ascent_state_t *ascent)
{
    double sum = 0;
    for (size_t i = 0; i < ascent->model->variable_count; i++)
        sum += ascent->coordinates[i].direction * ascent->coordinates[i].gradient;
    return sum;
}

static bool is_bound_active(const ascent_coordinate_t *coordinate, double direction)
{
    return direction < 0 ? coordinate->origin <= coordinate->low
                         : direction > 0 && coordinate->origin >= coordinate->high;
}

static void compute_direction(const ascent_state_t *ascent)
{
    ascent_coordinate_t *end = ascent->coordinates + ascent->model->variable_count;
    for (ascent_coordinate_t *coordinate = ascent->coordinates; coordinate < end; coordinate++) {
        coordinate->origin = ascent->block.low[coordinate - ascent->coordinates];
        coordinate->is_fixed =
            !coordinate->is_optimized || is_bound_active(coordinate, coordinate->gradient);
    }
    for (bool has_changed = true; has_changed;) {
        for (ascent_coordinate_t *coordinate = ascent->coordinates; coordinate < end; coordinate++)
            coordinate->direction = 0;
        accumulate_over_leaves(ascent, MIN_DIRECTION_FLOW, add_direction);
        has_changed = false;
        for (ascent_coordinate_t *coordinate = ascent->coordinates; coordinate < end; coordinate++)
            if (is_bound_active(coordinate, coordinate->direction))
                has_changed = coordinate->is_fixed = true;
    }
}

/* Sets each latent to origin + `length` * direction, clamped to its bounds. Returns the length at
 * which the first bound becomes active. */
static double move_coordinates(const ascent_state_t *ascent, double length)
{
    double max_length = INFINITY;
    for (size_t i = 0; i < ascent->model->variable_count; i++) {
        const ascent_coordinate_t *coordinate = &ascent->coordinates[i];
        if (coordinate->direction == 0)
            continue;
        double bound = coordinate->direction > 0 ? coordinate->high : coordinate->low;
        double length_to_bound = (bound - coordinate->origin) / coordinate->direction;
        ascent->block.low[i] =
            length < length_to_bound ? coordinate->origin + length * coordinate->direction : bound;
        max_length = fmin(max_length, length_to_bound);
    }
    return max_length;
}

/* Backtracks from `length` until `*log_density` increases. Returns the accepted length, or 0. */
static double run_line_search(const ascent_state_t *ascent, double length, double *log_density)
{
    for (size_t backtrack = 0; backtrack < MAX_BACKTRACKS; backtrack++) {
        double max_length = move_coordinates(ascent, length);
        double trial_log_density = evaluate_log_density(ascent);
        if (trial_log_density > *log_density) {
            *log_density = trial_log_density;
            return length;
        }
        length = max_length < length ? max_length : length / 4;
    }
    move_coordinates(ascent, 0);
    return 0;
}

/* The initial length of each step is the secant estimate of the optimal length of the previous
 * step. */
static void iterate_ascent(const ascent_state_t *ascent)
{
    double log_density = evaluate_log_density(ascent);
    double length = 1;
    double slope = 0;
    for (size_t iteration = 0; iteration < MAX_ITERATIONS && length > 0; iteration++) {
        spn_compute_flows(ascent->pass, nullptr);
        accumulate_over_leaves(ascent, 0, add_gradient);
        if (iteration > 0)
            length = fmax(length * slope / fmax(slope - compute_slope(ascent), slope / 4), 0.1);
        compute_direction(ascent);
        slope = compute_slope(ascent);
        length = slope > TOLERANCE ? run_line_search(ascent, length, &log_density) : 0;
    }
}

static double decode_coordinate(const spn_variable_t *variable,
                                const ascent_coordinate_t *coordinate, double latent)
{
    if (latent <= coordinate->low || latent >= coordinate->high)
        return latent <= coordinate->low ? coordinate->min_value : coordinate->max_value;
    return fmin(fmax(spn_decode_value(variable, latent), coordinate->min_value),
                coordinate->max_value);
}

bool spn_run_gradient_ascent(const spn_posterior_t *posterior, double *values, bool relax_counts,
                             error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    spn_posterior_t point = {.model = model};
    ascent_state_t ascent = {.model = model,
                             .factors = spn_factors_create(&model->circuit, false, error),
                             .pass = spn_pass_create(&model->circuit, 1, error)};
    bool ok =
        ascent.factors && ascent.pass &&
        (init_ascent(&ascent, posterior, values, relax_counts, &point) || fail_no_memory(error));
    if (ok) {
        spn_factors_update(ascent.factors, ascent.block.pattern);
        iterate_ascent(&ascent);
    }
    for (size_t i = 0; ok && i < model->variable_count; i++)
        if (ascent.coordinates[i].is_optimized)
            values[i] = decode_coordinate(&model->variables[i], &ascent.coordinates[i],
                                          ascent.block.low[i]);
    free(ascent.pass);
    spn_factors_destroy(ascent.factors);
    spn_posterior_release(&point);
    return ok;
}
