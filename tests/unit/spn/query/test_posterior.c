/* Compares each query with quadrature on small random circuits. The reference uses only the
 * definition of a circuit's density. */
#include "spn/inference/batch.h"
#include "spn/query/marginal/moments.h"
#include "spn/query/marginal/quantile.h"
#include "spn/query/marginalization.h"
#include "spn/query/sampling.h"
#include "tests/unit/spn/random_model.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_integration.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_statistics_double.h>

static constexpr size_t CASE_COUNT = 16;
static constexpr size_t QUADRATURE_ORDER = 40;
static constexpr size_t MAX_NODES = 16;
static constexpr size_t DRAW_COUNT = 4000;

/* A region of latents and states. A latent with low == high is a point. */
typedef struct {
    double low[LATENT_COUNT], high[LATENT_COUNT];
    bool states[VARIABLE_COUNT][3];
} reference_region_t;

typedef struct {
    double precision[LATENT_COUNT][LATENT_COUNT];
    double scale;
} reference_leaf_t;

static reference_leaf_t make_reference_leaf(const spn_circuit_t *circuit, const spn_node_t *leaf,
                                            const reference_region_t *region)
{
    size_t latent_count = leaf->latent_count;
    const double *parameters = spn_get_parameters(circuit, leaf);
    reference_leaf_t result = {.scale = 1};
    if (latent_count > LATENT_COUNT)
        fail_test("leaf has %zu latents; expected at most %d", latent_count, LATENT_COUNT);
    for (size_t i = 0; i < latent_count; i++)
        for (size_t j = 0; j < latent_count; j++)
            result.precision[i][j] = parameters[(i + 1) * latent_count + j];
    if (latent_count > 0) {
        gsl_matrix_view view = gsl_matrix_view_array_with_tda(result.precision[0], latent_count,
                                                              latent_count, LATENT_COUNT);
        gsl_linalg_cholesky_decomp1(&view.matrix);
        for (size_t i = 0; i < latent_count; i++)
            result.scale /= result.precision[i][i] * sqrt(2 * M_PI);
        gsl_linalg_cholesky_invert(&view.matrix);
    }
    parameters += latent_count * (latent_count + 1);
    for (size_t position = 0; position < leaf->edge_count; position++) {
        size_t variable = spn_get_edges(circuit, leaf)[position];
        size_t state_count = spn_count_states(&circuit->variables[variable]);
        double mass = state_count == 1;
        for (size_t state = 0; state_count > 1 && state < state_count; state++)
            mass += *parameters++ * region->states[variable][state];
        result.scale *= mass;
    }
    return result;
}

static double compute_density(const spn_circuit_t *circuit, const reference_leaf_t *leaves,
                              const double *latents)
{
    size_t root = spn_circuit_get_root(circuit);
    if (root >= MAX_NODES)
        fail_test("root has index %zu; expected less than %zu", root, MAX_NODES);
    double values[MAX_NODES] = {};
    for (size_t node_index = 0; node_index < circuit->node_count; node_index++) {
        const spn_node_t *node = &circuit->nodes[node_index];
        const uint32_t *edges = spn_get_edges(circuit, node);
        const double *parameters = spn_get_parameters(circuit, node);
        double value = node->kind == SPN_NODE_PRODUCT;
        for (size_t i = 0; !spn_node_is_leaf(node) && i < node->edge_count; i++)
            value = node->kind == SPN_NODE_SUM ? value + parameters[i] * values[edges[i]]
                                               : value * values[edges[i]];
        for (size_t i = 0; i < node->latent_count; i++)
            for (size_t j = 0; j < node->latent_count; j++)
                value += (latents[edges[i]] - parameters[i]) * leaves[node_index].precision[i][j] *
                         (latents[edges[j]] - parameters[j]);
        values[node_index] =
            spn_node_is_leaf(node) ? leaves[node_index].scale * exp(-value / 2) : value;
    }
    return values[root];
}

typedef struct {
    double mass, x, xx, y, log_y, x_log_y;
} reference_integrals_t;

