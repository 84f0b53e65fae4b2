#include "field/fit/white_noise.h"

#include "field/fit/spectrum.h"
#include "field/mesh/fft.h"

#include <stdio.h>

/* Tolerated errors of an approximate model, as standard deviations: in the power of a band, in the
 * mean of μ² − 1/3, and in the skewness and excess kurtosis at SMOOTHING_RADIUS in Mpc/h. */
constexpr double POWER_TOLERANCE = 0.05;
constexpr double QUADRUPOLE_TOLERANCE = 0.006;
constexpr double SKEWNESS_TOLERANCE = 0.22;
constexpr double KURTOSIS_TOLERANCE = 0.28;
constexpr double SMOOTHING_RADIUS = 8;

/* A reconstruction underestimates the peaks of dense tracers, so the draws of a correct survey have
 * a skewness of down to -0.8, and the kurtosis that a lognormal variable of that skewness has. */
constexpr double NEGATIVE_SKEWNESS_TOLERANCE = 0.3;
constexpr double KURTOSIS_PER_SQUARED_SKEWNESS = 16.0 / 9;

constexpr double MAX_NYQUIST_FRACTION = 0.8;

typedef struct {
    fit_spectrum_t spectrum;
    double mode_counts[FIT_BAND_COUNT], powers[FIT_BAND_COUNT], quadrupoles[FIT_DIRECTION_COUNT];
} noise_power_t;

static void add_mode(void *context, const fit_mode_t *mode)
{
    noise_power_t *sums = context;
    sums->mode_counts[mode->band] += mode->multiplicity;
    sums->powers[mode->band] += mode->multiplicity * fit_get_power(&sums->spectrum, mode);
    for (size_t i = 0; i < FIT_DIRECTION_COUNT; i++)
        sums->quadrupoles[i] += mode->multiplicity * fit_get_quadrupole(&sums->spectrum, mode, i);
}

static const char *describe_model_cause(const fit_sample_field_t *field)
{
    return field->input->models_velocities
               ? "check \"bias\", \"sigma8\", the power spectrum and the completeness"
               : "a model without gravity fits evolved tracers only roughly, so use the model "
                 "\"birth\", or larger cells and the right \"bias\"";
}

static void test_bands(const fit_sample_field_t *field, const noise_power_t *sums)
{
    fit_result_t worst = {};
    size_t worst_band = 0;
    for (size_t band = 0; band < FIT_BAND_COUNT; band++) {
        if (sums->mode_counts[band] == 0)
            continue;
        fit_result_t result = {.value = sums->powers[band] / sums->mode_counts[band] /
                                        mesh_get_cell_volume(&field->mesh),
                               .expected = 1};
        result.z = fit_compute_power_z(
            result.value, sums->mode_counts[band] * field->volume_fraction, POWER_TOLERANCE);
        snprintf(result.name, sizeof result.name, "noise_power_below_%g", FIT_BAND_EDGES[band + 1]);
        if (fabs(fit_add_result(field->report, result)) > fabs(worst.z)) {
            worst = result;
            worst_band = band;
        }
    }
    if (fabs(worst.z) > FIT_MAX_Z)
        warning_list_add(
            &field->report->warnings, "power_mismatch",
            "the model does not fit: a posterior draw has %.2f times the prior's power "
            "at k = %g to %g h/Mpc (%.1f sigma); %s",
            worst.value, FIT_BAND_EDGES[worst_band], FIT_BAND_EDGES[worst_band + 1], fabs(worst.z),
            describe_model_cause(field));
}

static void test_directions(const fit_sample_field_t *field, const noise_power_t *sums)
{
    double mode_count = 0, power = 0;
    for (size_t band = 0; band < FIT_BAND_COUNT; band++) {
        mode_count += sums->mode_counts[band];
        power += sums->powers[band];
    }
    if (!(power > 0))
        return;
    size_t worst = 0;
    for (size_t i = 0; i < FIT_DIRECTION_COUNT; i++)
        worst = fabs(sums->quadrupoles[i]) > fabs(sums->quadrupoles[worst]) ? i : worst;
    double value = sums->quadrupoles[worst] / power;
    double z =
        value / hypot(sqrt(2 * FIT_QUADRUPOLE_VARIANCE / (mode_count * field->volume_fraction)),
                      QUADRUPOLE_TOLERANCE);
    if (fabs(fit_add_result(field->report, (fit_result_t){"noise_anisotropy", value, 0, z})) >
        FIT_MAX_Z)
        warning_list_add(
            &field->report->warnings, "anisotropic_field",
            "the model does not fit: a posterior draw has about %+.0f%% more power "
            "along the direction \"%s\" than across it (%.1f sigma); %s",
            100 * value / FIT_QUADRUPOLE_VARIANCE, FIT_DIRECTION_NAMES[worst], fabs(z),
            field->input->models_velocities
                ? "check \"line_of_sight\" and \"velocity_dispersion\", and for redshift errors"
                : "the model omits redshift-space distortions, which \"birth\" includes");
}

