/* Subtract a white-noise floor σ₀² from the prior covariance: S = σ₀² + L. Then, exactly,
 *
 *     (S⁻¹ + W)⁻¹ = σ₀² φ + φ (L⁻¹ + φW)⁻¹ φ,   with φ = 1 / (1 + σ₀² W) in each cell.
 *
 * The first term is diagonal and accounts for the peaks of W, and φW is bounded by 1/σ₀². The inner
 * inverse is approximated by ψ (L⁻¹ + mean_curvature)⁻¹ ψ, where mean_curvature matches the least
 * observed regions and the smooth field ψ reduces the variance elsewhere.
 *
 * A sum of two covariances needs no matrix square root if each term has its own coordinates:
 *
 *     s = s₀ + cell_scale × (cell coordinates) + coupling × (field of the mode coordinates),
 *
 * minus the multiple of cell_scale² that keeps the mean of s at zero. s₀ is the field at the start
 * of the trajectory. U is constant along the directions that do not change s, so the transition is
 * still exact for s. Sampled parameters also shift s; see parameter_response.h. */
#include "field/models/lognormal/mass_local.h"

#include "common/macros.h"
#include "compute/simd.h"
#include "field/backend/cpu.h"
#include "field/models/lognormal/mode_coordinates.h"

#include <string.h>

/* These constants affect only the efficiency, which is flat within a factor of two of each value.
 */

/* σ₀² / min_mode_variance. A value above 1 overestimates the variance of the few modes in the
 * corners of Fourier space, but makes φW more uniform. */
constexpr float VARIANCE_FLOOR_FACTOR = 3;
/* ψ is exact for modes whose variance is this fraction of max_mode_variance. */
constexpr float REFERENCE_VARIANCE_FRACTION = 0.5F;
constexpr float MAX_PSI = 1.5F;
constexpr double SMOOTHING_RADIUS_CELLS = 1;

/* Returns the offset in the position vector of the cell coordinates of plane `x`. */
static size_t get_cell_offset(const lognormal_target_t *target, size_t x)
{
    return LOGNORMAL_MODE_OFFSET + 2 * mesh_get_mode_count(&target->posterior->mesh) +
           x * target->plane_cell_count;
}

/* Writes s − s₀, before the projection, to proposed_field. `plane` is the field of the mode
 * coordinates. */
VECTORISED static void compute_field_shift(void *context, size_t x, float *plane)
{
    lognormal_target_t *target = context;
    size_t cell_count = target->plane_cell_count;
    const float *coordinates = target->evaluation->position + get_cell_offset(target, x);
    const float *scale = target->local.cell_scale + x * cell_count;
    const float *coupling = target->local.coupling + x * cell_count;
    float *shift = target->proposed_field + x * cell_count;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < cell_count; i++) {
        shift[i] = scale[i] * coordinates[i] + coupling[i] * plane[i];
        sum += shift[i];
    }
    target->projection_sums[x] = sum;
    for (size_t parameter = 0; parameter < LOGNORMAL_PARAMETER_COUNT; parameter++) {
        const float *response = target->local.responses[parameter];
        float change =
            (float)target->parameter_scales[parameter] * target->evaluation->position[parameter];
        for (size_t i = 0; response && i < cell_count; i++)
            shift[i] += change * response[x * cell_count + i];
    }
}

/* Completes s in proposed_field, and copies it to `plane`. */
VECTORISED static void write_proposed_field(void *context, size_t x, float *plane)
{
    lognormal_target_t *target = context;
    size_t cell_count = target->plane_cell_count;
    const float *origin = target->field + x * cell_count;
    const float *scale = target->local.cell_scale + x * cell_count;
    float *field = target->proposed_field + x * cell_count;
    float projection = target->local.projection;
#pragma omp simd
    for (size_t i = 0; i < cell_count; i++)
        plane[i] = field[i] = origin[i] + (field[i] - projection * scale[i] * scale[i]);
}

/* Writes ∂U/∂s to local.gradient. `plane` is its prior term, S⁻¹s. */
VECTORISED static void compute_field_gradient(void *context, size_t x, float *plane)
{
    lognormal_target_t *target = context;
    size_t cell_count = target->plane_cell_count;
    const float *scale = target->local.cell_scale + x * cell_count;
    float *gradient = target->local.gradient + x * cell_count;
    memcpy(gradient, target->proposed_field + x * cell_count, cell_count * sizeof *gradient);
    lognormal_evaluate_plane(target, x, gradient);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < cell_count; i++) {
        gradient[i] += plane[i];
        sum += scale[i] * scale[i] * gradient[i];
    }
    target->projection_sums[x] = sum;
    for (size_t parameter = 0; parameter < LOGNORMAL_PARAMETER_COUNT; parameter++)
        if (target->local.responses[parameter])
            target->response_sums[x][parameter] = cpu_compute_dot(
                target->local.responses[parameter] + x * cell_count, gradient, cell_count);
}

/* Updates the cell coordinates, and writes the gradient for the mode coordinates to `plane`. */
VECTORISED static void update_x_plane(void *context, size_t x, float *plane)
{
    lognormal_target_t *target = context;
    size_t cell_count = target->plane_cell_count;
    const float *scale = target->local.cell_scale + x * cell_count;
    const float *coupling = target->local.coupling + x * cell_count;
    float *gradient = target->local.gradient + x * cell_count;
    float projection = target->local.projection;
#pragma omp simd
    for (size_t i = 0; i < cell_count; i++) {
        float projected = gradient[i] - projection;
        plane[i] = coupling[i] * projected;
        gradient[i] = scale[i] * projected;
    }
    mcmc_apply_update(target->evaluation->update, get_cell_offset(target, x), cell_count, gradient);
}