static void integrate_region(const spn_circuit_t *circuit, const reference_region_t *region,
                             bool is_level, reference_integrals_t *sums)
{
    reference_leaf_t leaves[MAX_NODES] = {};
    for (size_t i = 0; i < circuit->node_count; i++)
        if (spn_node_is_leaf(&circuit->nodes[i]))
            leaves[i] = make_reference_leaf(circuit, &circuit->nodes[i], region);
    gsl_integration_glfixed_table *rule = gsl_integration_glfixed_table_alloc(QUADRATURE_ORDER);
    size_t point_count = 1;
    for (size_t i = 0; i < LATENT_COUNT; i++)
        point_count *= region->low[i] == region->high[i] ? 1 : QUADRATURE_ORDER;
    for (size_t point = 0; point < point_count; point++) {
        double latents[LATENT_COUNT];
        double weight = 1;
        for (size_t i = 0, index = point; i < LATENT_COUNT; i++) {
            double node_weight = 1;
            latents[i] = region->low[i];
            if (region->low[i] != region->high[i]) {
                gsl_integration_glfixed_point(region->low[i], region->high[i],
                                              index % QUADRATURE_ORDER, &latents[i], &node_weight,
                                              rule);
                index /= QUADRATURE_ORDER;
            }
            weight *= node_weight;
        }
        weight *= compute_density(circuit, leaves, latents);
        double x = is_level ? POINT_MASS : latents[VARIABLE_X];
        double log_y = 0.5 * latents[VARIABLE_Y] / M_LN10;
        sums->mass += weight;
        sums->x += weight * x;
        sums->xx += weight * x * x;
        sums->y += weight * exp(0.5 * latents[VARIABLE_Y]);
        sums->log_y += weight * log_y;
        sums->x_log_y += weight * x * log_y;
    }
    gsl_integration_glfixed_table_free(rule);
}

static double get_latent_bound(size_t variable, const spn_condition_t *condition, bool is_high)
{
    double value = is_high ? INFINITY : -INFINITY;
    if (condition->kind != SPN_CONDITION_NONE)
        value = condition->kind == SPN_CONDITION_SET ? condition->values[0]
                : is_high                            ? condition->high
                                                     : condition->low;
    if (variable == VARIABLE_Y)
        value = 2 * log(fmax(value, 0));
    if (variable == VARIABLE_K)
        value = is_high || value > 0 ? 2 * (log(value + (is_high ? 1.5 : 0.5)) - 1) : -INFINITY;
    return fmin(fmax(value, -7), 7.5);
}

static reference_integrals_t compute_reference(const spn_model_t *model,
                                               const spn_condition_t *evidence)
{
    reference_region_t region = {.states[VARIABLE_X] = {false, true}};
    reference_integrals_t sums = {};
    for (size_t i = 0; i < LATENT_COUNT; i++) {
        region.low[i] = get_latent_bound(i, &evidence[i], false);
        region.high[i] = get_latent_bound(i, &evidence[i], true);
    }
    for (size_t level = 0; level < ARRAY_SIZE(CATEGORIES); level++) {
        region.states[VARIABLE_A][level] = evidence[VARIABLE_A].kind == SPN_CONDITION_NONE;
        for (size_t i = 0; i < evidence[VARIABLE_A].value_count; i++)
            region.states[VARIABLE_A][level] |= evidence[VARIABLE_A].values[i] == CATEGORIES[level];
    }
    integrate_region(&model->circuit, &region, false, &sums);
    if (region.low[VARIABLE_X] <= POINT_MASS && POINT_MASS <= region.high[VARIABLE_X]) {
        region.low[VARIABLE_X] = -7;
        region.high[VARIABLE_X] = 7;
        memcpy(region.states[VARIABLE_X], (bool[]){true, false}, 2 * sizeof(bool));
        integrate_region(&model->circuit, &region, true, &sums);
    }
    return sums;
}

