#include "field/models/birth/reconstruction/lagrangian_counts.h"

#include "common/macros.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/models/birth/reconstruction/edge_error.h"

/* The mean of the non-linear bias term follows the reference's variance, and therefore the survey's
 * depth. Scales above this radius, in Mpc/h, are filtered out of the term. */
constexpr double LOCAL_MEAN_RADIUS = 8;

/* The reference's modes during LPT; afterwards its contrast and convergence, and one more field. */
constexpr size_t SCRATCH_COUNT = MAX(1 + LPT_SCRATCH_COUNT, 2 + RSD_SCRATCH_COUNT);

/* Returns the linear power of the longest mode that aliases to wavenumber `k`. */
static double get_nearest_alias_power(const birth_context_t *birth, double k)
{
    double nyquist_k = M_PI / cbrt(mesh_get_cell_volume(&birth->survey->mesh));
    return linear_power_evaluate(birth->spectrum, fmax(2 * nyquist_k - k, k));
}

/* Along each axis, cloud-in-cell multiplies the signal by sinc² and the shot-noise power by
 * 1 − (2/3) sin². Interpolating the displacements at the tracers has the same window, which
 * reference_kernel deconvolves. Displacing the tracers and counting them again is a central
 * difference over two cells, so counted_kernel has sin(kh) / h in place of k: on a coarse mesh much
 * less than the reference's convergence is removed. */
static void tabulate_kernel_row(birth_counts_t *counts, size_t x, size_t y)
{
    const birth_context_t *birth = counts->birth;
    const mesh_t *mesh = &counts->context->mesh;
    for (size_t z = 0; z < mesh_get_kz_count(mesh); z++) {
        double signal = 1, noise = 1, k_squared = 0, effective_k_squared = 0;
        for (size_t axis = 0; axis < 3; axis++) {
            double k = mesh_get_wavenumber(mesh, axis, (size_t[]){x, y, z}[axis]);
            double angle = k * mesh_get_spacing(mesh, axis) / 2, sine = sin(angle);
            signal *= angle == 0 ? 1 : sine * sine / (angle * angle);
            double axis_noise = 1 - 2.0 / 3 * sine * sine;
            noise *= axis_noise;
            effective_k_squared += k * sin(2 * angle) / mesh_get_spacing(mesh, axis) / axis_noise;
            k_squared += k * k;
        }
        size_t mode = mesh_get_mode_index(mesh, x, y, z);
        double smoothed =
            birth->sqrt_power.data[mode] * exp(-0.5 * k_squared * pow(birth->smoothing_radius, 2));
        counts->whitening_kernel.data[mode] = (float)(1 / sqrt(noise));
        counts->window.data[mode] = (float)(signal / sqrt(noise));
        counts->aliased_power.data[mode] = (float)((1 - signal * signal / noise) *
                                                   get_nearest_alias_power(birth, sqrt(k_squared)));
        counts->reference_kernel.data[mode] = (float)(smoothed / signal);
        float counted =
            mode ? (float)(smoothed / signal * effective_k_squared / k_squared * sqrt(noise)) : 0;
        counts->counted_kernel.data[mode] = counted;
        counts->counted_potential_kernel.data[mode] =
            birth->rsd ? counted * birth->rsd->inverse_laplacian.data[mode] : 0;
        counts->high_pass.data[mode] =
            (float)-expm1(-0.5 * k_squared * LOCAL_MEAN_RADIUS * LOCAL_MEAN_RADIUS);
    }
}

static void tabulate_kernel_plane(void *context, size_t y, size_t)
{
    birth_counts_t *counts = context;
    for (size_t x = 0; x < counts->context->mesh.shape[0]; x++)
        tabulate_kernel_row(counts, x, y);
}

void birth_init_counts(birth_counts_t *counts, const birth_context_t *birth,
                       mesh_context_t *context, mesh_workspace_t *workspace)
{
    const survey_t *survey = birth->survey;
    *counts = (birth_counts_t){.birth = birth,
                               .context = context,
                               .workspace = workspace,
                               .window = mesh_allocate_kernel(workspace),
                               .aliased_power = mesh_allocate_kernel(workspace),
                               .whitening_kernel = mesh_allocate_kernel(workspace),
                               .high_pass = mesh_allocate_kernel(workspace),
                               .reference_kernel = mesh_allocate_kernel(workspace),
                               .counted_kernel = mesh_allocate_kernel(workspace),
                               .counted_potential_kernel = mesh_allocate_kernel(workspace)};
    for (size_t i = 0; i < survey->sample_count; i++) {
        counts->samples[i] = (birth_sample_counts_t){.expected = mesh_allocate_field(workspace),
                                                     .edge_error = mesh_allocate_field(workspace),
                                                     .excess = mesh_allocate_field(workspace)};
        birth_init_groups(&counts->samples[i].groups, survey, &survey->samples[i],
                          &birth->tracers[i], workspace);
    }
    birth_init_mapping(&counts->mapping, survey, context, workspace);
    lpt_init_state(&counts->lpt, lpt_get_large_scale_scheme(birth->options->lpt_scheme),
                   &birth->growth, context, workspace);
    mesh_reserve_scratch(workspace, SCRATCH_COUNT);
    if (!mesh_workspace_has_memory(workspace))
        return;
    parallel_for(mesh_context_get_execution(context), survey->mesh.shape[1], tabulate_kernel_plane,
                 counts);
}

