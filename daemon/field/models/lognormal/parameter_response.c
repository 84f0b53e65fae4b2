#include "field/models/lognormal/parameter_response.h"

#include "compute/simd.h"
#include "field/mesh/conjugate_gradient.h"
#include "field/mesh/field_ops.h"
#include "field/models/lognormal/mode_coordinates.h"

constexpr size_t CG_ITERATION_COUNT = 15;

typedef struct {
    lognormal_target_t *target;
    mesh_field_t curvature;
} response_system_t;

/* `result` may be `input`. */
static void apply_fourier_operator(lognormal_target_t *target, mesh_field_t input,
                                   fft_ky_plane_fn visitor, mesh_field_t result)
{
    fft_write_field(target->mesh_context, input.data);
    fft_visit_ky_planes(target->mesh_context, FFT_UPDATE, visitor, target);
    fft_read_field(target->mesh_context, result.data);
}

/* result = (S⁻¹ + W) input */
static void apply_hessian(void *context, mesh_field_t input, mesh_field_t result)
{
    const response_system_t *system = context;
    apply_fourier_operator(system->target, input, lognormal_apply_precision, result);
    mesh_add_product(system->target->mesh_context, result, 1, system->curvature, input, result);
}

static void apply_mode_variance(void *context, size_t y, mesh_complex_t *plane)
{
    const lognormal_target_t *target = context;
    const float *scale = target->mode_scale + y * target->plane_mode_count;
    for (size_t i = 0; i < target->plane_mode_count; i++)
        plane[i] *= target->multiplicity[i] * scale[i] * scale[i];
}

/* Applies the inverse mass matrix between two projections: one subtracts a constant from `residual`
 * in place, and the other gives `result` a mean of zero. */
VECTORISED static void apply_inverse_mass(void *context, mesh_field_t residual, mesh_field_t result)
{
    const response_system_t *system = context;
    lognormal_target_t *target = system->target;
    const mesh_context_t *mesh_context = target->mesh_context;
    size_t cell_count = mesh_get_cell_count(&mesh_context->mesh);
    mesh_field_t scale = mesh_wrap_field(target->local.cell_scale);
    const float *coupling = target->local.coupling;

    mesh_multiply_fields(mesh_context, scale, scale, result);
    float offset =
        (float)(mesh_compute_dot(mesh_context, result, residual) / target->local.total_variance);
    for (size_t i = 0; i < cell_count; i++) {
        residual.data[i] -= offset;
        result.data[i] = coupling[i] * residual.data[i];
    }
    apply_fourier_operator(target, result, apply_mode_variance, result);
    for (size_t i = 0; i < cell_count; i++)
        result.data[i] =
            coupling[i] * result.data[i] + scale.data[i] * scale.data[i] * residual.data[i];
    double sum = mesh_compute_mean(&mesh_context->mesh, result.data) * (double)cell_count;
    mesh_add_product(mesh_context, result, -sum / target->local.total_variance, scale, scale,
                     result);
}

void lognormal_solve_response(lognormal_target_t *target, lognormal_parameter_t parameter,
                              const lognormal_curvature_t *curvature)
{
    mesh_workspace_t *workspace = &target->workspace;
    cg_vectors_t vectors = {.solution = mesh_wrap_field(target->local.responses[parameter])};
    vectors.residual = mesh_borrow_field(workspace);
    vectors.direction = mesh_borrow_field(workspace);
    vectors.scratch = mesh_borrow_field(workspace);
    mesh_clear_field(target->mesh_context, vectors.solution);
    if (parameter == LOGNORMAL_LOG_BIAS)
        mesh_scale_field(target->mesh_context, -1, mesh_wrap_field(curvature->field_bias),
                         vectors.residual);
    else /* ∂²U/∂s∂ln N̄ = W / b */
        mesh_scale_field(target->mesh_context, -exp(-target->parameter_centres[LOGNORMAL_LOG_BIAS]),
                         mesh_wrap_field(curvature->field), vectors.residual);

    cg_system_t system = {.apply_matrix = apply_hessian,
                          .apply_preconditioner = apply_inverse_mass,
                          .context =
                              &(response_system_t){target, mesh_wrap_field(curvature->field)},
                          .max_iteration_count = CG_ITERATION_COUNT};
    /* Every iterate is a valid response, so the status is irrelevant. */
    (void)mesh_solve_cg(target->mesh_context, &system, vectors, nullptr);
    mesh_return_field(workspace, vectors.scratch);
    mesh_return_field(workspace, vectors.direction);
    mesh_return_field(workspace, vectors.residual);
}
