/* The reference values are from CAMB 2.0.5, with massless neutrinos. */
#include "tests/unit/field/fixtures.h"

#include "field/cosmology/linear_power_table.h"

#include <gsl/gsl_sf_hyperg.h>

static void test_distances_and_growth_match_camb(void **)
{
    static const double CAMB[][4] = {/* z, distance, D, f */
                                     {0, 0, 1, 0.519502},
                                     {0.1, 292.7625, 0.949054, 0.577805},
                                     {0.4, 1083.8868, 0.811415, 0.718737},
                                     {1, 2302.9304, 0.609466, 0.872574},
                                     {3, 4417.7217, 0.317348, 0.980579}};
    for (size_t i = 0; i < ARRAY_SIZE(CAMB); i++) {
        double distance = cosmology_compute_distance(&TEST_COSMOLOGY, CAMB[i][0]);
        growth_t growth = cosmology_compute_growth(&TEST_COSMOLOGY, CAMB[i][0]);
        assert_near(distance, CAMB[i][1], 3e-4 * distance);
        assert_near(cosmology_compute_redshift(&TEST_COSMOLOGY, distance), CAMB[i][0], 1e-9);
        assert_near(growth.factor / CAMB[i][2], 1, 2e-3);
        assert_near(growth.rate / CAMB[i][3], 1, 2e-3);
    }
}

static void test_einstein_de_sitter_matches_closed_forms(void **)
{
    cosmology_t cosmology = TEST_COSMOLOGY;
    cosmology.omega_m = 1;
    growth_t growth = cosmology_compute_growth(&cosmology, 3);
    assert_near(cosmology_compute_distance(&cosmology, 3), SPEED_OF_LIGHT / 100, 1e-6);
    assert_near(growth.factor, 0.25, 1e-12);
    assert_near(growth.rate, 1, 1e-12);
    assert_near(growth.second_order_rate, 2, 1e-12);
    assert_near(growth.second_order_ratio, -3.0 / 7, 1e-9);
    assert_near(growth.conformal_hubble, 200, 1e-9);
}

static const double TEST_OMEGA_M[] = {0.05, 0.307, 0.9};
static const double TEST_REDSHIFTS[] = {-0.2, 0, 0.01, 0.4, 0.4, 3, 200, 1000};

/* Returns 2F1(a, b; c; −x), by Pfaff's transformation, which keeps GSL's argument in [0, 1). */
static double evaluate_hypergeometric(double a, double b, double c, double x)
{
    return pow(1 + x, -a) * gsl_sf_hyperg_2F1(a, c - b, c, x / (1 + x));
}

/* D ∝ a 2F1(1/3, 1; 11/6; −x), where x = a³ Ω_Λ / Ω_m. */
static void test_linear_growth_matches_hypergeometric_form(void **)
{
    for (size_t i = 0; i < ARRAY_SIZE(TEST_OMEGA_M); i++) {
        cosmology_t cosmology = {.omega_m = TEST_OMEGA_M[i]};
        double x_today = 1 / cosmology.omega_m - 1;
        double g_today = evaluate_hypergeometric(1.0 / 3, 1, 11.0 / 6, x_today);
        growth_t table[ARRAY_SIZE(TEST_REDSHIFTS)];
        cosmology_tabulate_growth(&cosmology, TEST_REDSHIFTS, ARRAY_SIZE(table), table);
        for (size_t j = 0; j < ARRAY_SIZE(TEST_REDSHIFTS); j++) {
            double a = 1 / (1 + TEST_REDSHIFTS[j]), x = x_today * a * a * a;
            double g = evaluate_hypergeometric(1.0 / 3, 1, 11.0 / 6, x);
            double rate = 1 - 6.0 / 11 * x * evaluate_hypergeometric(4.0 / 3, 2, 17.0 / 6, x) / g;
            growth_t growth = cosmology_compute_growth(&cosmology, TEST_REDSHIFTS[j]);
            assert_near(growth.factor / (a * g / g_today), 1, 1e-9);
            assert_near(growth.rate / rate, 1, 1e-9);
            assert_near(table[j].factor / growth.factor, 1, 1e-9);
            assert_near(table[j].rate / rate, 1, 1e-9);
        }
    }
}

