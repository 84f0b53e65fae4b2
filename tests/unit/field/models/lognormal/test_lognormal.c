#include "field/backend/cpu.h"
#include "field/chain/chain.h"
#include "field/models/lognormal/chain_state.h"
#include "field/models/lognormal/mass_fourier.h"
#include "field/models/lognormal/mass_local.h"
#include "tests/unit/field/models/lognormal/mock.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>

constexpr size_t CELLS_PER_SIDE = 8;
constexpr size_t CELL_COUNT = CELLS_PER_SIDE * CELLS_PER_SIDE * CELLS_PER_SIDE;
constexpr size_t MODE_COUNT = CELLS_PER_SIDE * CELLS_PER_SIDE * (CELLS_PER_SIDE / 2 + 1);

static void prepare_chain(chain_t *chain, const lognormal_mock_t *mock)
{
    error_info_t error;
    assert_succeeds(chain_prepare(chain, &LOGNORMAL_MODEL, &mock->input, nullptr, &error), error);
}

static const lognormal_posterior_t *get_posterior(const chain_t *chain)
{
    return &((const lognormal_problem_t *)chain->posterior)->posterior;
}

/* Returns U at the position of `target`, computed from its definition with GSL's distributions. */
static double compute_reference_potential(lognormal_target_t *target)
{
    const lognormal_posterior_t *posterior = target->posterior;
    const mesh_t *mesh = &posterior->mesh;
    mcmc_hmc_invalidate_gradient(target->hmc);
    mcmc_hmc_get_gradient(target->hmc);
    const float *field = target->proposed_field;
    double parameters[LOGNORMAL_PARAMETER_COUNT];
    lognormal_get_parameters(target, parameters);
    double bias = exp(parameters[LOGNORMAL_LOG_BIAS]);
    double potential = pow(log(bias), 2) / 2;

    mesh_complex_t modes[MODE_COUNT];
    mesh_transform_forward(target->mesh_context, mesh_wrap_field(field), mesh_wrap_modes(modes));
    assert_near(cabsf(modes[0]), 0, 1e-6);
    for (size_t i = 1; i < MODE_COUNT; i++)
        potential += mesh_get_mode_multiplicity(mesh, i % (CELLS_PER_SIDE / 2 + 1)) *
                     pow(cabsf(modes[i]), 2) * mesh_get_volume(mesh) / (2 * posterior->power[i]);
    for (size_t i = 0; i < CELL_COUNT; i++) {
        double mean = exp(parameters[LOGNORMAL_LOG_MEAN_COUNT]) * posterior->completeness[i] *
                      exp(bias * field[i] - bias * bias * posterior->variance / 2);
        unsigned count = (unsigned)posterior->counts[i];
        double beta = posterior->beta;
        if (mean > 0)
            potential -=
                log(isinf(beta) ? gsl_ran_poisson_pdf(count, mean)
                                : gsl_ran_negative_binomial_pdf(count, beta / (beta + mean), beta));
    }
    return potential;
}

/* Initialises `target` and `hmc` at the field `truth`, with the mass fitted there and the
 * parameters free. */
static void init_target(lognormal_target_t *target, mcmc_hmc_t *hmc,
                        const lognormal_problem_t *problem, const float *truth,
                        const lognormal_mass_t *mass, mesh_context_t *mesh_context)
{
    const lognormal_posterior_t *posterior = &problem->posterior;
    error_info_t error;
    assert_succeeds(lognormal_target_init(target, posterior, mass, mesh_context, &error), error);
    mcmc_target_t mcmc_target = lognormal_make_mcmc_target(target);
    assert_succeeds(mcmc_hmc_init(hmc, &mcmc_target, &mesh_context->backend, &error), error);
    target->hmc = hmc;
    for (size_t i = 0; i < CELL_COUNT; i++)
        target->field[i] = (float)problem->growth * truth[i];
    float fields[2][CELL_COUNT] = {};
    lognormal_curvature_t curvature = {fields[0], fields[1], .draw_count = 1};
    for (size_t x = 0; x < CELLS_PER_SIDE; x++)
        lognormal_accumulate_curvature(posterior,
                                       lognormal_get_rate(posterior, posterior->parameters), x,
                                       target->field + x * target->plane_cell_count, 1, &curvature);
    curvature.draw_count = 100;
    lognormal_update_mass(target, &curvature, true);
}

