#include "sampler/integrator.h"
#include "tests/unit/testing.h"

/* Returns the position after a time of 2 in U = exp(x) − 2x, using only the coefficients. */
static double integrate_in_double(const mcmc_integrator_t *integrator, size_t step_count)
{
    double step_size = 2 / (double)step_count;
    double position = 0.3;
    double momentum = 1.5;
    for (size_t i = 0; i < step_count * (integrator->stage_count + 1); i++) {
        size_t stage = i % (integrator->stage_count + 1);
        momentum -= step_size * integrator->kicks[stage] * (exp(position) - 2);
        if (stage < integrator->stage_count)
            position += step_size * integrator->drifts[stage] * momentum;
    }
    return position;
}

/* Needs double precision: for i > 1 the error falls below float rounding before it is asymptotic.
 */
static void test_recursion_gives_sixth_order_for_larger_i(void ** /*state*/)
{
    for (size_t repeat_count = 2; repeat_count <= 4; repeat_count++) {
        error_info_t error;
        mcmc_integrator_t integrator;
        assert_succeeds(mcmc_build_integrator(&integrator, "sixth-order", repeat_count, &error),
                        error);
        double results[3];
        for (size_t level = 0; level < ARRAY_SIZE(results); level++)
            results[level] = integrate_in_double(&integrator, (size_t)10 << level);
        assert_near(log2((results[0] - results[1]) / (results[1] - results[2])), 6, 0.3);
    }
}

static void test_recursive_step_is_one_forward_leapfrog(void ** /*state*/)
{
    error_info_t error;
    mcmc_integrator_t integrator;
    assert_succeeds(mcmc_build_integrator(&integrator, "fourth-order", 3, &error), error);
    assert_int_equal(integrator.stage_count, 7);
    assert_near(integrator.step_scale * integrator.drifts[0], 1, 1e-14);
    assert_near(integrator.step_scale * integrator.drifts[3], -cbrt(6), 1e-14);
}

static void test_invalid_arguments_name_their_field(void ** /*state*/)
{
    error_info_t error;
    mcmc_integrator_t integrator;
    assert_fails_with(mcmc_build_integrator(&integrator, "omelian", 0, &error), error,
                      "\"omelyan\"");
    assert_string_equal(error.field, "integrator");
    assert_fails_with(mcmc_build_integrator(&integrator, "sixth-order", 0, &error), error,
                      "must be from 1 to 16");
    assert_string_equal(error.field, "i");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_recursion_gives_sixth_order_for_larger_i),
        cmocka_unit_test(test_recursive_step_is_one_forward_leapfrog),
        cmocka_unit_test(test_invalid_arguments_name_their_field),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
