#include "field/backend/cpu.h"
#include "sampler/hmc.h"
#include "tests/unit/sampler/gamma_target.h"
#include "tests/unit/testing.h"

#include <gsl/gsl_linalg.h>

constexpr size_t PHASE_SPACE_DIMENSION = 2 * GAMMA_DIMENSION;

/* The position followed by the momentum. */
typedef struct {
    float values[PHASE_SPACE_DIMENSION];
} phase_point_t;

static const phase_point_t INITIAL_POINT = {{0.3F, -0.8F, 1.5F, 0.6F}};

typedef struct {
    const char *name;
    size_t repeat_count;
    double step_size; /* in the asymptotic regime, with an error well above rounding */
} integrator_case_t;

static const integrator_case_t CASES[] = {
    {"leapfrog", 0, 0.1},      {"three-stage", 0, 0.1},  {"omelyan", 0, 0.5},
    {"fourth-order", 1, 0.15}, {"fourth-order", 3, 0.4}, {"fourth-order", 7, 0.6},
    {"sixth-order", 1, 0.3},
};

/* The result is valid until the next call. */
static const mcmc_integrator_t *build_integrator(const integrator_case_t *test_case)
{
    static mcmc_integrator_t integrator;
    error_info_t error;
    assert_succeeds(
        mcmc_build_integrator(&integrator, test_case->name, test_case->repeat_count, &error),
        error);
    return &integrator;
}

static phase_point_t integrate_point(const mcmc_trajectory_t *trajectory, phase_point_t point)
{
    error_info_t error;
    mcmc_target_t target = make_gamma_target(nullptr);
    backend_t backend = backend_make_cpu(nullptr);
    mcmc_hmc_t hmc;
    mcmc_transition_t transition;
    assert_succeeds(mcmc_hmc_init(&hmc, &target, &backend, &error), error);
    backend_upload(&backend, point.values, hmc.current.position);
    backend_upload(&backend, point.values + GAMMA_DIMENSION, hmc.momentum);
    assert_succeeds(mcmc_hmc_integrate_trajectory(&hmc, trajectory, &transition, &error), error);
    backend_download(&backend, hmc.proposal.position, point.values);
    backend_download(&backend, hmc.momentum, point.values + GAMMA_DIMENSION);
    mcmc_hmc_release(&hmc);
    return point;
}

static double compute_distance(phase_point_t first, phase_point_t second)
{
    double sum_of_squares = 0;
    for (size_t i = 0; i < PHASE_SPACE_DIMENSION; i++)
        sum_of_squares += pow(first.values[i] - second.values[i], 2);
    return sqrt(sum_of_squares);
}

/* Halving the step size twice gives two differences, whose ratio is 2^order. Each case runs with
 * and without splitting, as in the next two tests. */
static void test_integrators_converge_at_their_order(void ** /*state*/)
{
    for (size_t i = 0; i < 2 * ARRAY_SIZE(CASES); i++) {
        const integrator_case_t *test_case = &CASES[i / 2];
        mcmc_trajectory_t trajectory = {build_integrator(test_case), .is_split = i % 2,
                                        .step_size = test_case->step_size,
                                        .step_count = (size_t)ceil(2 / test_case->step_size)};
        phase_point_t results[3];
        for (size_t level = 0; level < ARRAY_SIZE(results); level++) {
            results[level] = integrate_point(&trajectory, INITIAL_POINT);
            trajectory.step_size /= 2;
            trajectory.step_count *= 2;
        }
        assert_near(log2(compute_distance(results[0], results[1]) /
                         compute_distance(results[1], results[2])),
                    trajectory.integrator->order, 0.5);
    }
}

static phase_point_t negate_momentum(phase_point_t point)
{
    for (size_t i = GAMMA_DIMENSION; i < PHASE_SPACE_DIMENSION; i++)
        point.values[i] = -point.values[i];
    return point;
}

static void test_integrators_are_reversible(void ** /*state*/)
{
    for (size_t i = 0; i < 2 * ARRAY_SIZE(CASES); i++) {
        mcmc_trajectory_t trajectory = {build_integrator(&CASES[i / 2]), .is_split = i % 2,
                                        .step_size = 0.4, .step_count = 5};
        phase_point_t point = integrate_point(&trajectory, INITIAL_POINT);
        assert_true(compute_distance(point, INITIAL_POINT) > 1);
        point = negate_momentum(integrate_point(&trajectory, negate_momentum(point)));
        assert_near(compute_distance(point, INITIAL_POINT), 0, 1e-5);
    }
}

static void test_integrators_preserve_volume(void ** /*state*/)
{
    constexpr float EPSILON = 0.01F;
    constexpr size_t SIZE = PHASE_SPACE_DIMENSION;
    for (size_t i = 0; i < 2 * ARRAY_SIZE(CASES); i++) {
        mcmc_trajectory_t trajectory = {build_integrator(&CASES[i / 2]), .is_split = i % 2,
                                        .step_size = 0.4, .step_count = 3};
        double jacobian[SIZE][SIZE];
        for (size_t row = 0; row < SIZE; row++) {
            phase_point_t upper = INITIAL_POINT;
            phase_point_t lower = INITIAL_POINT;
            upper.values[row] += EPSILON;
            lower.values[row] -= EPSILON;
            upper = integrate_point(&trajectory, upper);
            lower = integrate_point(&trajectory, lower);
            for (size_t column = 0; column < SIZE; column++)
                jacobian[row][column] =
                    (upper.values[column] - lower.values[column]) / (2 * EPSILON);
        }
        gsl_matrix_view matrix = gsl_matrix_view_array(jacobian[0], SIZE, SIZE);
        size_t permutation[SIZE];
        int sign;
        gsl_linalg_LU_decomp(&matrix.matrix, &(gsl_permutation){SIZE, permutation}, &sign);
        assert_near(gsl_linalg_LU_det(&matrix.matrix, sign), 1, 1e-3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_integrators_converge_at_their_order),
        cmocka_unit_test(test_integrators_are_reversible),
        cmocka_unit_test(test_integrators_preserve_volume),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
