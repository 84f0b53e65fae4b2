/* Evaluates a standard bivariate Gaussian on its own draws, where every score has a closed form.
 * Tolerances are about four standard errors. */
#include "compute/random.h"
#include "spn/query/metrics/evaluation.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_cdf.h>

static constexpr double CORRELATION = 0.8;
static constexpr size_t ROW_COUNT = 40000;

static spn_model_t *create_gaussian_model(void)
{
    error_info_t error;
    spn_model_t *model = spn_model_create(2, &error);
    assert_succeeds(model, error);
    model->variables[0].name = "x";
    model->variables[1].name = "y";
    uint32_t leaf = spn_circuit_add_gaussian(&model->circuit, (const uint32_t[]){0, 1}, 2);
    double *covariance = spn_get_parameters(&model->circuit, &model->circuit.nodes[leaf]) + 2;
    covariance[1] = covariance[2] = CORRELATION;
    assert_succeeds(spn_model_finalize(model, &error), error);
    return model;
}

static table_t *draw_table(uint64_t seed, double y_offset)
{
    error_info_t error;
    table_t *table = table_create(&error);
    assert_succeeds(table && table_add_column(table, &(column_t){.name = "x"}, &error) &&
                        table_add_column(table, &(column_t){.name = "y"}, &error) &&
                        table_resize_rows(table, ROW_COUNT, &error),
                    error);
    random_stream_t random = random_create_stream(seed, 0);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        double x = table->columns[0].reals[row] = random_draw_normal(&random);
        table->columns[1].reals[row] =
            y_offset + CORRELATION * x +
            sqrt(1 - CORRELATION * CORRELATION) * random_draw_normal(&random);
    }
    return table;
}

/* Evaluates y given x, with volumes of 100 for `inputs` and 50 for `truth`. */
static spn_target_evaluation_t evaluate_y(const table_t *inputs, const table_t *truth,
                                          arena_t *arena)
{
    spn_model_t *model = create_gaussian_model();
    spn_evaluation_config_t config = {
        .model = model,
        .input_table = inputs,
        .input_bindings = (const spn_column_binding_t[]){spn_bind_column(SPN_USAGE_GIVEN, 0), {}},
        .truth_table = truth,
        .truth_bindings = (const spn_column_binding_t[]){{}, spn_bind_column(SPN_USAGE_GIVEN, 1)},
        .targets = &(size_t){1},
        .target_count = 1,
        .bin_count = 20,
        .input_volume = 100,
        .truth_volume = 50,
    };
    spn_evaluation_t evaluation;
    error_info_t error;
    assert_succeeds(spn_evaluate_model(&config, &evaluation, arena, nullptr, &error), error);
    spn_model_destroy(model);
    return evaluation.targets[0];
}

static void test_paired_scores_match_gaussian_formulas(void **)
{
    arena_t arena = {};
    table_t *table = draw_table(1, 0);
    spn_target_evaluation_t result = evaluate_y(table, table, &arena);
    double residual_variance = 1 - CORRELATION * CORRELATION;
    assert_near(result.metrics.mse, residual_variance, 0.01);
    assert_near(result.metrics.r2, CORRELATION * CORRELATION, 0.012);
    assert_near(result.metrics.pearson_r, CORRELATION, 0.008);
    assert_near(result.metrics.bias, 0, 0.012);
    assert_near(result.coverage_68, 0.68, 0.01);
    assert_near(result.coverage_95, 0.95, 0.005);
    assert_near(result.accuracy, 0.5 + asin(CORRELATION) / M_PI, 0.008); /* Sheppard's formula */
    assert_near(result.log_likelihood.mean, -0.5 * log(2 * M_PI * M_E * residual_variance), 0.015);
    assert_int_equal(result.log_likelihood.impossible_count, 0);
    assert_near(result.ks_distance, 0, 0.014);
    table_destroy(table);
    arena_release(&arena);
}

static double integrate_number_density(const spn_histogram_t *histogram,
                                       const spn_grid_axis_t *axis)
{
    double total = 0;
    for (size_t bin = 0; bin < histogram->bin_count; bin++)
        total += histogram->number_densities[bin] * (axis->edges[bin + 1] - axis->edges[bin]);
    return total;
}

/* Unit Gaussians whose means differ by d have the distance 2 Phi(d / 2) - 1. */
static void test_unpaired_distributions_match_gaussian_formulas(void **)
{
    arena_t arena = {};
    table_t *inputs = draw_table(2, 0);
    table_t *truth = draw_table(3, 1);
    spn_target_evaluation_t result = evaluate_y(inputs, truth, &arena);
    assert_near(result.ks_distance, 2 * gsl_cdf_ugaussian_P(0.5) - 1, 0.014);
    assert_near(integrate_number_density(&result.true_histogram, &result.axis), ROW_COUNT / 50.0,
                1e-9);
    assert_near(integrate_number_density(&result.mock_histogram, &result.axis), ROW_COUNT / 100.0,
                1e-9);
    table_destroy(inputs);
    table_destroy(truth);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_paired_scores_match_gaussian_formulas),
        cmocka_unit_test(test_unpaired_distributions_match_gaussian_formulas),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