/* Integrates the growth equations in canonical form, with the momenta p = a³ E dD/da and
 * dp/da = (3/2) Ω_m D / (a² E), by `step_count` leapfrog steps. Sets `ratio` to D2 / D² and `rate`
 * to dln D2 / dln a. */
static void integrate_by_leapfrog(const cosmology_t *cosmology, double final_a, int step_count,
                                  double *ratio, double *rate)
{
    double a = 1e-4 * final_a, step = log(final_a / a) / step_count, log_a = log(a);
    double mass = a * a * cosmology_compute_expansion_rate(cosmology, 1 / a - 1);
    double first = a, second = -3.0 / 7 * a * a;
    double first_momentum = mass * first, second_momentum = 2 * mass * second;
    for (int node = 0; node <= 2 * step_count; node++) {
        a = exp(log_a + node * step / 2);
        mass = a * a * cosmology_compute_expansion_rate(cosmology, 1 / a - 1);
        if (node % 2) {
            first += step * first_momentum / mass;
            second += step * second_momentum / mass;
        } else {
            double weight = node == 0 || node == 2 * step_count ? 0.5 : 1;
            double kick = weight * step * 1.5 * cosmology->omega_m * a / mass;
            first_momentum += kick * first;
            second_momentum += kick * (second - first * first);
        }
    }
    *ratio = second / (first * first);
    *rate = second_momentum / (mass * second);
}

static void test_second_order_growth_matches_leapfrog_integration(void **)
{
    for (size_t i = 0; i < ARRAY_SIZE(TEST_OMEGA_M); i++) {
        cosmology_t cosmology = {.omega_m = TEST_OMEGA_M[i]};
        for (size_t j = 0; j < ARRAY_SIZE(TEST_REDSHIFTS); j++) {
            double a = 1 / (1 + TEST_REDSHIFTS[j]), ratios[2], rates[2];
            for (int level = 0; level < 2; level++)
                integrate_by_leapfrog(&cosmology, a, 4000 << level, &ratios[level], &rates[level]);
            growth_t growth = cosmology_compute_growth(&cosmology, TEST_REDSHIFTS[j]);
            /* Richardson extrapolation removes the leading error of the leapfrog. */
            assert_near(growth.second_order_ratio / ((4 * ratios[1] - ratios[0]) / 3), 1, 1e-9);
            assert_near(growth.second_order_rate / ((4 * rates[1] - rates[0]) / 3), 1, 1e-9);
        }
    }
}

static void test_out_of_range_parameter_sets_error_field(void **)
{
    error_info_t error;
    cosmology_t cosmology = TEST_COSMOLOGY;
    assert_succeeds(cosmology_validate(&cosmology, &error), error);
    cosmology.h = 67.77;
    assert_fails_with(cosmology_validate(&cosmology, &error), error, "H0 over 100");
    assert_string_equal(error.field, "cosmology.h");
    cosmology.omega_m = NAN;
    assert_fails_with(cosmology_validate(&cosmology, &error), error, "omega_m");
}

static void test_fit_is_within_five_percent_of_camb(void **)
{
    static const double CAMB[][2] = {{0.003, 10858.9}, {0.01, 23470.4}, {0.03, 20732.4},
                                     {0.07, 10078.6},  {0.1, 5694.02},  {0.2, 2027.96},
                                     {0.5, 323.501},   {1, 69.3527},    {2, 13.3811}};
    linear_power_t spectrum;
    linear_power_init_from_fit(&spectrum, &TEST_COSMOLOGY);
    for (size_t i = 0; i < ARRAY_SIZE(CAMB); i++)
        assert_near(linear_power_evaluate(&spectrum, CAMB[i][0]) / CAMB[i][1], 1, 0.05);
    assert_near(linear_power_compute_sigma(&spectrum, 8), 0.8288, 1e-9);
    assert_true(linear_power_evaluate(&spectrum, 0) == 0);
}

