#include "field/mesh/conjugate_gradient.h"

#include "field/mesh/field_ops.h"

/* Updates the search direction. Returns rho = residual · preconditioned residual. */
static double update_direction(const mesh_context_t *context, const cg_system_t *system,
                               cg_vectors_t vectors, double previous_rho)
{
    mesh_field_t preconditioned_residual = vectors.scratch;
    system->apply_preconditioner(system->context, vectors.residual, preconditioned_residual);
    double rho = mesh_compute_dot(context, vectors.residual, preconditioned_residual);
    if (previous_rho > 0)
        mesh_combine_fields(context, 1, preconditioned_residual, rho / previous_rho,
                            vectors.direction, vectors.direction);
    else
        mesh_copy_field(context, preconditioned_residual, vectors.direction);
    return rho;
}

/* Moves the solution to the minimum along the search direction, and updates the residual. */
static void update_solution(const mesh_context_t *context, const cg_system_t *system,
                            cg_vectors_t vectors, double rho)
{
    mesh_field_t matrix_product = vectors.scratch;
    system->apply_matrix(system->context, vectors.direction, matrix_product);
    double alpha = rho / mesh_compute_dot(context, vectors.direction, matrix_product);
    mesh_combine_fields(context, 1, vectors.solution, alpha, vectors.direction, vectors.solution);
    mesh_combine_fields(context, 1, vectors.residual, -alpha, matrix_product, vectors.residual);
}

cg_result_t mesh_solve_cg(const mesh_context_t *context, const cg_system_t *system,
                          cg_vectors_t vectors, error_info_t *error)
{
    double rho = 0;
    for (size_t iteration = 0;; iteration++) {
        double norm = system->tolerance > 0
                          ? sqrt(mesh_compute_dot(context, vectors.residual, vectors.residual))
                          : NAN;
        if (norm <= system->tolerance)
            return (cg_result_t){CG_CONVERGED, iteration, norm};
        if (iteration == system->max_iteration_count)
            return (cg_result_t){CG_ITERATION_LIMIT, iteration, norm};
        if (system->is_cancellable &&
            !execution_check_cancellation(mesh_context_get_execution(context), error))
            return (cg_result_t){CG_CANCELLED, iteration, norm};
        rho = update_direction(context, system, vectors, rho);
        if (!(rho > 0) || isinf(rho))
            return (cg_result_t){CG_BREAKDOWN, iteration, norm};
        update_solution(context, system, vectors, rho);
    }
}