static void assert_directional_derivative(lognormal_target_t *target, size_t offset, size_t count)
{
    const float epsilon = 0.01F;
    float direction[2 * MODE_COUNT];
    random_stream_t random = random_create_stream(4, offset);
    random_fill_normal(&random, direction, count);
    mcmc_hmc_invalidate_gradient(target->hmc);
    double slope =
        cpu_compute_dot(mcmc_hmc_get_gradient(target->hmc).data + offset, direction, count);
    const float displacements[] = {1, -2, 1};
    double potentials[ARRAY_SIZE(displacements)];
    for (size_t step = 0; step < ARRAY_SIZE(displacements); step++) {
        for (size_t i = 0; i < count; i++)
            lognormal_get_position(target)[offset + i] +=
                displacements[step] * epsilon * direction[i];
        potentials[step] = compute_reference_potential(target);
    }
    assert_true(fabs(slope) > 0.02);
    assert_near((potentials[0] - potentials[1]) / (2 * epsilon) / slope, 1, 0.01);
}

static void assert_energy_matches_reference(lognormal_target_t *target)
{
    error_info_t error;
    mcmc_integrator_t integrator;
    mcmc_transition_t transition;
    assert_succeeds(mcmc_build_integrator(&integrator, "omelyan", 0, &error), error);
    double initial_potential = compute_reference_potential(target);
    mcmc_trajectory_t trajectory = {&integrator, target->mass->is_whitening, .step_size = 0.02,
                                    .step_count = 10};
    assert_succeeds(mcmc_hmc_run_transition(target->hmc, &trajectory, 1, &transition, &error),
                    error);
    assert_true(transition.is_accepted && fabs(transition.potential_change) > 0.2);
    lognormal_accept_proposal(target);
    assert_near(transition.energy_error, 0, 0.01);
    assert_near(compute_reference_potential(target) - initial_potential,
                transition.potential_change, 0.01);
}

static void test_gradients_match_finite_differences(void ** /*state*/)
{
    const lognormal_mass_t *masses[] = {&LOGNORMAL_PRIOR_MASS, &LOGNORMAL_FOURIER_MASS,
                                        &LOGNORMAL_LOCAL_MASS};
    for (size_t i = 0; i < 2 * ARRAY_SIZE(masses); i++) {
        lognormal_mock_t *mock = lognormal_mock_create(
            &(lognormal_mock_config_t){CELLS_PER_SIDE, 12, 3e-3, 1.3, i % 2 * 2.5, true, 1});
        mock->survey.samples[0].bias.value = NAN;
        mock->options.is_mean_density_sampled = true;
        chain_t chain;
        prepare_chain(&chain, mock);
        error_info_t error;
        mesh_context_t *mesh_context = mesh_context_create(&mock->survey.mesh, nullptr, &error);
        assert_succeeds(mesh_context, error);
        lognormal_target_t target;
        mcmc_hmc_t hmc;
        init_target(&target, &hmc, chain.posterior, mock->truth, masses[i / 2], mesh_context);
        for (size_t parameter = 0; parameter < LOGNORMAL_PARAMETER_COUNT; parameter++)
            assert_directional_derivative(&target, parameter, 1);
        assert_directional_derivative(&target, LOGNORMAL_MODE_OFFSET, 2 * MODE_COUNT);
        if (target.mass->has_cell_coordinates)
            assert_directional_derivative(&target, LOGNORMAL_MODE_OFFSET + 2 * MODE_COUNT,
                                          CELL_COUNT);
        assert_energy_matches_reference(&target);
        mcmc_hmc_release(&hmc);
        lognormal_target_release(&target);
        mesh_context_destroy(mesh_context);
        chain_release(&chain);
        lognormal_mock_destroy(mock);
    }
}

static chain_replica_t *run_replica(const chain_t *chain, size_t draw_count, float *mean, float *sd)
{
    error_info_t error;
    chain_replica_t *replica = chain_replica_create(chain, 1, 0, &error);
    assert_succeeds(replica && chain_advance_replicas(&replica, 1, &draw_count, INFINITY, &error),
                    error);
    assert_true(chain_compute_statistic(&replica->moments[0], CHAIN_STATISTIC_MEAN, mean));
    assert_true(chain_compute_statistic(&replica->moments[0], CHAIN_STATISTIC_SD, sd));
    return replica;
}

