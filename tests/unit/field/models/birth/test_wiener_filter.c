/* The Wiener filter and both samplers, against dense linear algebra on a small masked mesh with a
 * radial line of sight. */
#include "tests/unit/field/mesh_fixture.h"

#include "field/mesh/fft.h"
#include "field/mesh/gaussian_field.h"
#include "field/models/birth/hmc_target.h"
#include "sampler/sampler.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>

constexpr size_t CELLS_PER_AXIS = 8;
constexpr size_t CELL_COUNT = CELLS_PER_AXIS * CELLS_PER_AXIS * CELLS_PER_AXIS;
constexpr int DRAW_COUNT = 1500;

typedef struct {
    mesh_fixture_t mesh;
    rsd_operator_t rsd;
    wiener_problem_t problem;
    wiener_solver_t solver;
    mesh_field_t field;
    double exact_mean[CELL_COUNT], exact_variance[CELL_COUNT];
} wiener_fixture_t;

static double evaluate_test_kernel(const void *, double k)
{
    return 0.3 / k;
}

static void init_problem(wiener_fixture_t *fixture)
{
    survey_t survey = {.mesh = mesh_make_cube(CELLS_PER_AXIS, 80),
                       .line_of_sight = LINE_OF_SIGHT_RADIAL,
                       .observer = {32, 45, 21}};
    fixture->mesh = create_mesh_fixture(&survey.mesh, 1);
    wiener_problem_t *problem = &fixture->problem;
    rsd_init_operator(&fixture->rsd, &survey, &fixture->mesh.workspace);
    wiener_init_problem(problem, &fixture->rsd, 1, &fixture->mesh.workspace);
    wiener_init_solver(&fixture->solver, problem, fixture->mesh.context, &fixture->mesh.workspace);
    fixture->field = allocate_test_field(&fixture->mesh);

    mesh_tabulate_modes(&survey.mesh, evaluate_test_kernel, nullptr, problem->density.kernel.data);
    for (size_t mode = 0; mode < mesh_get_mode_count(&survey.mesh); mode++)
        problem->velocity.kernel.data[mode] =
            problem->density.kernel.data[mode] * fixture->rsd.inverse_laplacian.data[mode];
    mesh_draw_white_noise(fixture->mesh.context, 7, problem->data);
    for (size_t cell = 0; cell < CELL_COUNT; cell++) {
        float weight = cell < CELL_COUNT / 3 ? 0 : 0.3F + 0.2F * (float)(cell % CELLS_PER_AXIS);
        problem->density.weight.data[cell] = weight;
        problem->velocity.weight.data[cell] = weight / 2;
        problem->nuisances[0].data[cell] = weight * (float)(cell > 2 * CELL_COUNT / 3);
        problem->data.data[cell] *= 3 * weight;
    }
    wiener_finalize_problem(problem, fixture->mesh.context);
}

/* Sets `column` to column `index` of A, using neither the transpose nor the solver. A flat prior on
 * the nuisance's amplitude projects the nuisance out of the column. */
static void compute_response_column(wiener_fixture_t *fixture, size_t index, double *column)
{
    const wiener_problem_t *problem = &fixture->problem;
    mesh_context_t *context = fixture->mesh.context;
    float unit_vector[CELL_COUNT] = {}, density[CELL_COUNT], velocity[CELL_COUNT];
    unit_vector[index] = 1;
    mesh_filter_field(context, mesh_wrap_field(unit_vector), problem->density.kernel,
                      mesh_wrap_field(density));
    mesh_filter_field(context, mesh_wrap_field(unit_vector), problem->velocity.kernel,
                      mesh_wrap_field(velocity));
    rsd_apply_operator(&fixture->rsd, context, &fixture->mesh.workspace, mesh_wrap_field(velocity));
    const float *nuisance = problem->nuisances[0].data;
    double projection = 0;
    for (size_t row = 0; row < CELL_COUNT; row++) {
        column[row] = problem->density.weight.data[row] * density[row] +
                      problem->velocity.weight.data[row] * velocity[row];
        projection += column[row] * nuisance[row];
    }
    for (size_t row = 0; row < CELL_COUNT; row++)
        column[row] -= projection * nuisance[row];
}

/* Sets exact_mean and exact_variance by inverting 1 + AᵀA. */
static void compute_dense_posterior(wiener_fixture_t *fixture)
{
    gsl_matrix *transpose = gsl_matrix_alloc(CELL_COUNT, CELL_COUNT);
    gsl_matrix *covariance = gsl_matrix_alloc(CELL_COUNT, CELL_COUNT);
    double projected_data[CELL_COUNT] = {};
    for (size_t i = 0; i < CELL_COUNT; i++) {
        double *column = gsl_matrix_ptr(transpose, i, 0);
        compute_response_column(fixture, i, column);
        for (size_t row = 0; row < CELL_COUNT; row++)
            projected_data[i] += column[row] * fixture->problem.data.data[row];
    }
    gsl_matrix_set_identity(covariance);
    gsl_blas_dsyrk(CblasLower, CblasNoTrans, 1, transpose, 1, covariance);
    gsl_linalg_cholesky_decomp1(covariance);
    gsl_linalg_cholesky_invert(covariance);
    for (size_t i = 0; i < CELL_COUNT; i++) {
        fixture->exact_variance[i] = gsl_matrix_get(covariance, i, i);
        fixture->exact_mean[i] = 0;
        for (size_t j = 0; j < CELL_COUNT; j++)
            fixture->exact_mean[i] += gsl_matrix_get(covariance, i, j) * projected_data[j];
    }
    gsl_matrix_free(transpose);
    gsl_matrix_free(covariance);
}

