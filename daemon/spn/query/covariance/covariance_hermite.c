/* By the law of total covariance, each leaf contributes its own covariance and each sum the
 * covariance of its children's means, weighted by flow. By Mehler's formula, two functions of
 * latents with correlation r have the covariance sum(a[n] b[n] r^n) over n > 0, where a and b are
 * their coefficients in normalized Hermite polynomials. */
#include "spn/query/covariance/covariance_hermite.h"

static constexpr double QUADRATURE_RADIUS = 8.0; /* in sd */
static constexpr double NEGLIGIBLE_FLOW = 1e-11;

static constexpr size_t NODE_COUNT = 64; /* of the trapezoid rule */
static constexpr size_t TERM_COUNT = 16;

typedef struct {
    const spn_pass_t *pass;
    const spn_covariance_t *covariance;
    int *targets;  /* by variable: its target index, or -1 */
    double *means; /* [node][target]; 0 outside the node's scope */
    double nodes[NODE_COUNT], weights[NODE_COUNT];
    double polynomials[NODE_COUNT][TERM_COUNT]; /* from degree 1, times `weights` */
} hermite_series_t;

/* The Hermite expansion of one target in one leaf. */
typedef struct {
    size_t target;
    double mean, variance;
    /* A unit vector over the leaf's unobserved whitened coordinates. */
    double loadings[SPN_MAX_LEAF_LATENTS];
    double coefficients[TERM_COUNT];
    double remainder; /* square root of the variance in the omitted terms */
} hermite_expansion_t;

static bool is_smooth_target(const spn_variable_t *variable, bool use_log10)
{
    bool is_positive = (!variable->level_count || variable->levels[0] > 0) &&
                       (variable->scale == SPN_SCALE_NONE || variable->scale == SPN_SCALE_LOG ||
                        variable->lower > 0);
    return !variable->is_integer && !spn_has_fill_values(variable) && (is_positive || !use_log10);
}

bool spn_has_hermite_covariance(const spn_posterior_t *posterior,
                                const spn_covariance_t *covariance)
{
    const spn_circuit_t *circuit = &posterior->model->circuit;
    for (size_t i = 0; i < covariance->variable_count; i++) {
        size_t variable_index = covariance->variables[i];
        if (posterior->region_count > 1 ||
            posterior->evidence[variable_index].kind != SPN_CONDITION_NONE ||
            !is_smooth_target(&circuit->variables[variable_index], covariance->use_log10))
            return false;
        for (size_t occurrence = circuit->first_occurrence[variable_index];
             occurrence < circuit->first_occurrence[variable_index + 1]; occurrence++) {
            size_t node = circuit->occurrences[occurrence].node;
            if (circuit->nodes[node].kind == SPN_NODE_UNIVARIATE ||
                posterior->regions[0].pass->factors->leaves[node].interval_count)
                return false;
        }
    }
    return true;
}

static void init_quadrature(hermite_series_t *series)
{
    double step = 2 * QUADRATURE_RADIUS / (NODE_COUNT - 1);
    for (size_t i = 0; i < NODE_COUNT; i++) {
        double x = series->nodes[i] = (double)i * step - QUADRATURE_RADIUS;
        double current = series->weights[i] = step * spn_normal_pdf(x);
        double previous = 0;
        for (size_t n = 0; n < TERM_COUNT; n++) {
            double next = (x * current - sqrt((double)n) * previous) / sqrt((double)n + 1);
            previous = current;
            current = series->polynomials[i][n] = next;
        }
    }
}

/* Fills `expansion` for the variable at `position` of `node`, conditional on its continuous
 * part. */
