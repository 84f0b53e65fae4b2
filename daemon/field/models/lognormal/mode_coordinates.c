#include "field/models/lognormal/mode_coordinates.h"

#include "compute/simd.h"

VECTORISED void lognormal_set_mode_scales(lognormal_target_t *target, double variance_floor,
                                          double mean_curvature)
{
    const mesh_t *mesh = &target->posterior->mesh;
    size_t kz_count = mesh_get_kz_count(mesh);
    float inverse_cell_volume = (float)(1 / mesh_get_cell_volume(mesh));
    float cell_count = (float)mesh_get_cell_count(mesh);
    target->mean_curvature = mean_curvature;
    for (size_t y = 0; y < mesh->shape[1]; y++)
        for (size_t x = 0; x < mesh->shape[0]; x++) {
            const float *power = target->posterior->power + mesh_get_mode_index(mesh, x, y, 0);
            float *scale = target->mode_scale + y * target->plane_mode_count + x * kz_count;
#pragma omp simd
            for (size_t z = 0; z < kz_count; z++) {
                float variance = inverse_cell_volume * power[z] - (float)variance_floor;
                variance = variance > 0 ? variance : 0;
                scale[z] = sqrtf(variance / (target->multiplicity[z] * cell_count *
                                             (1 + (float)mean_curvature * variance)));
            }
        }
}

void lognormal_compute_precision(lognormal_target_t *target)
{
    const mesh_t *mesh = &target->posterior->mesh;
    float normalisation = (float)(mesh_get_cell_volume(mesh) / (double)mesh_get_cell_count(mesh));
    for (size_t i = 0; i < mesh_get_mode_count(mesh); i++) {
        float power = target->posterior->power[i];
        target->local.precision[i] = power > 0 ? normalisation / power : 0;
    }
}

static size_t get_plane_offset(const lognormal_target_t *target, size_t y)
{
    return LOGNORMAL_MODE_OFFSET + 2 * y * target->plane_mode_count;
}

ALWAYS_INLINE void scale_plane(const lognormal_target_t *target, size_t y, const float *coordinates,
                               float *plane)
{
    const float *scale = target->mode_scale + y * target->plane_mode_count;
    size_t mode_count = target->plane_mode_count;
#pragma omp simd
    for (size_t i = 0; i < mode_count; i++) {
        plane[2 * i] = scale[i] * coordinates[2 * i];
        plane[2 * i + 1] = scale[i] * coordinates[2 * i + 1];
    }
}

VECTORISED void lognormal_write_modes(void *context, size_t y, mesh_complex_t *plane)
{
    const lognormal_target_t *target = context;
    scale_plane(target, y, target->evaluation->position + get_plane_offset(target, y),
                (float *)plane);
}

/* Returns the prior's part of a coordinate's unit curvature; the rest is the likelihood's.
 * `total_curvature` is mean_curvature × the cell count. */
ALWAYS_INLINE float get_prior_fraction(float scale, float multiplicity, float total_curvature)
{
    return 1 - total_curvature * multiplicity * scale * scale;
}

VECTORISED void lognormal_update_modes(lognormal_target_t *target, size_t y, mesh_complex_t *plane,
                                       bool includes_prior)
{
    size_t offset = get_plane_offset(target, y);
    size_t mode_count = target->plane_mode_count;
    const float *coordinates = target->evaluation->position + offset;
    const float *scale = target->mode_scale + y * mode_count;
    const float *multiplicity = target->multiplicity;
    float total_curvature =
        (float)(target->mean_curvature * (double)mesh_get_cell_count(&target->posterior->mesh));
    float prior_weight = includes_prior;
    float *gradient = (float *)plane;
#pragma omp simd
    for (size_t i = 0; i < mode_count; i++) {
        float jacobian = multiplicity[i] * scale[i];
        float prior_fraction =
            prior_weight * get_prior_fraction(scale[i], multiplicity[i], total_curvature);
        gradient[2 * i] = jacobian * gradient[2 * i] + prior_fraction * coordinates[2 * i];
        gradient[2 * i + 1] =
            jacobian * gradient[2 * i + 1] + prior_fraction * coordinates[2 * i + 1];
    }
    const float *updated =
        mcmc_apply_update(target->evaluation->update, offset, 2 * mode_count, gradient);
    if (!target->evaluation->is_final) {
        scale_plane(target, y, updated, gradient);
    } else if (includes_prior) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < mode_count; i++)
            sum += get_prior_fraction(scale[i], multiplicity[i], total_curvature) *
                   (updated[2 * i] * updated[2 * i] + updated[2 * i + 1] * updated[2 * i + 1]);
        target->prior_sums[y] = sum / 2;
    }
}

void lognormal_run_mode_pass(lognormal_target_t *target, fft_ky_plane_fn visitor)
{
    fft_visit_ky_planes(target->mesh_context, target->evaluation->is_final ? FFT_READ : FFT_UPDATE,
                        visitor, target);
}

VECTORISED void lognormal_apply_precision(void *context, size_t y, mesh_complex_t *plane)
{
    lognormal_target_t *target = context;
    const float *precision = target->local.precision + y * target->plane_mode_count;
    const float *multiplicity = target->multiplicity;
    size_t mode_count = target->plane_mode_count;
    float *modes = (float *)plane;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < mode_count; i++) {
        float real = modes[2 * i];
        float imaginary = modes[2 * i + 1];
        sum += multiplicity[i] * precision[i] * (real * real + imaginary * imaginary);
        modes[2 * i] = precision[i] * real;
        modes[2 * i + 1] = precision[i] * imaginary;
    }
    target->prior_sums[y] = sum / 2;
}
