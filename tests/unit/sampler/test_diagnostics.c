#include "compute/random.h"
#include "sampler/diagnostics.h"
#include "tests/unit/testing.h"

constexpr size_t DRAW_COUNT = 20000;
constexpr double AR_COEFFICIENT = 0.6;

/* Fills two chains with a first-order autoregressive process. */
static mcmc_draws_t draw_autoregression(double values[2 * DRAW_COUNT])
{
    random_stream_t random = random_create_stream(3, 0);
    values[0] = 0;
    for (size_t i = 1; i < 2 * DRAW_COUNT; i++)
        values[i] = AR_COEFFICIENT * values[i - 1] + random_draw_normal(&random);
    return (mcmc_draws_t){values, 2, DRAW_COUNT};
}

static void test_autoregression_has_analytic_correlations(void ** /*state*/)
{
    static double values[2 * DRAW_COUNT];
    mcmc_draws_t draws = draw_autoregression(values);
    error_info_t error;
    mcmc_diagnostics_t diagnostics;
    double correlations[3];
    assert_succeeds(mcmc_compute_diagnostics(&draws, &diagnostics, &error), error);
    assert_succeeds(mcmc_compute_autocorrelation(&draws, 3, correlations, &error), error);
    assert_near(diagnostics.correlation_length, (1 + AR_COEFFICIENT) / (1 - AR_COEFFICIENT), 0.3);
    assert_near(correlations[2], AR_COEFFICIENT * AR_COEFFICIENT, 0.02);
}

static void test_constant_chain_has_zero_ess(void ** /*state*/)
{
    static double values[2 * DRAW_COUNT];
    mcmc_draws_t draws = draw_autoregression(values);
    memset(values + DRAW_COUNT, 0, DRAW_COUNT * sizeof *values);
    error_info_t error;
    mcmc_diagnostics_t diagnostics;
    assert_succeeds(mcmc_compute_diagnostics(&draws, &diagnostics, &error), error);
    assert_true(isinf(diagnostics.rhat) && diagnostics.ess == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_autoregression_has_analytic_correlations),
        cmocka_unit_test(test_constant_chain_has_zero_ess),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
