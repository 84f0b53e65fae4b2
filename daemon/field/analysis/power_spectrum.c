#include "field/analysis/power_spectrum.h"

#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/workspace.h"

#include <stdlib.h>

/* A cell is observed if its completeness exceeds this fraction of the selection function at the
 * tracers' median distance. */
constexpr float MIN_RELATIVE_COMPLETENESS = 0.1F;

typedef struct {
    mesh_context_t *context;
    mesh_workspace_t workspace;
    k_bins_t *bins;
    mesh_field_t window;     /* constant in the observed cells, with a mean square of 1 */
    mesh_modes_t true_modes; /* an empty handle if there is no true field */
    power_spectra_t *spectra;
} field_power_estimator_t;

static void compute_window(field_power_estimator_t *estimator, const survey_t *survey)
{
    size_t cell_count = mesh_get_cell_count(&survey->mesh);
    mesh_field_t window = estimator->window;
    for (size_t i = 0; i < survey->sample_count; i++) {
        const tracer_sample_t *sample = &survey->samples[i];
        float threshold = 0;
        if (survey->is_bounded)
            threshold = MIN_RELATIVE_COMPLETENESS *
                        radial_selection_evaluate(&sample->selection, sample->median_distance);
        for (size_t cell = 0; cell < cell_count; cell++)
            if (!survey->is_bounded || sample->completeness[cell] > threshold)
                window.data[cell] = 1;
    }
    double observed_count = mesh_compute_dot(estimator->context, window, window);
    mesh_scale_field(estimator->context, sqrt((double)cell_count / fmax(observed_count, 1)), window,
                     window);
}

static double evaluate_linear_power(const void *linear_power, double k)
{
    return linear_power_evaluate(linear_power, k);
}

static void average_linear_power(field_power_estimator_t *estimator,
                                 const linear_power_t *linear_power)
{
    mesh_kernel_t power = mesh_borrow_kernel(&estimator->workspace);
    mesh_tabulate_modes(&estimator->context->mesh, evaluate_linear_power, linear_power, power.data);
    k_bins_average_modes(estimator->bins, power.data, estimator->spectra->values[POWER_LINEAR]);
    mesh_return_kernel(&estimator->workspace, power);
}

/* Computes the Fourier `modes` and the binned `power` of `field` times the window. */
static void measure_windowed_power(field_power_estimator_t *estimator, const float *field,
                                   mesh_modes_t modes, double *power)
{
    mesh_transform_forward_weighted(estimator->context, mesh_wrap_field(field), estimator->window,
                                    (mesh_kernel_t){}, MESH_OVERWRITE, modes);
    k_bins_compute_cross_power(estimator->bins, modes.data, modes.data, power);
}

/* Adds `weight` times the power of `field` to `power_sums`, and `weight` times its correlation with
 * the true field to `correlation_sums`. */
static void accumulate_field(field_power_estimator_t *estimator, const float *field, double weight,
                             double *power_sums, double *correlation_sums)
{
    const mesh_complex_t *true_modes = estimator->true_modes.data;
    const double *true_power = estimator->spectra->values[POWER_OF_TRUTH];
    double power[K_BINS_MAX], cross_power[K_BINS_MAX];
    mesh_modes_t modes = mesh_borrow_modes(&estimator->workspace);
    measure_windowed_power(estimator, field, modes, power);
    if (true_modes)
        k_bins_compute_cross_power(estimator->bins, modes.data, true_modes, cross_power);
    mesh_return_modes(&estimator->workspace, modes);
    for (size_t bin = 0; bin < estimator->bins->count; bin++) {
        power_sums[bin] += weight * power[bin];
        if (true_modes)
            correlation_sums[bin] += weight * cross_power[bin] / sqrt(power[bin] * true_power[bin]);
    }
}

static bool measure_fields(field_power_estimator_t *estimator, const power_input_t *input,
                           error_info_t *error)
{
    double (*values)[K_BINS_MAX] = estimator->spectra->values;
    const field_sample_reader_t *samples = &input->samples;
    compute_window(estimator, input->survey);
    average_linear_power(estimator, input->linear_power);
    if (input->truth)
        measure_windowed_power(estimator, input->truth, estimator->true_modes,
                               values[POWER_OF_TRUTH]);
    accumulate_field(estimator, input->mean, 1, values[POWER_OF_MEAN],
                     values[POWER_MEAN_CORRELATION]);
    for (size_t i = 0; i < samples->count; i++) {
        float *sample = samples->read_sample(samples->context, i, error);
        if (!sample)
            return false;
        accumulate_field(estimator, sample, 1 / (double)samples->count, values[POWER_OF_SAMPLES],
                         values[POWER_SAMPLE_CORRELATION]);
        free(sample);
    }
    estimator->spectra->bin_count = estimator->bins->count;
    for (size_t bin = 0; bin < estimator->bins->count; bin++) {
        values[POWER_WAVENUMBER][bin] = estimator->bins->mean_k[bin];
        values[POWER_MODE_COUNT][bin] = estimator->bins->mode_counts[bin];
        values[POWER_SLOPE][bin] = values[POWER_MEAN_CORRELATION][bin] *
                                   sqrt(values[POWER_OF_TRUTH][bin] / values[POWER_OF_MEAN][bin]);
        if (samples->count == 0)
            values[POWER_OF_SAMPLES][bin] = values[POWER_SAMPLE_CORRELATION][bin] = NAN;
    }
    return true;
}

bool power_measure_spectra(const power_input_t *input, const execution_context_t *execution,
                           power_spectra_t *spectra, error_info_t *error)
{
    const mesh_t *mesh = &input->survey->mesh;
    mesh_context_t *context = mesh_context_create(mesh, execution, error);
    if (!context)
        return false;
    *spectra =
        (power_spectra_t){.quantity_count = input->truth ? POWER_QUANTITY_COUNT : POWER_OF_TRUTH};
    field_power_estimator_t estimator = {context, mesh_workspace_make(mesh, &context->backend),
                                         k_bins_create_linear(mesh, error), .spectra = spectra};
    estimator.window = mesh_allocate_field(&estimator.workspace);
    if (input->truth)
        estimator.true_modes = mesh_allocate_modes(&estimator.workspace);
    mesh_reserve_scratch(&estimator.workspace, 1);
    bool ok = estimator.bins && mesh_workspace_check(&estimator.workspace, error) &&
              measure_fields(&estimator, input, error);
    free(estimator.bins);
    mesh_workspace_release(&estimator.workspace);
    mesh_context_destroy(context);
    return ok;
}