/* Without `has_ranges`, the evidence has only single values, which batches also accept. */
static void draw_evidence(random_stream_t *random, bool has_ranges, double *values,
                          spn_condition_t *evidence)
{
    values[VARIABLE_X] = random_draw_normal(random);
    values[VARIABLE_Y] = exp(0.5 * random_draw_normal(random));
    values[VARIABLE_K] = (double)random_draw_index(random, 4);
    values[VARIABLE_A] = (double)random_draw_index(random, 3);
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        size_t choice = random_draw_index(random, has_ranges ? 5 : 2);
        evidence[i] = choice == 1 ? spn_make_value_condition(&values[i]) : (spn_condition_t){};
        if (choice >= 2 && i == VARIABLE_A)
            evidence[i] = (spn_condition_t){
                .kind = SPN_CONDITION_SET, .value_count = 2, .values = CATEGORIES + choice % 2};
        else if (choice >= 2)
            evidence[i] = (spn_condition_t){.kind = SPN_CONDITION_RANGE,
                                            .low = choice == 2 ? -INFINITY : values[i],
                                            .high = choice == 3 ? INFINITY : values[i] + 1};
    }
}

static void check_marginals(const spn_posterior_t *posterior, const reference_integrals_t *expected)
{
    const spn_model_t *model = posterior->model;
    error_info_t error;
    spn_marginal_t marginal = {};
    assert_succeeds(spn_compute_marginal(posterior, VARIABLE_X, &marginal, &error), error);
    double tolerance = 1e-5 + 5 * (marginal.relative_error + posterior->relative_error);
    double mean = expected->x / expected->mass;
    assert_near(spn_compute_moments(&marginal).mean, mean, tolerance);
    assert_near(pow(spn_compute_moments(&marginal).sd, 2),
                expected->xx / expected->mass - mean * mean, 4 * tolerance);

    assert_succeeds(spn_compute_marginal(posterior, VARIABLE_Y, &marginal, &error), error);
    tolerance = 1e-5 + 5 * (marginal.relative_error + posterior->relative_error);
    assert_near(spn_compute_moments(&marginal).mean, expected->y / expected->mass, tolerance);
    assert_near(spn_compute_moments(&marginal).log10_mean, expected->log_y / expected->mass,
                tolerance);
    if (!spn_condition_is_value(&posterior->evidence[VARIABLE_Y])) {
        spn_condition_t lower_tail[VARIABLE_COUNT];
        memcpy(lower_tail, posterior->evidence, sizeof lower_tail);
        lower_tail[VARIABLE_Y].kind = SPN_CONDITION_RANGE;
        lower_tail[VARIABLE_Y].high = spn_compute_quantile(&marginal, 0.3);
        assert_near(compute_reference(model, lower_tail).mass / expected->mass, 0.3, tolerance);
        spn_probability_t result;
        spn_condition_t event[VARIABLE_COUNT] = {[VARIABLE_Y] = lower_tail[VARIABLE_Y]};
        assert_succeeds(spn_compute_probability(posterior, event, &result, &error), error);
        assert_near(exp(result.log_probability), 0.3, tolerance + 5 * result.standard_error);
    }
    spn_marginal_release(&marginal);
}

static void check_draws(const spn_posterior_t *posterior, const reference_integrals_t *expected)
{
    static double draws[VARIABLE_COUNT][DRAW_COUNT];
    error_info_t error;
    double *columns[] = {draws[VARIABLE_X], draws[VARIABLE_Y], draws[VARIABLE_K],
                         draws[VARIABLE_A]};
    assert_succeeds(spn_sample_posterior(posterior, 1, 0, DRAW_COUNT, columns, nullptr, &error),
                    error);
    for (size_t row = 0; row < DRAW_COUNT; row++) {
        for (size_t i = 0; i < VARIABLE_COUNT; i++)
            assert_true(spn_condition_contains(&posterior->model->variables[i],
                                               &posterior->evidence[i], draws[i][row]));
        draws[VARIABLE_A][row] = draws[VARIABLE_X][row] * log10(draws[VARIABLE_Y][row]);
    }
    double expected_sums[] = {
        [VARIABLE_X] = expected->x, [VARIABLE_Y] = expected->y, [VARIABLE_A] = expected->x_log_y};
    for (size_t i = 0; i < VARIABLE_COUNT; i++)
        if (i != VARIABLE_K)
            assert_near(gsl_stats_mean(draws[i], 1, DRAW_COUNT), expected_sums[i] / expected->mass,
                        1e-6 + 4.5 * gsl_stats_sd(draws[i], 1, DRAW_COUNT) / sqrt(DRAW_COUNT));
}

