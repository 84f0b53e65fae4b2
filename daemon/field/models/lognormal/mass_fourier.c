#include "field/models/lognormal/mass_fourier.h"

#include "compute/simd.h"
#include "field/models/lognormal/mode_coordinates.h"

#include <string.h>

static void evaluate_x_plane(void *context, size_t x, float *plane)
{
    lognormal_target_t *target = context;
    if (target->evaluation->is_final)
        memcpy(target->proposed_field + x * target->plane_cell_count, plane,
               target->plane_cell_count * sizeof *plane);
    lognormal_evaluate_plane(target, x, plane);
}

static void update_ky_plane(void *context, size_t y, mesh_complex_t *plane)
{
    lognormal_update_modes(context, y, plane, true);
}

static void evaluate_gradient(lognormal_target_t *target)
{
    fft_visit_x_planes(target->mesh_context, FFT_UPDATE, evaluate_x_plane, target);
    lognormal_run_mode_pass(target, update_ky_plane);
}

/* Keeps each pair of stored conjugate modes conjugate, and the k = 0 mode zero. */
static void enforce_hermitian_symmetry(const lognormal_target_t *target, mesh_complex_t *modes)
{
    const size_t *shape = target->posterior->mesh.shape;
    size_t kz_count = mesh_get_kz_count(&target->posterior->mesh);
    for (size_t y = 0; y < shape[1]; y++)
        for (size_t x = 0; x < shape[0]; x++) {
            mesh_complex_t *row = modes + (y * shape[0] + x) * kz_count;
            mesh_complex_t *conjugate_row =
                modes + ((y ? shape[1] - y : 0) * shape[0] + (x ? shape[0] - x : 0)) * kz_count;
            for (size_t z = 0; conjugate_row >= row && z < kz_count; z += kz_count - 1) {
                row[z] = (row[z] + conjf(conjugate_row[z])) / 2;
                conjugate_row[z] = conjf(row[z]);
            }
        }
    modes[0] = 0;
}

VECTORISED static void set_plane_coordinates(void *context, size_t y, mesh_complex_t *plane)
{
    lognormal_target_t *target = context;
    size_t offset = y * target->plane_mode_count;
    mesh_complex_t *coordinates =
        (mesh_complex_t *)(lognormal_get_position(target) + LOGNORMAL_MODE_OFFSET) + offset;
    const float *scale = target->mode_scale + offset;
    float cell_count = (float)mesh_get_cell_count(&target->posterior->mesh);
    for (size_t i = 0; i < target->plane_mode_count; i++)
        coordinates[i] = plane[i] * (scale[i] > 0 ? 1 / (cell_count * scale[i]) : 0);
}

/* Recomputes the mode scales, and then the coordinates that represent target->field. */
static void reparametrise_modes(lognormal_target_t *target, double mean_curvature)
{
    lognormal_set_mode_scales(target, 0, mean_curvature);
    fft_write_field(target->mesh_context, target->field);
    fft_visit_ky_planes(target->mesh_context, FFT_READ, set_plane_coordinates, target);
}

static void update_prior_scales(lognormal_target_t *target, const float * /*curvature*/)
{
    reparametrise_modes(target, 0);
}

static void update_fourier_scales(lognormal_target_t *target, const float *curvature)
{
    reparametrise_modes(target, mesh_compute_mean(&target->posterior->mesh, curvature));
}

const lognormal_mass_t LOGNORMAL_PRIOR_MASS = {.update_scales = update_prior_scales,
                                               .evaluate_gradient = evaluate_gradient,
                                               .project_momentum = enforce_hermitian_symmetry};
const lognormal_mass_t LOGNORMAL_FOURIER_MASS = {.is_whitening = true,
                                                 .update_scales = update_fourier_scales,
                                                 .evaluate_gradient = evaluate_gradient,
                                                 .project_momentum = enforce_hermitian_symmetry};
