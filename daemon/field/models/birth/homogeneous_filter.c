#include "field/models/birth/homogeneous_filter.h"

#include "compute/simd.h"
#include "field/mesh/field_ops.h"

/* The modes are interleaved real and imaginary parts. */
typedef struct {
    const float *signal_to_noise, *data;
    float prior_weight; /* 1 for a draw, and 0 for the mean */
    float *white_noise, *residual;
} homogeneous_pass_t;

VECTORISED static void constrain_modes(void *context, size_t first, size_t end, size_t)
{
    const homogeneous_pass_t pass = *(homogeneous_pass_t *)context;
#pragma omp simd
    for (size_t mode = first; mode < end; mode++) {
        float response = sqrtf(pass.signal_to_noise[mode]);
        float variance = 1 / (1 + pass.signal_to_noise[mode]);
        float sd = pass.prior_weight * sqrtf(variance);
#pragma GCC unroll 2
        for (size_t part = 0; part < 2; part++) {
            size_t i = 2 * mode + part;
            pass.white_noise[i] = variance * response * pass.data[i] + sd * pass.white_noise[i];
            pass.residual[i] = pass.data[i] - response * pass.white_noise[i];
        }
    }
}

static void run_pass(wiener_solver_t *solver, float prior_weight)
{
    const mesh_t *mesh = &solver->context->mesh;
    mesh_modes_t residual = mesh_borrow_modes(solver->workspace);
    homogeneous_pass_t pass = {solver->problem->preconditioner.kernel.data,
                               (const float *)solver->problem->data_modes.data, prior_weight,
                               (float *)solver->white_noise_modes.data, (float *)residual.data};
    parallel_for_ranges(mesh_context_get_execution(solver->context), mesh_get_mode_count(mesh),
                        mesh_get_plane_mode_count(mesh), constrain_modes, &pass);
    solver->chi_squared = mesh_compute_mode_norm(solver->context, residual);
    solver->iteration_count = 0;
    mesh_return_modes(solver->workspace, residual);
}

void wiener_compute_homogeneous_mean(wiener_solver_t *solver)
{
    run_pass(solver, 0);
}

void wiener_constrain_homogeneous_draw(wiener_solver_t *solver)
{
    run_pass(solver, 1);
}