/* Computes the sd from the covariance (S⁻¹ + b²λ)⁻¹, and the mean (S⁻¹ + b²λ)⁻¹ b (N − λ), with λ
 * at s = 0. */
static void solve_wiener(const lognormal_posterior_t *posterior, double *mean, double *sd)
{
    const mesh_t *mesh = &posterior->mesh;
    error_info_t error;
    mesh_context_t *mesh_context = mesh_context_create(mesh, nullptr, &error);
    float precision[MODE_COUNT] = {};
    for (size_t i = 1; i < MODE_COUNT; i++)
        precision[i] = (float)mesh_get_cell_volume(mesh) / posterior->power[i];
    double penalty = 1e4 * precision[1]; /* enforces a zero k = 0 mode */
    lognormal_rate_t rate = lognormal_get_rate(posterior, posterior->parameters);
    gsl_matrix *matrix = gsl_matrix_alloc(CELL_COUNT, CELL_COUNT);
    double source[CELL_COUNT];
    for (size_t i = 0; i < CELL_COUNT; i++) {
        float row[CELL_COUNT] = {};
        row[i] = 1;
        mesh_filter_field(mesh_context, mesh_wrap_field(row), mesh_wrap_kernel(precision),
                          mesh_wrap_field(row));
        double expected = posterior->completeness[i] * exp((double)rate.log_mean);
        for (size_t j = 0; j < CELL_COUNT; j++)
            gsl_matrix_set(matrix, i, j,
                           row[j] + penalty / CELL_COUNT + (i == j) * pow(rate.bias, 2) * expected);
        source[i] = rate.bias * (posterior->counts[i] - expected);
    }
    gsl_linalg_cholesky_decomp1(matrix);
    gsl_linalg_cholesky_invert(matrix);
    for (size_t i = 0; i < CELL_COUNT; i++) {
        sd[i] = sqrt(gsl_matrix_get(matrix, i, i));
        mean[i] = cblas_ddot(CELL_COUNT, gsl_matrix_ptr(matrix, i, 0), 1, source, 1);
    }
    gsl_matrix_free(matrix);
    mesh_context_destroy(mesh_context);
}

/* With cells of 600 Mpc/h the field's variance is small and the counts are large, so the posterior
 * is Gaussian. */
static void test_every_mass_gives_wiener_posterior(void ** /*state*/)
{
    const char *masses[] = {"prior", "fourier", "local"};
    lognormal_mock_t *mock = lognormal_mock_create(
        &(lognormal_mock_config_t){CELLS_PER_SIDE, 600, 3e-4, 1.4, .is_masked = true, .seed = 2});
    double wiener_mean[CELL_COUNT];
    double wiener_sd[CELL_COUNT];
    for (size_t mass = 0; mass < ARRAY_SIZE(masses); mass++) {
        mock->input.sampler.mass = masses[mass];
        chain_t chain;
        prepare_chain(&chain, mock);
        if (mass == 0)
            solve_wiener(get_posterior(&chain), wiener_mean, wiener_sd);
        double growth = ((const lognormal_problem_t *)chain.posterior)->growth;
        float mean[CELL_COUNT];
        float sd[CELL_COUNT];
        /* With the prior mass, the Monte Carlo error of 5,000 draws reaches the tolerance. */
        chain_replica_destroy(run_replica(&chain, mass == 0 ? 20000 : 5000, mean, sd));
        double sd_ratio = 0;
        for (size_t i = 0; i < CELL_COUNT; i++) {
            assert_near(growth * mean[i], wiener_mean[i], 0.15 * wiener_sd[i]);
            assert_near(growth * sd[i], wiener_sd[i], 0.1 * wiener_sd[i]);
            sd_ratio += growth * sd[i] / wiener_sd[i] / CELL_COUNT;
        }
        assert_near(sd_ratio, 1, 0.005);
        chain_release(&chain);
    }
    lognormal_mock_destroy(mock);
}