static void update_expected_counts(birth_counts_t *counts, size_t sample_index)
{
    const tracer_sample_t *sample = &counts->birth->survey->samples[sample_index];
    const mesh_t *mesh = &counts->context->mesh;
    mesh_field_t expected = counts->samples[sample_index].expected;
    double mean_count = (double)sample->tracers.count / (double)mesh_get_cell_count(mesh);
    if (!sample->completeness) {
        for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++)
            expected.data[cell] = (float)mean_count;
        return;
    }
    birth_remap_completeness(&counts->mapping, sample, expected);
    mesh_scale_field(counts->context, mean_count / mesh_compute_mean(mesh, expected.data), expected,
                     expected);
    birth_compute_edge_error(counts->context, expected, counts->samples[sample_index].edge_error);
}

static void count_sample(birth_counts_t *counts, size_t sample_index, double bias,
                         lagrangian_offset_t *offsets)
{
    const tracer_set_t *tracers = &counts->birth->tracers[sample_index];
    birth_sample_counts_t *sample = &counts->samples[sample_index];
    update_expected_counts(counts, sample_index);
    mesh_scale_field(counts->context, -1, sample->expected, sample->excess);
    const float *expected = counts->birth->survey->is_bounded ? sample->expected.data : nullptr;
    birth_deposit_groups(&(birth_deposit_t){&counts->context->mesh, &sample->groups, tracers,
                                            offsets, bias, expected},
                         sample->excess);
    mesh_filter_field(counts->context, sample->excess, counts->whitening_kernel, sample->excess);
}

/* Sets `convergence` to D (1 + f μ²) times `contrast`, the reference's linear contrast at z = 0. */
static void compute_convergence(birth_counts_t *counts, mesh_modes_t reference,
                                mesh_field_t contrast, mesh_field_t convergence)
{
    const birth_context_t *birth = counts->birth;
    mesh_context_t *context = counts->context;
    if (birth->rsd) {
        mesh_transform_inverse_filtered(context, reference, counts->counted_potential_kernel,
                                        convergence);
        rsd_apply_operator(birth->rsd, context, counts->workspace, convergence);
        mesh_add_product(context, contrast, 1, birth->growth.rate, convergence, convergence);
    }
    mesh_multiply_fields(context, birth->growth.factor, birth->rsd ? convergence : contrast,
                         convergence);
}

/* Tracers form with the density birth_compute_soft_exp(bias × contrast), which equals the lognormal
 * model's power law to second order. Subtracts its non-linear part from sample->excess. */
static void subtract_nonlinear_bias(birth_counts_t *counts, birth_sample_counts_t *sample,
                                    mesh_field_t contrast, float bias)
{
    mesh_field_t term = mesh_borrow_field(counts->workspace);
    for (size_t cell = 0; cell < mesh_get_cell_count(&counts->context->mesh); cell++)
        term.data[cell] = sqrtf(1 + bias * bias * contrast.data[cell] * contrast.data[cell]) - 1;
    mesh_filter_field(counts->context, term, counts->high_pass, term);
    mesh_add_product(counts->context, sample->excess, -1, sample->expected, term, sample->excess);
    mesh_return_field(counts->workspace, term);
}

static void update_reference_mapping(birth_counts_t *counts, mesh_modes_t reference)
{
    mesh_modes_t smoothed = mesh_borrow_modes(counts->workspace);
    mesh_apply_kernel(counts->context, reference, counts->reference_kernel, smoothed);
    lpt_compute_displacements(&counts->lpt, smoothed);
    mesh_return_modes(counts->workspace, smoothed);
    birth_update_mapping(&counts->mapping, &counts->lpt);
}

double birth_update_counts(birth_counts_t *counts, mesh_modes_t reference,
                           const birth_response_t *response, lagrangian_offset_t *const *offsets)
{
    const birth_context_t *birth = counts->birth;
    update_reference_mapping(counts, reference);
    mesh_field_t contrast = mesh_borrow_field(counts->workspace);
    mesh_field_t convergence = mesh_borrow_field(counts->workspace);
    mesh_transform_inverse_filtered(counts->context, reference, counts->counted_kernel, contrast);
    compute_convergence(counts, reference, contrast, convergence);
    double squared_change = 0, tracer_count = 0;
    for (size_t i = 0; i < birth->survey->sample_count; i++) {
        birth_sample_counts_t *sample = &counts->samples[i];
        squared_change += birth_invert_displacement(&counts->mapping, &birth->tracers[i],
                                                    sample->groups.patch_radii, offsets[i]);
        tracer_count += (double)birth->tracers[i].count;
        count_sample(counts, i, response->samples[i].bias, offsets[i]);
        mesh_add_product(counts->context, sample->excess, 1, sample->expected, convergence,
                         sample->excess);
        if (!birth->options->linear_bias)
            subtract_nonlinear_bias(
                counts, sample, contrast,
                (float)((response->samples[i].bias - 1) * response->samples[i].median_growth));
    }
    mesh_return_field(counts->workspace, convergence);
    mesh_return_field(counts->workspace, contrast);
    return sqrt(squared_change / (3 * tracer_count));
}
