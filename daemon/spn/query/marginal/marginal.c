#include "spn/query/marginal/marginal.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

static constexpr double NEGLIGIBLE_FLOW = 1e-11;
/* The error in probability that approximating one term by a Gaussian may add. Lattice terms have a
 * larger tolerance, because the lattice's own error is larger. */
static constexpr double SKEW_TOLERANCE = 1e-7;
static constexpr double LATTICE_SKEW_TOLERANCE = 3e-4;

/* Divided among the leaves with several intervals, in proportion to their flows. */
static constexpr size_t LATTICE_POINT_BUDGET = 1024;
static constexpr size_t SHIFT_COUNT = 4;

void spn_marginal_reset(spn_marginal_t *marginal, const spn_variable_t *variable)
{
    marginal->variable = variable;
    marginal->continuous_mass = marginal->relative_error = 0;
    marginal->gaussian_count = 0;
    marginal->selection_terms.count = marginal->univariate_terms.count = 0;
    marginal->failed |= !ARRAY_RESERVE(&marginal->level_storage, variable->level_count);
    marginal->level_masses = marginal->level_storage.items;
    for (size_t level = 0; !marginal->failed && level < variable->level_count; level++)
        marginal->level_masses[level] = 0;
}

void spn_marginal_release(spn_marginal_t *marginal)
{
    free(marginal->weights);
    ARRAY_RELEASE(&marginal->selection_terms);
    ARRAY_RELEASE(&marginal->univariate_terms);
    ARRAY_RELEASE(&marginal->level_storage);
    *marginal = (spn_marginal_t){};
}

static bool reserve_gaussian_terms(spn_marginal_t *marginal, size_t extra_count)
{
    if (marginal->gaussian_count + extra_count <= marginal->gaussian_capacity)
        return true;
    size_t capacity = 2 * marginal->gaussian_count + extra_count;
    double *memory = malloc(3 * capacity * sizeof *memory);
    if (!memory) {
        marginal->failed = true;
        return false;
    }
    for (size_t i = 0; i < marginal->gaussian_count; i++) {
        memory[i] = marginal->weights[i];
        memory[capacity + i] = marginal->means[i];
        memory[2 * capacity + i] = marginal->sds[i];
    }
    free(marginal->weights);
    marginal->gaussian_capacity = capacity;
    marginal->weights = memory;
    marginal->means = memory + capacity;
    marginal->sds = memory + 2 * capacity;
    return true;
}

static void add_gaussian_term(spn_marginal_t *marginal, double weight, double mean, double sd)
{
    if (marginal->gaussian_count == marginal->gaussian_capacity &&
        !reserve_gaussian_terms(marginal, 1))
        return;
    marginal->weights[marginal->gaussian_count] = weight;
    marginal->means[marginal->gaussian_count] = mean;
    marginal->sds[marginal->gaussian_count++] = sd;
}

static spn_truncated_moments_t compute_selection_moments(const spn_selection_normal_t *distribution)
{
    spn_truncated_moments_t truncated = spn_truncate_normal(distribution->low, distribution->high);
    return (spn_truncated_moments_t){.mean =
                                         distribution->mean + distribution->slope * truncated.mean,
                                     .variance = pow(distribution->slope, 2) * truncated.variance +
                                                 pow(distribution->residual_sd, 2)};
}

/* The skewness of a selection normal scales as the 3/2 power of the fraction of its variance that
 * comes from the truncated coordinate. */
static bool is_nearly_gaussian(double weight, double variance, double residual_variance,
                               double tolerance)
{
    double fraction = 1 - residual_variance / variance;
    return weight * weight * fraction * fraction * fraction < tolerance * tolerance;
}

/* Adds `distribution`, as a Gaussian term if that is within `tolerance`. Returns its mean. */
static double add_selection_term(spn_marginal_t *marginal, double weight,
                                 spn_selection_normal_t distribution, double tolerance)
{
    distribution.residual_sd =
        fmax(distribution.residual_sd, 1e-9 * fabs(distribution.slope) + 1e-14);
    spn_truncated_moments_t moments = compute_selection_moments(&distribution);
    if (is_nearly_gaussian(weight, moments.variance, pow(distribution.residual_sd, 2), tolerance))
        add_gaussian_term(marginal, weight, moments.mean, sqrt(moments.variance));
    else
        ARRAY_PUSH(&marginal->selection_terms, (spn_selection_term_t){weight, distribution});
    marginal->failed |= marginal->selection_terms.failed;
    return moments.mean;
}

/* Adds one term per lattice point of `mvn`, with the total `weight`. The variance between the
 * shifts is added to `marginal->relative_error`. Returns false if every point has weight 0. */