constexpr size_t MOCK_CELLS_PER_SIDE = 24;
constexpr size_t MOCK_CELL_COUNT = MOCK_CELLS_PER_SIDE * MOCK_CELLS_PER_SIDE * MOCK_CELLS_PER_SIDE;

static void assert_burn_in_ended_in_equilibrium(const table_t *trace)
{
    const double *values = trace->columns[CHAIN_TRACE_LOG_POSTERIOR].reals;
    size_t warmup_count = chain_trace_count_warmup(trace);
    assert_near(values[chain_trace_sum_column(trace, CHAIN_TRACE_BURN_IN, 0)],
                gsl_stats_mean(values + warmup_count, 1, trace->row_count - warmup_count),
                4 * gsl_stats_sd(values + warmup_count, 1, trace->row_count - warmup_count));
}

static void test_posterior_errors_are_calibrated(void ** /*state*/)
{
    static float mean[MOCK_CELL_COUNT];
    static float sd[MOCK_CELL_COUNT];
    for (size_t i = 0; i < 4; i++) {
        lognormal_mock_t *mock = lognormal_mock_create(&(lognormal_mock_config_t){
            MOCK_CELLS_PER_SIDE, 6, i / 2 ? 1e-2 : 3.5e-4, 1.4, 0, i % 2, 10 + i});
        chain_t chain;
        prepare_chain(&chain, mock);
        chain_replica_t *replica = run_replica(&chain, 200, mean, sd);
        assert_burn_in_ended_in_equilibrium(replica->trace);
        chain_replica_destroy(replica);
        double mean_squared_z_score = 0;
        double cross_sum = 0;
        double sum_of_squares = 0;
        for (size_t cell = 0; cell < MOCK_CELL_COUNT; cell++) {
            mean_squared_z_score +=
                pow((mock->truth[cell] - mean[cell]) / sd[cell], 2) / MOCK_CELL_COUNT;
            cross_sum += mock->truth[cell] * mean[cell];
            sum_of_squares += mean[cell] * mean[cell];
        }
        assert_near(sqrt(mean_squared_z_score), 1, 0.05);
        /* The posterior mean is ⟨truth | data⟩, so the truth regresses on it with a slope of 1. The
         * mean of prior draws would give 0. */
        assert_near(cross_sum / sum_of_squares, 1, 0.25);
        chain_release(&chain);
        lognormal_mock_destroy(mock);
    }
}

static void test_sampled_parameters_recover_true_values(void ** /*state*/)
{
    static float unused[MOCK_CELL_COUNT];
    const lognormal_mock_config_t config = {MOCK_CELLS_PER_SIDE, 6,        1e-2, 1.2, .beta = 4,
                                            .is_masked = true,   .seed = 3};
    const double true_values[] = {config.bias, config.density};
    lognormal_mock_t *mock = lognormal_mock_create(&config);
    mock->survey.samples[0].bias.value = NAN;
    mock->options = (lognormal_options_t){.beta = config.beta, .is_mean_density_sampled = true};
    chain_t chain;
    prepare_chain(&chain, mock);
    chain_replica_t *replica = run_replica(&chain, 400, unused, unused);
    error_info_t error;
    chain_trace_set_t set = chain_collect_draws(&replica, 1);
    chain_summary_t *summary = chain_summarise_traces(&set, nullptr, &error);
    assert_succeeds(summary, error);
    assert_true(summary->has_converged);
    for (size_t i = 0; i < ARRAY_SIZE(true_values); i++) {
        const chain_quantity_summary_t *estimate =
            &summary->columns[CHAIN_TRACE_LOG_POSTERIOR + 1 + i];
        assert_true(estimate->sd < 0.1 * true_values[i] && estimate->diagnostics.ess > 50);
        assert_near(estimate->mean, true_values[i], 3 * estimate->sd);
    }
    free(summary);
    chain_replica_destroy(replica);
    chain_release(&chain);
    lognormal_mock_destroy(mock);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gradients_match_finite_differences),
        cmocka_unit_test(test_every_mass_gives_wiener_posterior),
        cmocka_unit_test(test_posterior_errors_are_calibrated),
        cmocka_unit_test(test_sampled_parameters_recover_true_values),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