ALWAYS_INLINE void expand_continuous_part(const hermite_series_t *series, size_t node,
                                          size_t position, hermite_expansion_t *expansion)
{
    const spn_circuit_t *circuit = series->pass->circuit;
    const spn_node_t *leaf = &circuit->nodes[node];
    const spn_leaf_factor_t *factor = &series->pass->factors->leaves[node];
    size_t step = factor->steps[position];
    const spn_variable_t *variable = &circuit->variables[factor->variables[step]];
    const double *row = factor->lower + step * leaf->latent_count;
    double conditional_mean = factor->mean[step];
    double sd = sqrt(factor->residual_variances[step]);
    for (size_t j = 0; j < factor->point_count; j++)
        conditional_mean += row[j] * series->pass->edge_values[leaf->first_edge + j];
    for (size_t j = factor->point_count; j <= step; j++)
        expansion->loadings[j] = row[j] / sd;

    double values[NODE_COUNT];
    for (size_t i = 0; i < NODE_COUNT; i++)
        values[i] = conditional_mean + sd * series->nodes[i];
    spn_decode_latents(variable, NODE_COUNT, values);
    for (size_t i = 0; i < NODE_COUNT; i++)
        values[i] = MIN(MAX(values[i], variable->lower), variable->upper);
    spn_covariance_transform_values(series->covariance, expansion->target, NODE_COUNT, values);
    double first_moment = 0;
    double second_moment = 0;
    double coefficients[TERM_COUNT] = {};
    for (size_t i = 0; i < NODE_COUNT; i++) {
        double offset = values[i] - values[NODE_COUNT / 2];
        first_moment += series->weights[i] * offset;
        second_moment += series->weights[i] * offset * offset;
#pragma omp simd
        for (size_t n = 0; n < TERM_COUNT; n++)
            coefficients[n] += series->polynomials[i][n] * offset;
    }
    expansion->mean = values[NODE_COUNT / 2] + first_moment;
    double remaining_variance = expansion->variance = second_moment - first_moment * first_moment;
    for (size_t n = 0; n < TERM_COUNT; n++) {
        expansion->coefficients[n] = coefficients[n];
        remaining_variance -= coefficients[n] * coefficients[n];
    }
    expansion->remainder = sqrt(MAX(remaining_variance, 0));
}

/* Mixes the levels of the variable at `edge` into `expansion`. The state is independent of the rest
 * of the leaf, so the coefficients are only scaled by the continuous mass. */
static void mix_levels(const hermite_series_t *series, size_t edge, hermite_expansion_t *expansion)
{
    const spn_circuit_t *circuit = series->pass->circuit;
    const spn_variable_t *variable = &circuit->variables[circuit->edges[edge]];
    double mass = variable->scale == SPN_SCALE_NONE
                      ? 0
                      : spn_get_state_probability(circuit, edge, variable->level_count);
    for (size_t n = 0; n < TERM_COUNT; n++)
        expansion->coefficients[n] *= mass;
    expansion->remainder *= mass;
    for (size_t level = 0; level < variable->level_count; level++) {
        double value = variable->levels[level];
        double probability = spn_get_state_probability(circuit, edge, level);
        spn_covariance_transform_values(series->covariance, expansion->target, 1, &value);
        mass += probability;
        double fraction = mass > 0 ? probability / mass : 0;
        expansion->variance =
            (1 - fraction) * (expansion->variance + fraction * pow(value - expansion->mean, 2));
        expansion->mean += fraction * (value - expansion->mean);
    }
}

/* Adds the covariance of two targets in one leaf. Treats the omitted terms as a single term, which
 * is accurate if the two functions have similar shapes. */
ALWAYS_INLINE void add_pair_covariance(const spn_covariance_t *covariance, double flow,
                                       const hermite_expansion_t *a, const hermite_expansion_t *b)
{
    double correlation = 0;
#pragma omp simd reduction(+ : correlation)
    for (size_t j = 0; j < SPN_MAX_LEAF_LATENTS; j++)
        correlation += a->loadings[j] * b->loadings[j];
    double power = correlation;
    double sum = 0;
    for (size_t n = 0; n < TERM_COUNT; n++, power *= correlation)
        sum += a->coefficients[n] * b->coefficients[n] * power;
    size_t matrix_index =
        MAX(a->target, b->target) * covariance->variable_count + MIN(a->target, b->target);
    covariance->covariances[matrix_index] += flow * (sum + a->remainder * b->remainder * power);
    covariance->errors[matrix_index] += flow * a->remainder * b->remainder * fabs(power);
}