static bool add_lattice_terms(spn_marginal_t *marginal, const spn_truncated_mvn_t *mvn,
                              double weight, random_stream_t *random)
{
    size_t point_count =
        mvn->dimension_count == 1
            ? 1
            : SHIFT_COUNT * (1 + (size_t)(weight * LATTICE_POINT_BUDGET / SHIFT_COUNT));
    spn_selection_normal_t distributions[LATTICE_POINT_BUDGET + SHIFT_COUNT];
    double point_weights[LATTICE_POINT_BUDGET + SHIFT_COUNT];
    spn_lattice_shift_t shifts[SHIFT_COUNT];
    for (size_t shift = 0; shift < MIN(point_count, SHIFT_COUNT); shift++)
        shifts[shift] = spn_mvn_draw_lattice_shift(mvn, random);
    spn_mvn_evaluate_lattice(mvn, shifts, SHIFT_COUNT, 0, point_count, distributions,
                             point_weights);
    double max_log_weight = gsl_stats_max(point_weights, 1, point_count);
    if (isinf(max_log_weight))
        return false;
    double masses[SHIFT_COUNT] = {};
    double first_moments[SHIFT_COUNT] = {};
    double total = 0;
    for (size_t i = 0; i < point_count; i++)
        total += point_weights[i] = exp(point_weights[i] - max_log_weight);
    double mean = 0;
    for (size_t i = 0; i < point_count; i++) {
        double fraction = point_weights[i] / total;
        if (!(fraction > NEGLIGIBLE_FLOW))
            continue;
        double first_moment =
            fraction *
            add_selection_term(marginal, weight * fraction, distributions[i],
                               point_count > 1 ? LATTICE_SKEW_TOLERANCE : SKEW_TOLERANCE);
        masses[i % SHIFT_COUNT] += fraction;
        first_moments[i % SHIFT_COUNT] += first_moment;
        mean += first_moment;
    }
    double squared_deviations = 0;
    for (size_t shift = 0; point_count > 1 && shift < SHIFT_COUNT; shift++)
        squared_deviations += pow(first_moments[shift] - mean * masses[shift], 2);
    marginal->relative_error =
        hypot(marginal->relative_error,
              weight * sqrt(squared_deviations * SHIFT_COUNT / (SHIFT_COUNT - 1)));
    return true;
}

/* Distributes `flow` over the states at `edge`. Adds the masses of the levels, and returns the mass
 * of the continuous part. */
static double add_level_masses(spn_marginal_t *marginal, const spn_pass_t *pass, size_t edge,
                               size_t lane, double flow)
{
    const spn_variable_t *variable = marginal->variable;
    size_t variable_index = pass->circuit->edges[edge];
    bool is_unobserved = pass->block->allowed_states
                             ? !pass->block->allowed_states[variable_index]
                             : pass->block->states[variable_index * pass->width + lane] < 0;
    double scale = is_unobserved ? flow : flow / spn_sum_allowed_states(pass, edge, lane);
    for (size_t state = 0; state < spn_count_states(variable); state++) {
        bool is_allowed = is_unobserved || spn_is_state_allowed(pass, variable_index, lane, state);
        double mass =
            is_allowed ? scale * spn_get_state_probability(pass->circuit, edge, state) : 0;
        if (state == variable->level_count)
            return mass;
        marginal->level_masses[state] += mass;
    }
    return 0;
}

static void add_univariate_term(spn_marginal_t *marginal, const spn_pass_t *pass, size_t node,
                                size_t lane, double flow)
{
    size_t variable = spn_get_edges(pass->circuit, &pass->circuit->nodes[node])[0];
    spn_univariate_term_t term = {.leaf = spn_get_univariate_leaf(pass, node, lane)};
    term.weight = flow / spn_univariate_get_moment(&term.leaf, 0, INFINITY);
    if (spn_get_observation_kind(pass, variable, lane) == SPN_OBSERVED_POINT)
        add_gaussian_term(marginal, flow, pass->block->low[variable * pass->width + lane], 1e-14);
    else if (isinf(term.weight))
        add_gaussian_term(marginal, flow, term.leaf.low + 0.5 * term.leaf.family->is_integer,
                          1e-14);
    else
        ARRAY_PUSH(&marginal->univariate_terms, term);
    marginal->failed |= marginal->univariate_terms.failed;
}

/* Adds the terms of a leaf with intervals. Returns false, adding nothing, if the caller should add
 * the moment-matched Gaussian instead. */
static bool add_exact_terms(spn_marginal_t *marginal, const spn_pass_t *pass,
                            spn_occurrence_t occurrence, size_t lane, double weight, double sd)
{
    const spn_leaf_factor_t *factor = &pass->factors->leaves[occurrence.node];
    size_t step = factor->steps[occurrence.position];
    if (factor->interval_count == 0 || step < factor->point_count)
        return false;
    if (factor->interval_count == 1 &&
        is_nearly_gaussian(weight, sd * sd, factor->residual_variances[step], SKEW_TOLERANCE))
        return false;
    spn_truncated_mvn_t mvn;
    random_stream_t random = random_create_stream(0, occurrence.node);
    spn_build_leaf_mvn(pass, occurrence.node, lane, (int)step, &mvn);
    return add_lattice_terms(marginal, &mvn, fmin(weight, 1), &random);
}

/* The fast path for a variable with only Gaussian terms. A branch on the flow would be
 * mispredicted, so every term is written, and `end` advances only past non-negligible ones. */