typedef void (*distortion_fn)(double row[2]); /* k and P */

/* Tabulates the spectrum of `source` in decreasing k, applies `distort` to each row, and reads the
 * table into `spectrum`. */
static bool read_distorted_table(linear_power_t *spectrum, const cosmology_t *source,
                                 distortion_fn distort, error_info_t *error)
{
    constexpr size_t ROW_COUNT = 120;
    linear_power_init_from_fit(spectrum, source);
    table_t *table = make_table("kP", ROW_COUNT);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        double values[2] = {10 * exp(-0.08 * (double)row)};
        values[1] = linear_power_evaluate(spectrum, values[0]);
        distort(values);
        set_row(table, row, values, 2);
    }
    bool ok = linear_power_init_from_table(spectrum, &TEST_COSMOLOGY, table, false, error);
    table_destroy(table);
    return ok;
}

static void scale_to_higher_redshift(double row[2])
{
    row[1] *= 0.37;
    if (row[0] < 8e-4)
        row[0] = row[1] = 0;
}

static void convert_to_mpc_units(double row[2])
{
    row[0] *= TEST_COSMOLOGY.h;
    row[1] /= pow(TEST_COSMOLOGY.h, 3);
}

static void add_nonlinear_power(double row[2])
{
    row[1] *= 1 + 5 * pow(row[0], 1.6);
}

static void make_dimensionless(double row[2])
{
    row[1] *= pow(row[0], 3);
}

static void convert_to_logarithms(double row[2])
{
    row[0] = log10(row[0]);
    row[1] = log10(row[1]);
}

static void test_table_keeps_shape_and_is_normalized_to_sigma8(void **)
{
    error_info_t error;
    cosmology_t other_cosmology = TEST_COSMOLOGY;
    other_cosmology.omega_m = 0.27;
    linear_power_t actual, expected;
    linear_power_init_from_fit(&expected, &other_cosmology);
    assert_succeeds(
        read_distorted_table(&actual, &other_cosmology, scale_to_higher_redshift, &error), error);
    for (int i = 0; i < 30; i++) {
        double k = 0.002 * pow(1.3, i);
        assert_near(linear_power_evaluate(&actual, k) / linear_power_evaluate(&expected, k), 1,
                    0.004);
    }
}

static void test_invalid_table_is_rejected_with_cause(void **)
{
    error_info_t error;
    linear_power_t spectrum;
    assert_fails_with(
        read_distorted_table(&spectrum, &TEST_COSMOLOGY, convert_to_mpc_units, &error), error,
        "1/Mpc");
    assert_fails_with(read_distorted_table(&spectrum, &TEST_COSMOLOGY, add_nonlinear_power, &error),
                      error, "non-linear");
    assert_fails_with(read_distorted_table(&spectrum, &TEST_COSMOLOGY, make_dimensionless, &error),
                      error, "k^3");
    assert_fails_with(
        read_distorted_table(&spectrum, &TEST_COSMOLOGY, convert_to_logarithms, &error), error,
        "logarithms");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_distances_and_growth_match_camb),
        cmocka_unit_test(test_einstein_de_sitter_matches_closed_forms),
        cmocka_unit_test(test_linear_growth_matches_hypergeometric_form),
        cmocka_unit_test(test_second_order_growth_matches_leapfrog_integration),
        cmocka_unit_test(test_out_of_range_parameter_sets_error_field),
        cmocka_unit_test(test_fit_is_within_five_percent_of_camb),
        cmocka_unit_test(test_table_keeps_shape_and_is_normalized_to_sigma8),
        cmocka_unit_test(test_invalid_table_is_rejected_with_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
