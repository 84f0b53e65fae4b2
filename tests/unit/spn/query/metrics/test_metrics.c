/* Compares the metrics with values computed in closed form. */
#include "spn/query/metrics/metrics.h"
#include "tests/unit/testing.h"

/* For predicted = 2 * truth + 1 and truth = 1..4: the residuals are 2..5, and var(truth) = 5/4. */
static void test_prediction_metrics_of_linear_map(void **)
{
    const double truth[] = {1, 2, NAN, 3, 4, 7};
    const double predicted[] = {3, 5, 1, 7, 9, INFINITY};
    spn_prediction_metrics_t metrics =
        spn_compute_prediction_metrics(truth, predicted, ARRAY_SIZE(truth));
    assert_int_equal(metrics.row_count, 4);
    assert_near(metrics.mse, 13.5, 1e-14);
    assert_near(metrics.r2, 1 - 13.5 / 1.25, 1e-14);
    assert_near(metrics.pearson_r, 1, 1e-15);
    assert_near(metrics.bias, 3.5, 1e-15);
    assert_near(metrics.accuracy, 0, 0);
}

/* With one false negative in four rows, the phi coefficient is 1/sqrt(3). */
static void test_binary_metrics_match_contingency_table(void **)
{
    spn_prediction_metrics_t metrics = spn_compute_prediction_metrics(
        (const double[]){0, 0, 1, 1}, (const double[]){0, 0, 0, 1}, 4);
    assert_near(metrics.accuracy, 0.75, 0);
    assert_near(metrics.mse, 0.25, 0);
    assert_near(metrics.r2, 0, 1e-15);
    assert_near(metrics.pearson_r, 1 / sqrt(3), 1e-15);
}

static void test_metrics_without_finite_rows_are_nan(void **)
{
    spn_prediction_metrics_t metrics =
        spn_compute_prediction_metrics(&(double){NAN}, &(double){1}, 1);
    assert_true(isnan(metrics.mse) && isnan(metrics.r2) && isnan(metrics.bias));
}

static void test_coverage_includes_interval_endpoints(void **)
{
    const double truth[] = {0, 1, 2, 3, NAN, 1};
    const double low[] = {0, 0, 0, 0, 0, NAN};
    const double high[] = {2, 2, 2, 2, 2, NAN};
    assert_near(spn_compute_coverage(truth, low, high, ARRAY_SIZE(truth)), 0.75, 0);
}

static void test_summary_skips_nonfinite_values(void **)
{
    const double values[] = {-2, 0, 0.5, 7.5, NAN, -INFINITY};
    spn_sample_summary_t summary = spn_summarize_sample(values, ARRAY_SIZE(values));
    assert_int_equal(summary.finite_count, 4);
    assert_near(summary.mean, 1.5, 0);
    assert_near(summary.zero_fraction, 0.25, 0);
    assert_true(summary.min == -2 && summary.min_positive == 0.5 && summary.max == 7.5);
}

static void test_histogram_includes_last_edge(void **)
{
    const double values[] = {-1, 0, 0.5, 1, 3, 3.5, NAN};
    double counts[2] = {};
    spn_accumulate_histogram(values, ARRAY_SIZE(values), (const double[]){0, 1, 3}, 2, counts);
    assert_true(counts[0] == 2 && counts[1] == 2);
}

/* Two uniform grids of n points, offset by k points, have the distance k/n. */
static void test_ks_distance_of_shifted_grids(void **)
{
    constexpr size_t POINT_COUNT = 200;
    double first[POINT_COUNT];
    double second[POINT_COUNT];
    for (size_t i = 0; i < POINT_COUNT; i++) {
        first[i] = 100 - (double)i;
        second[i] = (double)i - 69;
    }
    double distance = 0;
    assert_true(spn_compute_ks_distance(first, POINT_COUNT, second, POINT_COUNT, &distance));
    assert_near(distance, 30.0 / POINT_COUNT, 1e-15);
    assert_true(spn_compute_ks_distance((const double[]){1, 1, 2, NAN}, 4, (const double[]){1, 2},
                                        2, &distance));
    assert_near(distance, 2.0 / 3 - 0.5, 1e-15);
    assert_true(spn_compute_ks_distance(first, POINT_COUNT, &(double){NAN}, 1, &distance));
    assert_true(isnan(distance));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_prediction_metrics_of_linear_map),
        cmocka_unit_test(test_binary_metrics_match_contingency_table),
        cmocka_unit_test(test_metrics_without_finite_rows_are_nan),
        cmocka_unit_test(test_coverage_includes_interval_endpoints),
        cmocka_unit_test(test_summary_skips_nonfinite_values),
        cmocka_unit_test(test_histogram_includes_last_edge),
        cmocka_unit_test(test_ks_distance_of_shifted_grids),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