static void add_gaussian_occurrences(spn_marginal_t *marginal, const spn_pass_t *pass,
                                     const spn_occurrence_t *occurrences, size_t occurrence_count,
                                     size_t lane, const double *means, const double *sds)
{
    size_t end = marginal->gaussian_count;
    double mass = 0;
    for (size_t i = 0; i < occurrence_count; i++) {
        double flow = pass->flows[occurrences[i].node * pass->width + lane];
        marginal->weights[end] = flow;
        marginal->means[end] = means[i * pass->width + lane];
        marginal->sds[end] = sds[i * pass->width + lane];
        end += flow > NEGLIGIBLE_FLOW;
        mass += flow;
    }
    marginal->gaussian_count = end;
    marginal->continuous_mass += end ? mass : 0;
}

static void pad_gaussian_terms(spn_marginal_t *marginal)
{
    size_t count = marginal->gaussian_count;
    if (count == 0 || !reserve_gaussian_terms(marginal, SPN_TERM_LANES))
        return;
    for (size_t i = count; i < count + SPN_TERM_LANES; i++) {
        marginal->weights[i] = 0;
        marginal->means[i] = marginal->means[0];
        marginal->sds[i] = marginal->sds[0];
    }
}

void spn_marginal_add_lane(spn_marginal_t *marginal, const spn_pass_t *pass, size_t variable,
                           size_t lane, const double *means, const double *sds, bool is_exact)
{
    const spn_circuit_t *circuit = pass->circuit;
    const spn_occurrence_t *occurrences =
        circuit->occurrences + circuit->first_occurrence[variable];
    size_t occurrence_count =
        circuit->first_occurrence[variable + 1] - circuit->first_occurrence[variable];
    if (marginal->failed || !reserve_gaussian_terms(marginal, occurrence_count))
        return;
    is_exact &= pass->factors->max_interval_count > 0;
    bool is_all_gaussian =
        !is_exact && !circuit->has_univariate_leaves && marginal->variable->level_count == 0;
    if (is_all_gaussian)
        add_gaussian_occurrences(marginal, pass, occurrences, occurrence_count, lane, means, sds);
    for (size_t i = 0; !is_all_gaussian && i < occurrence_count; i++) {
        double flow = pass->flows[occurrences[i].node * pass->width + lane];
        if (!(flow > NEGLIGIBLE_FLOW))
            continue;
        const spn_node_t *leaf = &circuit->nodes[occurrences[i].node];
        if (marginal->variable->level_count)
            flow = add_level_masses(marginal, pass, leaf->first_edge + occurrences[i].position,
                                    lane, flow);
        marginal->continuous_mass += flow;
        size_t index = i * pass->width + lane;
        if (leaf->kind == SPN_NODE_UNIVARIATE)
            add_univariate_term(marginal, pass, occurrences[i].node, lane, flow);
        else if (flow > 0 && !(is_exact && add_exact_terms(marginal, pass, occurrences[i], lane,
                                                           flow, sds[index])))
            add_gaussian_term(marginal, flow, means[index], sds[index]);
    }
    pad_gaussian_terms(marginal);
}

VECTORISED spn_truncated_moments_t spn_compute_latent_moments(const spn_marginal_t *marginal)
{
    double origin = marginal->gaussian_count ? marginal->means[0] : 0;
    double first_moments[SPN_TERM_LANES] = {};
    double second_moments[SPN_TERM_LANES] = {};
    for (size_t start = 0; start < marginal->gaussian_count; start += SPN_TERM_LANES) {
        SPN_FOR_TERM_LANES()
        {
            double offset = marginal->means[start + i] - origin;
            double sd = marginal->sds[start + i];
            first_moments[i] += marginal->weights[start + i] * offset;
            second_moments[i] += marginal->weights[start + i] * (offset * offset + sd * sd);
        }
    }
    double first_moment = spn_sum_term_lanes(first_moments);
    double second_moment = spn_sum_term_lanes(second_moments);
    for (size_t i = 0; i < marginal->selection_terms.count; i++) {
        const spn_selection_term_t *term = &marginal->selection_terms.items[i];
        spn_truncated_moments_t moments = compute_selection_moments(&term->distribution);
        first_moment += term->weight * (moments.mean - origin);
        second_moment += term->weight * (pow(moments.mean - origin, 2) + moments.variance);
    }
    for (size_t i = 0; i < marginal->univariate_terms.count; i++) {
        const spn_univariate_term_t *term = &marginal->univariate_terms.items[i];
        double sums[3];
        for (int order = 0; order < 3; order++)
            sums[order] = term->weight * spn_univariate_get_moment(&term->leaf, order, INFINITY);
        first_moment += sums[1] - origin * sums[0];
        second_moment += sums[2] - 2 * origin * sums[1] + origin * origin * sums[0];
    }
    first_moment /= marginal->continuous_mass;
    second_moment /= marginal->continuous_mass;
    return (spn_truncated_moments_t){.mean = origin + first_moment,
                                     .variance =
                                         fmax(second_moment - first_moment * first_moment, 1e-28)};
}