static int set_up_fixture(void **state)
{
    static wiener_fixture_t fixture;
    init_problem(&fixture);
    compute_dense_posterior(&fixture);
    *state = &fixture;
    return 0;
}

static int tear_down_fixture(void **state)
{
    release_mesh_fixture(&((wiener_fixture_t *)*state)->mesh);
    return 0;
}

/* Returns a draw of the white noise: by HMC, or by constrained realisation if `sampler` is nullptr.
 */
static const float *draw_white_noise(wiener_fixture_t *fixture, mcmc_sampler_t *sampler,
                                     uint64_t seed)
{
    error_info_t error;
    if (sampler) {
        mcmc_iteration_t iteration;
        assert_succeeds(
            mcmc_sampler_run_iteration(sampler, random_create_stream(seed, 0), &iteration, &error),
            error);
        return sampler->hmc.current.position.data;
    }
    assert_succeeds(wiener_draw_realization(&fixture->solver, seed, &error), error);
    mesh_transform_inverse(fixture->mesh.context, fixture->solver.white_noise_modes,
                           fixture->field);
    return fixture->field.data;
}

/* `standard_error` is that of the draws' mean, in posterior standard deviations. */
static void assert_draws_match_posterior(wiener_fixture_t *fixture, mcmc_sampler_t *sampler,
                                         double standard_error)
{
    double means[CELL_COUNT] = {}, mean_squares[CELL_COUNT] = {};
    for (uint64_t seed = 0; seed < DRAW_COUNT; seed++) {
        const float *draw = draw_white_noise(fixture, sampler, seed);
        for (size_t i = 0; i < CELL_COUNT; i++) {
            double z_score = (draw[i] - fixture->exact_mean[i]) / sqrt(fixture->exact_variance[i]);
            means[i] += z_score / DRAW_COUNT;
            mean_squares[i] += z_score * z_score / DRAW_COUNT;
        }
    }
    double squared_bias = 0, variance = 0;
    for (size_t i = 0; i < CELL_COUNT; i++) {
        assert_near(mean_squares[i], 1, 7 * standard_error);
        squared_bias += means[i] * means[i] / CELL_COUNT;
        variance += mean_squares[i] / CELL_COUNT;
    }
    assert_true(sqrt(squared_bias) < 1.2 * standard_error);
    assert_near(variance, 1, 0.01);
}

static void test_mean_matches_dense_posterior(void **state)
{
    wiener_fixture_t *fixture = *state;
    error_info_t error;
    assert_succeeds(wiener_compute_mean(&fixture->solver, &error), error);
    mesh_transform_inverse(fixture->mesh.context, fixture->solver.white_noise_modes,
                           fixture->field);
    for (size_t i = 0; i < CELL_COUNT; i++)
        assert_near(fixture->field.data[i], fixture->exact_mean[i],
                    0.1 * sqrt(fixture->exact_variance[i]));
}

static void test_constrained_realizations_match_dense_posterior(void **state)
{
    assert_draws_match_posterior(*state, nullptr, 1 / sqrt(DRAW_COUNT));
}

static void test_hmc_draws_match_dense_posterior(void **state)
{
    wiener_fixture_t *fixture = *state;
    mesh_context_t *context = fixture->mesh.context;
    mcmc_settings_t settings = {.step_size = 0.3, .step_count = 8, .randomise = true};
    mcmc_target_t target = birth_make_hmc_target(&fixture->solver);
    mcmc_sampler_t sampler;
    error_info_t error;
    assert_succeeds(birth_resolve_hmc_settings(&settings, &error) &&
                        mcmc_sampler_init(&sampler, &settings, &target, &context->backend, &error),
                    error);
    mesh_draw_white_noise(context, 1, (mesh_field_t){sampler.hmc.current.position.data});
    for (uint64_t seed = DRAW_COUNT; seed < DRAW_COUNT + 50; seed++)
        draw_white_noise(fixture, &sampler, seed);
    assert_draws_match_posterior(fixture, &sampler, 2.2 / sqrt(DRAW_COUNT));
    mcmc_sampler_release(&sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mean_matches_dense_posterior),
        cmocka_unit_test(test_constrained_realizations_match_dense_posterior),
        cmocka_unit_test(test_hmc_draws_match_dense_posterior),
    };
    return cmocka_run_group_tests(tests, set_up_fixture, tear_down_fixture);
}
