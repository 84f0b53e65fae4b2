/* Compares truncated MVNs with quadrature. In a one-factor model, x = loading f + noise e, the
 * coordinates are independent given f, so one integral over f gives any mass or mean, even far into
 * the tails. */
#include "spn/gaussian/truncated_mvn.h"
#include "spn/gaussian/truncated_normal.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_statistics_double.h>

static constexpr size_t CASE_COUNT = 60;
static constexpr size_t GRID_SIZE = 4000;
static constexpr size_t DRAW_COUNT = 1000;

typedef struct {
    spn_mvn_parameters_t parameters;
    double loadings[SPN_MVN_MAX_DIMENSIONS], noise_sds[SPN_MVN_MAX_DIMENSIONS];
} factor_model_t;

/* Returns the log of the integrand at `f`, which is concave, and the conditional mean of coordinate
 * 0. */
static spn_truncated_moments_t condition_on_factor(const factor_model_t *problem, double f)
{
    spn_truncated_moments_t result = {.log_mass = -0.5 * f * f - SPN_LOG_SQRT_2PI};
    for (size_t i = problem->parameters.dimension_count; i-- > 0;) {
        double mean = problem->loadings[i] * f;
        spn_truncated_moments_t coordinate =
            spn_truncate_normal((problem->parameters.low[i] - mean) / problem->noise_sds[i],
                                (problem->parameters.high[i] - mean) / problem->noise_sds[i]);
        result.log_mass += coordinate.log_mass;
        result.mean = mean + problem->noise_sds[i] * coordinate.mean;
    }
    return result;
}

/* Bisects between `inside` and `outside` for the point at which the log integrand equals
 * `level`. */
static double find_level_crossing(const factor_model_t *problem, double inside, double outside,
                                  double level)
{
    for (size_t i = 0; i < 60; i++) {
        double midpoint = (inside + outside) / 2;
        *(condition_on_factor(problem, midpoint).log_mass > level ? &inside : &outside) = midpoint;
    }
    return outside;
}

static spn_truncated_moments_t integrate_over_factor(const factor_model_t *problem)
{
    double low = -100;
    double high = 100;
    for (size_t i = 0; i < 100; i++) {
        double third = (high - low) / 3;
        if (condition_on_factor(problem, low + third).log_mass <
            condition_on_factor(problem, high - third).log_mass)
            low += third;
        else
            high -= third;
    }
    double max_log_mass = condition_on_factor(problem, low).log_mass;
    high = find_level_crossing(problem, low, 100, max_log_mass - 20);
    low = find_level_crossing(problem, low, -100, max_log_mass - 20);
    double mass = 0;
    double first_moment = 0;
    for (size_t i = 0; i < GRID_SIZE; i++) {
        spn_truncated_moments_t point =
            condition_on_factor(problem, low + ((double)i + 0.5) * (high - low) / GRID_SIZE);
        mass += exp(point.log_mass - max_log_mass);
        first_moment += exp(point.log_mass - max_log_mass) * point.mean;
    }
    return (spn_truncated_moments_t){.log_mass =
                                         max_log_mass + log(mass * (high - low) / GRID_SIZE),
                                     .mean = first_moment / mass};
}

/* Every third case has two collinear coordinates with overlapping intervals. The others have
 * intervals that conflict with correlations of up to 0.9999. */
static void draw_problem(factor_model_t *problem, size_t case_index, random_stream_t *random)
{
    spn_mvn_parameters_t *parameters = &problem->parameters;
    bool is_collinear = case_index % 3 == 0;
    double factor = 4 * random_draw_normal(random);
    parameters->dimension_count = 2 + random_draw_index(random, case_index % 4 ? 3 : 12);
    for (size_t i = 0; i < parameters->dimension_count; i++) {
        problem->noise_sds[i] =
            is_collinear && i < 2 ? 1e-5 : pow(10, -2 * random_draw_uniform(random));
        problem->loadings[i] = random_draw_index(random, 4) ? 1 : -1;
        double location =
            problem->loadings[i] * factor + (is_collinear ? 0 : random_draw_normal(random));
        size_t unbounded_side = random_draw_index(random, 4);
        parameters->low[i] =
            unbounded_side == 0 ? -INFINITY : location - pow(random_draw_uniform(random), 2);
        parameters->high[i] =
            unbounded_side == 1 ? INFINITY : location + pow(random_draw_uniform(random), 2);
        for (size_t j = 0; j <= i; j++)
            parameters->covariance[i][j] = parameters->covariance[j][i] =
                problem->loadings[i] * problem->loadings[j] +
                (i == j) * pow(problem->noise_sds[i], 2);
    }
}

static void test_mass_and_draws_match_quadrature_in_tails(void **)
{
    static factor_model_t problem;
    size_t tail_case_count = 0;
    for (size_t case_index = 0; case_index < CASE_COUNT; case_index++) {
        random_stream_t random = random_create_stream(3, case_index);
        draw_problem(&problem, case_index, &random);
        spn_truncated_moments_t expected = integrate_over_factor(&problem);
        tail_case_count += expected.log_mass < -50;
        spn_truncated_mvn_t mvn;
        double relative_error = 0;
        spn_mvn_init(&mvn, &problem.parameters);
        double log_mass = spn_mvn_estimate_log_mass(&mvn, 4096, &random, &relative_error);
        assert_near(log_mass, expected.log_mass, 2e-3 + 5 * relative_error);
        assert_true(relative_error < 0.02);
        assert_true(mvn.log_weight_bound > expected.log_mass - 2e-3);

        double first_coordinates[DRAW_COUNT];
        for (size_t draw = 0; draw < DRAW_COUNT; draw++) {
            double values[SPN_MVN_MAX_DIMENSIONS];
            spn_mvn_draw_sample(&mvn, &random, values);
            first_coordinates[draw] = values[0];
        }
        assert_near(gsl_stats_mean(first_coordinates, 1, DRAW_COUNT), expected.mean,
                    1e-6 + 4.5 * gsl_stats_sd(first_coordinates, 1, DRAW_COUNT) / sqrt(DRAW_COUNT));
    }
    assert_true(tail_case_count >= CASE_COUNT / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mass_and_draws_match_quadrature_in_tails),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