static void check_marginalization(const spn_posterior_t *posterior,
                                  const reference_integrals_t *expected)
{
    error_info_t error;
    spn_marginalization_t marginalization;
    spn_marginal_t marginal = {};
    assert_succeeds(
        spn_marginalization_create(&marginalization, posterior, &(size_t){VARIABLE_Y}, 1, &error),
        error);
    assert_succeeds(spn_compute_marginal(marginalization.posterior, marginalization.targets[0],
                                         &marginal, &error),
                    error);
    double tolerance =
        1e-5 + 5 * (marginal.relative_error + marginalization.posterior->relative_error);
    assert_near(marginalization.posterior->log_mass, log(expected->mass), tolerance);
    assert_near(spn_compute_moments(&marginal).mean, expected->y / expected->mass, tolerance);
    spn_marginal_release(&marginal);
    spn_marginalization_release(&marginalization);
}

static void check_batch(const spn_posterior_t *posterior, const double *values,
                        const reference_integrals_t *expected)
{
    spn_usage_t usages[VARIABLE_COUNT];
    const double *columns[VARIABLE_COUNT];
    for (size_t i = 0; i < VARIABLE_COUNT; i++) {
        usages[i] =
            posterior->evidence[i].kind == SPN_CONDITION_NONE ? SPN_USAGE_NONE : SPN_USAGE_SCORED;
        columns[i] = &values[i];
    }
    double results[3];
    spn_output_t outputs[] = {{VARIABLE_X, SPN_STATISTIC_MEAN, 0, &results[0]},
                              {VARIABLE_Y, SPN_STATISTIC_LOG10_MEAN, 0, &results[1]}};
    spn_batch_t batch = {.model = posterior->model,
                         .row_count = 1,
                         .usages = usages,
                         .values = columns,
                         .output_count = ARRAY_SIZE(outputs),
                         .outputs = outputs,
                         .log_densities = &results[2]};
    error_info_t error;
    assert_succeeds(spn_run_batch(&batch, nullptr, &error), error);
    assert_near(results[0], expected->x / expected->mass, 1e-6);
    assert_near(results[1], expected->log_y / expected->mass, 1e-6);
    assert_near(results[2], log(expected->mass * (usages[VARIABLE_Y] ? 2 / values[VARIABLE_Y] : 1)),
                1e-6);
}

static void test_queries_match_quadrature(void **)
{
    for (size_t seed = 0; seed < CASE_COUNT; seed++) {
        random_stream_t random = random_create_stream(7, seed);
        spn_model_t *model = create_random_model(&random);
        double values[VARIABLE_COUNT];
        spn_condition_t evidence[VARIABLE_COUNT];
        bool has_ranges = seed >= CASE_COUNT / 3;
        draw_evidence(&random, has_ranges, values, evidence);
        reference_integrals_t expected = compute_reference(model, evidence);
        spn_posterior_t posterior;
        error_info_t error;
        assert_succeeds(spn_condition_on_evidence(&posterior, model, evidence, &error), error);
        assert_near(posterior.log_mass, log(expected.mass), 1e-6 + 5 * posterior.relative_error);
        assert_true(posterior.relative_error < 3e-3);
        check_marginals(&posterior, &expected);
        check_draws(&posterior, &expected);
        check_marginalization(&posterior, &expected);
        if (!has_ranges)
            check_batch(&posterior, values, &expected);
        spn_posterior_release(&posterior);
        spn_model_destroy(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_queries_match_quadrature),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
