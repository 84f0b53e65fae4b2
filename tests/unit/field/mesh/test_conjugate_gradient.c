/* Conjugate gradients on a diagonal matrix with three distinct eigenvalues, which converges in
 * exactly three iterations without a preconditioner. */
#include "tests/unit/field/mesh_fixture.h"

#include "field/mesh/conjugate_gradient.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"

static const mesh_t MESH = {{8, 10, 12}, {1, 1, 1}};

typedef struct {
    mesh_fixture_t mesh;
    mesh_field_t diagonal, inverse_preconditioner, right_hand_side;
    cg_vectors_t vectors;
    cg_system_t system;
} diagonal_problem_t;

static void apply_matrix(void *context, mesh_field_t input, mesh_field_t result)
{
    const diagonal_problem_t *problem = context;
    mesh_multiply_fields(problem->mesh.context, problem->diagonal, input, result);
}

static void apply_preconditioner(void *context, mesh_field_t input, mesh_field_t result)
{
    const diagonal_problem_t *problem = context;
    mesh_multiply_fields(problem->mesh.context, problem->inverse_preconditioner, input, result);
}

static void init_problem(diagonal_problem_t *problem, bool has_exact_preconditioner)
{
    mesh_fixture_t *mesh = &problem->mesh;
    *mesh = create_mesh_fixture(&MESH, 1);
    problem->diagonal = allocate_test_field(mesh);
    problem->inverse_preconditioner = allocate_test_field(mesh);
    problem->right_hand_side = allocate_test_field(mesh);
    problem->vectors = (cg_vectors_t){allocate_test_field(mesh), allocate_test_field(mesh),
                                      allocate_test_field(mesh), allocate_test_field(mesh)};
    problem->system = (cg_system_t){apply_matrix, apply_preconditioner, problem, .tolerance = 1e-3,
                                    .max_iteration_count = 10};
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell++) {
        float eigenvalue = (float)(1 << cell % 3);
        problem->diagonal.data[cell] = eigenvalue;
        problem->inverse_preconditioner.data[cell] = has_exact_preconditioner ? 1 / eigenvalue : 1;
        problem->vectors.direction.data[cell] = NAN; /* must not be read */
    }
    mesh_draw_white_noise(mesh->context, 1, problem->right_hand_side);
    mesh_copy_field(mesh->context, problem->right_hand_side, problem->vectors.residual);
}

static void assert_result(diagonal_problem_t *problem, cg_status_t expected_status,
                          size_t expected_iteration_count)
{
    error_info_t error;
    cg_result_t result =
        mesh_solve_cg(problem->mesh.context, &problem->system, problem->vectors, &error);
    assert_int_equal(result.status, expected_status);
    assert_int_equal(result.iteration_count, expected_iteration_count);
    for (size_t i = 0; result.status == CG_CONVERGED && i < mesh_get_cell_count(&MESH); i++)
        assert_near(problem->diagonal.data[i] * problem->vectors.solution.data[i],
                    problem->right_hand_side.data[i], 1e-5);
    release_mesh_fixture(&problem->mesh);
}

static void test_converges_in_one_iteration_per_eigenvalue(void **)
{
    diagonal_problem_t problem;
    init_problem(&problem, false);
    assert_result(&problem, CG_CONVERGED, 3);
    init_problem(&problem, true);
    assert_result(&problem, CG_CONVERGED, 1);
}

static void test_stops_at_iteration_limit(void **)
{
    diagonal_problem_t problem;
    init_problem(&problem, false);
    problem.system.max_iteration_count = 2;
    assert_result(&problem, CG_ITERATION_LIMIT, 2);
}

static void test_reports_breakdown_for_nan_residual(void **)
{
    diagonal_problem_t problem;
    init_problem(&problem, false);
    problem.vectors.residual.data[5] = NAN;
    assert_result(&problem, CG_BREAKDOWN, 0);
}

static bool request_cancellation(void *, const char *, double)
{
    return false;
}

static void test_cancellation_applies_only_if_enabled(void **)
{
    for (int is_cancellable = 0; is_cancellable < 2; is_cancellable++) {
        diagonal_problem_t problem;
        init_problem(&problem, true);
        problem.mesh.context->backend.execution.on_progress = request_cancellation;
        problem.system.is_cancellable = is_cancellable;
        assert_result(&problem, is_cancellable ? CG_CANCELLED : CG_CONVERGED, !is_cancellable);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_converges_in_one_iteration_per_eigenvalue),
        cmocka_unit_test(test_stops_at_iteration_limit),
        cmocka_unit_test(test_reports_breakdown_for_nan_residual),
        cmocka_unit_test(test_cancellation_applies_only_if_enabled),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