static void test_gaussianity(fit_sample_field_t *field, mesh_field_t noise)
{
    double radius = fmax(SMOOTHING_RADIUS, mesh_get_max_spacing(&field->mesh));
    mesh_kernel_t kernel = mesh_borrow_kernel(&field->workspace);
    mesh_tabulate_gaussian(&field->mesh, radius, kernel.data);
    mesh_filter_field(field->context, noise, kernel, noise);
    mesh_return_kernel(&field->workspace, kernel);
    double sums[5] = {};
    for (size_t cell = 0; cell < mesh_get_cell_count(&field->mesh); cell++) {
        double term = pow(fit_get_window(field, cell), 2);
        for (size_t order = 0; order < 5; order++, term *= noise.data[cell])
            sums[order] += term;
    }
    double mean = sums[1] / sums[0], variance = sums[2] / sums[0] - mean * mean;
    double third = sums[3] / sums[0] - 3 * mean * variance - pow(mean, 3);
    double fourth =
        sums[4] / sums[0] - 4 * mean * third - 6 * mean * mean * variance - pow(mean, 4);
    double skewness = third / pow(variance, 1.5), kurtosis = fourth / (variance * variance) - 3;
    /* The variance of cumulant n is n! times the integral of the correlation to the power n. */
    double volume = field->volume_fraction * mesh_get_volume(&field->mesh);
    double skewness_sd = sqrt(6 * pow(4 * M_PI * radius * radius / 3, 1.5) / volume);
    double kurtosis_sd = sqrt(24 * pow(M_PI * radius * radius, 1.5) / volume);
    fit_result_t skewness_result = {.name = "noise_skewness", .value = skewness};
    skewness_result.z = skewness / hypot(skewness_sd, skewness < 0 ? NEGATIVE_SKEWNESS_TOLERANCE
                                                                   : SKEWNESS_TOLERANCE);
    fit_result_t kurtosis_result = {.name = "noise_kurtosis",
                                    .value = kurtosis,
                                    .expected =
                                        KURTOSIS_PER_SQUARED_SKEWNESS * pow(fmin(skewness, 0), 2)};
    kurtosis_result.z =
        (kurtosis - kurtosis_result.expected) / hypot(1.2 * kurtosis_sd, KURTOSIS_TOLERANCE);
    double z = fabs(fit_add_result(field->report, skewness_result));
    z = fmax(z, fit_add_result(field->report, kurtosis_result));
    if (z > FIT_MAX_Z)
        warning_list_add(
            &field->report->warnings, "non_gaussian_field",
            "the model does not fit: smoothed over %.0f Mpc/h, a posterior draw's white "
            "noise has a skewness of %.2f and an excess kurtosis of %.2f (%.1f sigma); %s",
            radius, skewness, kurtosis, z,
            skewness < 0 ? "check for unobserved regions that the mask omits"
                         : "check for repeated rows and extreme weights");
}

void fit_test_white_noise(fit_sample_field_t *field, mesh_field_t noise)
{
    mesh_field_t windowed = mesh_borrow_field(&field->workspace);
    float scale = (float)(1 / sqrt(field->mean_square_window));
    for (size_t cell = 0; cell < mesh_get_cell_count(&field->mesh); cell++)
        windowed.data[cell] = scale * fit_get_window(field, cell) * noise.data[cell];
    noise_power_t sums = {.spectrum = fit_compute_spectrum(field, windowed)};
    fit_visit_modes(&field->mesh, MAX_NYQUIST_FRACTION * M_PI / mesh_get_max_spacing(&field->mesh),
                    add_mode, &sums);
    fit_spectrum_release(field, &sums.spectrum);
    mesh_return_field(&field->workspace, windowed);
    test_bands(field, &sums);
    test_directions(field, &sums);
    test_gaussianity(field, noise);
}