static void update_ky_plane(void *context, size_t y, mesh_complex_t *plane)
{
    lognormal_update_modes(context, y, plane, false);
}

/* Runs two passes over the x planes. The first fills projection_sums, which the second needs in
 * reduced form. */
static void run_projected_passes(lognormal_target_t *target, fft_x_plane_fn read_plane,
                                 fft_x_plane_fn write_plane)
{
    fft_visit_x_planes(target->mesh_context, FFT_READ, read_plane, target);
    double sum = 0;
    for (size_t x = 0; x < target->posterior->mesh.shape[0]; x++)
        sum += target->projection_sums[x];
    target->local.projection = (float)(sum / target->local.total_variance);
    fft_visit_x_planes(target->mesh_context, FFT_WRITE, write_plane, target);
}

static void evaluate_gradient(lognormal_target_t *target)
{
    run_projected_passes(target, compute_field_shift, write_proposed_field);
    fft_visit_ky_planes(target->mesh_context, FFT_UPDATE, lognormal_apply_precision, target);
    target->local.gradient = mesh_borrow_field(&target->workspace).data;
    run_projected_passes(target, compute_field_gradient, update_x_plane);
    mesh_return_field(&target->workspace, mesh_wrap_field(target->local.gradient));
    lognormal_run_mode_pass(target, update_ky_plane);
}

/* Makes the current field and parameters the origin of the coordinates. The gradient is
 * unchanged. */
static void recentre_coordinates(lognormal_target_t *target)
{
    lognormal_get_parameters(target, target->parameter_centres);
    memset(lognormal_get_position(target), 0,
           get_cell_offset(target, target->posterior->mesh.shape[0]) * sizeof(float));
}

static void smooth_field(lognormal_target_t *target, mesh_field_t field)
{
    const mesh_t *mesh = &target->posterior->mesh;
    mesh_kernel_t kernel = mesh_borrow_kernel(&target->workspace);
    mesh_tabulate_gaussian(mesh, SMOOTHING_RADIUS_CELLS * cbrt(mesh_get_cell_volume(mesh)),
                           kernel.data);
    mesh_filter_field(target->mesh_context, field, kernel, field);
    mesh_return_kernel(&target->workspace, kernel);
}

/* Sets cell_scale to σ₀ √φ, coupling to φ, and `bounded_curvature` to φW. `variance_floor` is
 * σ₀². */
VECTORISED static void set_cell_scales(lognormal_target_t *target, const float *curvature,
                                       float variance_floor, float *bounded_curvature)
{
    size_t cell_count = mesh_get_cell_count(&target->posterior->mesh);
    float *coupling = target->local.coupling;
    float *scale = target->local.cell_scale;
    double total = 0;
#pragma omp simd reduction(+ : total)
    for (size_t i = 0; i < cell_count; i++) {
        coupling[i] = 1 / (1 + variance_floor * curvature[i]);
        bounded_curvature[i] = coupling[i] * curvature[i];
        scale[i] = sqrtf(variance_floor * coupling[i]);
        total += scale[i] * scale[i];
    }
    target->local.total_variance = total;
}

/* Multiplies coupling by ψ, and returns mean_curvature. The data reduce the variance of a mode of
 * `reference_variance` by the ratio 1 / (1 + reference_variance × φW). mean_curvature reproduces
 * the mean of that ratio, and ψ² its local deviation. Overwrites `smoothed_curvature`, which is
 * φW. */
VECTORISED static float apply_psi(lognormal_target_t *target, float reference_variance,
                                  float *smoothed_curvature)
{
    const mesh_t *mesh = &target->posterior->mesh;
    size_t cell_count = mesh_get_cell_count(mesh);
    float *variance_ratios = smoothed_curvature;
    for (size_t i = 0; i < cell_count; i++)
        variance_ratios[i] = 1 / (1 + reference_variance * MAX(smoothed_curvature[i], 0));
    float mean_ratio = (float)mesh_compute_mean(mesh, variance_ratios);
    for (size_t i = 0; i < cell_count; i++)
        target->local.coupling[i] *= MIN(sqrtf(variance_ratios[i] / mean_ratio), MAX_PSI);
    return (1 / mean_ratio - 1) / reference_variance;
}

static void update_scales(lognormal_target_t *target, const float *curvature)
{
    const lognormal_posterior_t *posterior = target->posterior;
    float variance_floor = VARIANCE_FLOOR_FACTOR * posterior->min_mode_variance;
    float reference_variance = REFERENCE_VARIANCE_FRACTION * posterior->max_mode_variance;
    mesh_field_t bounded_curvature = mesh_borrow_field(&target->workspace);
    set_cell_scales(target, curvature, variance_floor, bounded_curvature.data);
    smooth_field(target, bounded_curvature);
    lognormal_set_mode_scales(target, variance_floor,
                              apply_psi(target, reference_variance, bounded_curvature.data));
    mesh_return_field(&target->workspace, bounded_curvature);
    recentre_coordinates(target);
}

const lognormal_mass_t LOGNORMAL_LOCAL_MASS = {.has_cell_coordinates = true,
                                               .update_scales = update_scales,
                                               .evaluate_gradient = evaluate_gradient,
                                               .on_accept = recentre_coordinates};