VECTORISED static void add_leaf_covariance(const hermite_series_t *series, size_t node, double flow)
{
    const spn_covariance_t *covariance = series->covariance;
    const spn_node_t *leaf = &series->pass->circuit->nodes[node];
    hermite_expansion_t expansions[SPN_MAX_COVARIANCE_TARGETS];
    hermite_expansion_t *expansion = expansions;
    for (size_t position = 0; position < leaf->edge_count; position++) {
        int target = series->targets[spn_get_edges(series->pass->circuit, leaf)[position]];
        if (target < 0)
            continue;
        *expansion = (hermite_expansion_t){.target = target};
        if (position < leaf->latent_count)
            expand_continuous_part(series, node, position, expansion);
        mix_levels(series, leaf->first_edge + position, expansion);
        series->means[node * covariance->variable_count + target] = expansion->mean;
        covariance->covariances[target * (covariance->variable_count + 1)] +=
            flow * expansion->variance;
        for (const hermite_expansion_t *other = expansions; other < expansion; other++)
            add_pair_covariance(covariance, flow, expansion, other);
        expansion++;
    }
}

/* Returns the unnormalized posterior weight of `child` in a sum, or 1 in a product. Returns 0 for a
 * child of negligible flow, whose means are not computed. */
static double get_child_weight(const spn_pass_t *pass, size_t node, size_t child)
{
    const spn_node_t *inner_node = &pass->circuit->nodes[node];
    if (!(pass->flows[spn_get_edges(pass->circuit, inner_node)[child]] > NEGLIGIBLE_FLOW))
        return 0;
    return inner_node->kind == SPN_NODE_SUM ? pass->edge_values[inner_node->first_edge + child] : 1;
}

VECTORISED static void add_inner_covariance(const hermite_series_t *series, size_t node,
                                            double flow)
{
    const spn_node_t *inner_node = &series->pass->circuit->nodes[node];
    const uint32_t *children = spn_get_edges(series->pass->circuit, inner_node);
    size_t target_count = series->covariance->variable_count;
    double *means = series->means + node * target_count;
    double total = inner_node->kind == SPN_NODE_SUM ? 1e-300 : 1;
    for (size_t child = 0; inner_node->kind == SPN_NODE_SUM && child < inner_node->edge_count;
         child++)
        total += get_child_weight(series->pass, node, child);
    for (size_t child = 0; child < inner_node->edge_count; child++) {
        double fraction = get_child_weight(series->pass, node, child) / total;
        for (size_t i = 0; i < target_count; i++)
            means[i] += fraction * series->means[children[child] * target_count + i];
    }
    for (size_t child = 0; inner_node->kind == SPN_NODE_SUM && child < inner_node->edge_count;
         child++) {
        const double *child_means = series->means + children[child] * target_count;
        double weight = flow * get_child_weight(series->pass, node, child) / total;
        for (size_t i = 0; i < target_count; i++)
            for (size_t j = 0; j <= i; j++)
                series->covariance->covariances[i * target_count + j] +=
                    weight * (child_means[i] - means[i]) * (child_means[j] - means[j]);
    }
}

bool spn_sum_hermite_covariance(const spn_posterior_t *posterior,
                                const spn_covariance_t *covariance, error_info_t *error)
{
    const spn_circuit_t *circuit = &posterior->model->circuit;
    size_t target_count = covariance->variable_count;
    arena_t arena = {};
    hermite_series_t series = {
        .pass = posterior->regions[0].pass,
        .covariance = covariance,
        .targets = ARENA_NEW_ARRAY(&arena, int, circuit->variable_count),
        .means = ARENA_NEW_ARRAY(&arena, double, circuit->node_count *target_count)};
    if (arena.failed) {
        arena_release(&arena);
        return fail_no_memory(error);
    }
    for (size_t i = 0; i < circuit->variable_count; i++)
        series.targets[i] = -1;
    for (size_t i = 0; i < target_count; i++)
        series.targets[covariance->variables[i]] = (int)i;
    init_quadrature(&series);
    for (size_t node = 0; node < circuit->node_count; node++) {
        double flow = series.pass->flows[node];
        if (flow > NEGLIGIBLE_FLOW)
            (spn_node_is_leaf(&circuit->nodes[node]) ? add_leaf_covariance
                                                     : add_inner_covariance)(&series, node, flow);
    }
    const double *matrix = covariance->covariances;
    for (size_t i = 0; i < target_count; i++)
        for (size_t j = 0; j <= i; j++)
            covariance->correlations[i * target_count + j] =
                matrix[i * target_count + j] /
                (sqrt(matrix[i * (target_count + 1)]) * sqrt(matrix[j * (target_count + 1)]));
    arena_release(&arena);
    return true;
}
