#include "field/backend/cpu.h"
#include "sampler/diagnostics.h"
#include "sampler/sampler.h"
#include "tests/unit/sampler/gamma_target.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_sf_psi.h>

constexpr size_t DRAW_COUNT = 20000;

/* Warms up from far in the tail, then fills `draws` with DRAW_COUNT values of x. Returns the number
 * of divergences. */
static size_t run_sampler(mcmc_settings_t settings, mcmc_target_t target, double *draws)
{
    error_info_t error;
    backend_t backend = backend_make_cpu(nullptr);
    mcmc_sampler_t sampler;
    assert_succeeds(mcmc_sampler_init(&sampler, &settings, &target, &backend, &error), error);
    backend_upload(&backend, (float[]){9, 9}, sampler.hmc.current.position);
    size_t divergence_count = 0;
    for (size_t index = 0, draw_count = 0; draw_count < DRAW_COUNT; index++) {
        mcmc_iteration_t iteration;
        assert_succeeds(mcmc_sampler_run_iteration(&sampler, random_create_stream(1, index),
                                                   &iteration, &error),
                        error);
        divergence_count += iteration.transition.is_divergent;
        const float *position = sampler.hmc.current.position.data;
        mcmc_probes_t probes = {(double[]){position[0], position[1]}, GAMMA_DIMENSION};
        if (iteration.is_warmup)
            mcmc_sampler_adapt(&sampler, &probes, 1, 0.25);
        else
            draws[draw_count++] = position[0];
    }
    mcmc_sampler_release(&sampler);
    return divergence_count;
}

/* ln of a Gamma(2) variable has the mean ψ(2) and the variance ψ′(2). */
static void assert_log_gamma_moments(const double *draws)
{
    error_info_t error;
    mcmc_diagnostics_t diagnostics;
    assert_succeeds(
        mcmc_compute_diagnostics(&(mcmc_draws_t){draws, 1, DRAW_COUNT}, &diagnostics, &error),
        error);
    assert_true(diagnostics.rhat < 1.01 && diagnostics.ess > DRAW_COUNT / 10.0);
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < DRAW_COUNT; i++) {
        mean += draws[i] / DRAW_COUNT;
        variance += pow(draws[i] - gsl_sf_psi(2), 2) / DRAW_COUNT;
    }
    assert_near(mean, gsl_sf_psi(2), 4 * sqrt(variance / diagnostics.ess));
    assert_near(variance / gsl_sf_psi_1(2), 1, 0.06);
}

static void test_adapted_chain_has_exact_moments(void ** /*state*/)
{
    static double draws[DRAW_COUNT];
    run_sampler((mcmc_settings_t){.integrator = "leapfrog", .split = MCMC_SPLIT_OFF},
                make_gamma_target(nullptr), draws);
    assert_log_gamma_moments(draws);
    run_sampler((mcmc_settings_t){.integrator = "omelyan", .split = MCMC_SPLIT_ON},
                make_gamma_target(nullptr), draws);
    assert_log_gamma_moments(draws);
}

static void test_nan_energy_is_rejected(void ** /*state*/)
{
    static double draws[DRAW_COUNT];
    float max_magnitude = 12; /* reached only by unstable steps from the steep initial point */
    mcmc_settings_t settings = {.integrator = "three-stage", .split = MCMC_SPLIT_OFF};
    assert_true(run_sampler(settings, make_gamma_target(&max_magnitude), draws) > 0);
    assert_log_gamma_moments(draws);
}

static double evaluate_and_update_gamma(void *context, const mcmc_evaluation_t *evaluation)
{
    float position[GAMMA_DIMENSION] = {evaluation->position[0], evaluation->position[1]};
    float gradient[GAMMA_DIMENSION];
    double potential =
        compute_gamma_gradient(context, (backend_vector_t){position, GAMMA_DIMENSION},
                               (backend_vector_t){gradient, GAMMA_DIMENSION}, true);
    mcmc_apply_update(evaluation->update, 0, GAMMA_DIMENSION, gradient);
    return potential;
}

static void test_fused_update_gives_identical_draws(void ** /*state*/)
{
    static double expected[DRAW_COUNT];
    static double actual[DRAW_COUNT];
    mcmc_settings_t settings = {.integrator = "omelyan", .split = MCMC_SPLIT_ON};
    run_sampler(settings, make_gamma_target(nullptr), expected);
    run_sampler(settings,
                (mcmc_target_t){GAMMA_DIMENSION, .evaluate_and_update = evaluate_and_update_gamma},
                actual);
    assert_memory_equal(actual, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_adapted_chain_has_exact_moments),
        cmocka_unit_test(test_nan_energy_is_rejected),
        cmocka_unit_test(test_fused_update_gives_identical_draws),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
