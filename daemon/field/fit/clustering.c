#include "field/fit/clustering.h"

#include "field/fit/spectrum.h"
#include "field/mesh/fft.h"

/* The highest wavenumbers of the tests, in h/Mpc, and their limit relative to the Nyquist one. */
constexpr double MAX_AMPLITUDE_K = 0.2;
constexpr double MAX_DIRECTION_K = 0.15;
constexpr double MAX_MODE_K = 0.08;
constexpr double MAX_NYQUIST_FRACTION = 0.75;

/* Tolerated errors of linear theory, measured on N-body haloes: in the power of one band, in the
 * amplitude, and in the mean of μ² − 1/3, which virial motions also lower by about that much. */
constexpr double BAND_TOLERANCE = 0.04;
constexpr double AMPLITUDE_TOLERANCE = 0.06;
constexpr double QUADRUPOLE_TOLERANCE = 0.012;

constexpr double MIN_BIAS = 0.4; /* no known tracer is less clustered */

/* A mode with n modes at or below its wavenumber fails if its power exceeds the expectation by
 * MODE_THRESHOLD + 1.25 ln n. The sum over all modes is a false-warning rate of about 1.5%. */
constexpr double MODE_THRESHOLD = 5.3;

typedef struct {
    fit_sample_field_t *field;
    growth_t growth;
    line_of_sight_t line_of_sight; /* as the model treats it */
    double max_k;
    mesh_kernel_t signal; /* the linear power, convolved with the window */
    fit_spectrum_t spectrum;
    struct {
        double mode_count, power, signal;
    } bands[FIT_BAND_COUNT];
    fit_clustering_t result;
    double beta; /* growth rate over bias */
    double quadrupoles[FIT_DIRECTION_COUNT], quadrupole_weight;
    fit_mode_t worst_mode;
    double worst_ratio, worst_excess;
} clustering_test_t;

static double evaluate_cell_power(const void *context, double k)
{
    const fit_sample_field_t *field = context;
    double spacing = cbrt(mesh_get_cell_volume(&field->mesh));
    return linear_power_evaluate(field->input->spectrum, k) * exp(-k * k * spacing * spacing / 12);
}

void fit_tabulate_cell_power(const fit_sample_field_t *field, mesh_kernel_t power)
{
    mesh_tabulate_modes(&field->mesh, evaluate_cell_power, field, power.data);
}

/* The convolution is the product of the correlation functions of the field and of the window. */
static void convolve_with_window(fit_sample_field_t *field, mesh_kernel_t power)
{
    size_t cell_count = mesh_get_cell_count(&field->mesh),
           mode_count = mesh_get_mode_count(&field->mesh);
    mesh_field_t window = mesh_borrow_field(&field->workspace);
    mesh_field_t correlation = mesh_borrow_field(&field->workspace);
    mesh_modes_t modes = mesh_borrow_modes(&field->workspace);
    for (size_t cell = 0; cell < cell_count; cell++)
        window.data[cell] = fit_get_window(field, cell) / (float)sqrt(field->mean_square_window);
    mesh_transform_forward(field->context, window, modes);
    for (size_t mode = 0; mode < mode_count; mode++)
        modes.data[mode] = crealf(modes.data[mode] * conjf(modes.data[mode]));
    mesh_transform_inverse(field->context, modes, window);
    for (size_t mode = 0; mode < mode_count; mode++)
        modes.data[mode] = power.data[mode];
    mesh_transform_inverse(field->context, modes, correlation);
    mesh_transform_forward_weighted(field->context, correlation, window, (mesh_kernel_t){},
                                    MESH_OVERWRITE, modes);
    for (size_t mode = 0; mode < mode_count; mode++)
        power.data[mode] = crealf(modes.data[mode]);
    mesh_return_modes(&field->workspace, modes);
    mesh_return_field(&field->workspace, correlation);
    mesh_return_field(&field->workspace, window);
}

static void measure_contrast(clustering_test_t *test)
{
    fit_sample_field_t *field = test->field;
    mesh_field_t contrast = mesh_borrow_field(&field->workspace);
    size_t cell_count = mesh_get_cell_count(&field->mesh);
    double variance = 0;
    for (size_t cell = 0; cell < cell_count; cell++) {
        double weight = fit_get_weight(field, cell) / sqrt(field->mean_square_window);
        contrast.data[cell] =
            (float)(weight * (field->counts.data[cell] - field->expected.data[cell]));
        variance += weight * weight * field->expected.data[cell] / (double)cell_count;
    }
    test->result.shot_noise =
        variance * field->mean_square_weight * mesh_get_cell_volume(&field->mesh);
    test->spectrum = fit_compute_spectrum(field, contrast);
    mesh_return_field(&field->workspace, contrast);
}

static void add_to_band(void *context, const fit_mode_t *mode)
{
    clustering_test_t *test = context;
    test->bands[mode->band].mode_count += mode->multiplicity;
    test->bands[mode->band].power += mode->multiplicity * fit_get_power(&test->spectrum, mode);
    test->bands[mode->band].signal += mode->multiplicity * test->signal.data[mode->index];
}

/* Fits the amplitude and the noise by reweighted least squares. It omits the first band, which a
 * fitted mean density and selection lower. The noise has a broad prior about the shot noise, since
 * groups and non-linear growth add to it. */
static void fit_amplitude(clustering_test_t *test)
{
    fit_clustering_t *result = &test->result;
    size_t last = FIT_BAND_COUNT - 1;
    while (last > 0 && test->bands[last].mode_count == 0)
        last--;
    result->amplitude = last < 2 ? NAN : 1;
    result->noise = result->shot_noise;
    for (int pass = 0; last >= 2 && pass < 4; pass++) {
        double noise_sd =
            0.3 * fmax(test->bands[last].power / test->bands[last].mode_count, result->shot_noise);
        double matrix[3] = {0, 0, pow(noise_sd, -2)}; /* signal², signal, 1 */
        double vector[2] = {0, result->shot_noise * matrix[2]};
        for (size_t band = 1; band <= last; band++) {
            double count = test->bands[band].mode_count;
            if (count == 0)
                continue;
            double signal = test->bands[band].signal / count,
                   power = test->bands[band].power / count;
            double model =
                fmax(result->amplitude, 0) * signal + fmax(result->noise, result->shot_noise / 2);
            double weight = pow(model, -2) / (2 / (count * test->field->volume_fraction) +
                                              BAND_TOLERANCE * BAND_TOLERANCE);
            matrix[0] += weight * signal * signal;
            matrix[1] += weight * signal;
            matrix[2] += weight;
            vector[0] += weight * signal * power;
            vector[1] += weight * power;
        }
        double determinant = matrix[0] * matrix[2] - matrix[1] * matrix[1];
        result->amplitude = (matrix[2] * vector[0] - matrix[1] * vector[1]) / determinant;
        result->noise = (matrix[0] * vector[1] - matrix[1] * vector[0]) / determinant;
        result->amplitude_error = sqrt(matrix[2] / determinant);
    }
    result->noise = fmax(result->noise, result->shot_noise / 2);
}

static double get_growth_rate(const clustering_test_t *test)
{
    return test->line_of_sight == LINE_OF_SIGHT_NONE ? 0 : test->growth.rate;
}

/* Kaiser's (1987) amplitude, D² ⟨(b + f μ²)²⟩. */
static double compute_amplitude(const clustering_test_t *test, double bias)
{
    double rate = get_growth_rate(test);
    return pow(test->growth.factor, 2) * (bias * bias + 2 * bias * rate / 3 + rate * rate / 5);
}

static double compute_bias(const clustering_test_t *test)
{
    double rate = get_growth_rate(test);
    double square = test->result.amplitude / pow(test->growth.factor, 2) - 4 * rate * rate / 45;
    return fmax(sqrt(fmax(square, 0)) - rate / 3, 0);
}

/* Returns false if the tracers are so weakly clustered that the other tests have no meaning. */
static bool test_amplitude(const clustering_test_t *test)
{
    const fit_sample_field_t *field = test->field;
    const fit_clustering_t *result = &test->result;
    double bias = compute_bias(test), given_bias = field->sample->bias.value;
    if (result->amplitude + FIT_MAX_Z * result->amplitude_error <
        compute_amplitude(test, MIN_BIAS)) {
        warning_list_add(
            &field->report->warnings, "weak_clustering",
            "%s: the clustering is that of a bias of %.2f, far below any real tracer's; "
            "the coordinates may come from different rows, or be random points or in "
            "another unit",
            field->label, bias);
        return false;
    }
    if (isnan(given_bias) || field->sample->tracers.masses)
        return true;
    double expected = compute_amplitude(test, given_bias);
    double sd = hypot(result->amplitude_error, AMPLITUDE_TOLERANCE * result->amplitude);
    /* The error grows with the amplitude, so it is taken between the measured and the given one. */
    double z = (result->amplitude - expected) / sd *
               fmin(sqrt(fmax(result->amplitude, 0.2 * expected) / expected), 2);
    fit_add_result(field->report, (fit_result_t){"bias", bias, given_bias, z});
    if (fabs(z) > (field->input->is_redshift_assumed ? 2 : FIT_MAX_Z))
        warning_list_add(
            &field->report->warnings, "bias_mismatch",
            "%s: the large-scale power is %.2f times that of the given bias of %g, and "
            "indicates a bias of %.2f (%.1f sigma); check \"bias\", \"sigma8\" (%g) and "
            "\"redshift\" (%.3g%s), or omit \"bias\"",
            field->label, result->amplitude / expected, given_bias, bias, fabs(z),
            field->input->cosmology->sigma8, field->sample->redshift,
            field->input->is_redshift_assumed ? ", by default" : "");
    return true;
}

static void add_to_quadrupoles(void *context, const fit_mode_t *mode)
{
    clustering_test_t *test = context;
    double signal = test->result.amplitude * test->signal.data[mode->index];
    double total = signal + test->result.noise;
    if (mode->band == 0)
        return;
    for (size_t i = 0; i < FIT_DIRECTION_COUNT; i++)
        test->quadrupoles[i] += mode->multiplicity * signal / (total * total) *
                                fit_get_quadrupole(&test->spectrum, mode, i);
    test->quadrupole_weight += mode->multiplicity * pow(signal / total, 2);
}

static void warn_of_direction(const clustering_test_t *test, double value, double expected,
                              double sd)
{
    const fit_sample_field_t *field = test->field;
    size_t best = 0;
    for (size_t i = 0; i < FIT_DIRECTION_COUNT; i++)
        best = test->quadrupoles[i] > test->quadrupoles[best] ? i : best;
    bool is_other_direction =
        best != test->line_of_sight && test->quadrupoles[best] / test->quadrupole_weight > 3 * sd;
    const char *cause =
        value < -0.07 ? "redshift errors or long fingers of god smear the positions, which the "
                        "model cannot undo"
        : is_other_direction
            ? "set \"line_of_sight\" to the direction of the redshift-space distortions"
        : value < expected ? "the positions may be in real space (\"line_of_sight\": \"none\"), or "
                             "have redshift errors"
                           : "check \"omega_m\", \"sigma8\" and the radial selection";
    warning_list_add(&field->report->warnings, "anisotropy_mismatch",
                     "%s: the power-weighted mean of mu^2 - 1/3 is %.3f, where the request implies "
                     "%.3f (%.1f sigma), and the power is highest in the direction \"%s\"; %s",
                     field->label, value, expected, fabs(value - expected) / sd,
                     FIT_DIRECTION_NAMES[best], cause);
}

static void test_direction(clustering_test_t *test)
{
    const fit_sample_field_t *field = test->field;
    fit_visit_modes(&field->mesh, fmin(test->max_k, MAX_DIRECTION_K), add_to_quadrupoles, test);
    size_t direction = test->line_of_sight;
    double beta = test->beta;
    double expected =
        (1.0 / 3 + 2 * beta / 5 + beta * beta / 7) / (1 + 2 * beta / 3 + beta * beta / 5) -
        1.0 / 3 - QUADRUPOLE_TOLERANCE;
    if (direction == LINE_OF_SIGHT_NONE) {
        direction = 0;
        expected = 0;
        for (size_t i = 0; i < FIT_DIRECTION_COUNT; i++)
            direction =
                fabs(test->quadrupoles[i]) > fabs(test->quadrupoles[direction]) ? i : direction;
    }
    double value = test->quadrupoles[direction] / test->quadrupole_weight;
    double sd = hypot(
        sqrt(2 * FIT_QUADRUPOLE_VARIANCE / (test->quadrupole_weight * field->volume_fraction)),
        QUADRUPOLE_TOLERANCE);
    if (fabs(fit_add_result(field->report, (fit_result_t){"anisotropy", value, expected,
                                                          (value - expected) / sd})) > FIT_MAX_Z)
        warn_of_direction(test, value, expected, sd);
}

static void find_worst_mode(void *context, const fit_mode_t *mode)
{
    clustering_test_t *test = context;
    double beta = test->beta;
    double boost = test->line_of_sight == LINE_OF_SIGHT_RADIAL ? 1 + beta / 2 : 1;
    if (test->line_of_sight < LINE_OF_SIGHT_RADIAL)
        boost = pow(1 + beta * pow(mode->direction[test->line_of_sight], 2), 2) /
                (1 + 2 * beta / 3 + beta * beta / 5);
    double amplitude = test->result.amplitude + test->result.amplitude_error / 2;
    double ratio = fit_get_power(&test->spectrum, mode) /
                   (boost * amplitude * test->signal.data[mode->index] + test->result.noise);
    double rank = fmax(pow(mode->k, 3) * test->spectrum.volume / (12 * M_PI * M_PI), 1);
    double excess = ratio - MODE_THRESHOLD - 1.25 * log(rank);
    if (excess > test->worst_excess) {
        test->worst_mode = *mode;
        test->worst_ratio = ratio;
        test->worst_excess = excess;
    }
}

static void test_largest_modes(clustering_test_t *test)
{
    const fit_sample_field_t *field = test->field;
    test->worst_excess = -INFINITY;
    fit_visit_modes(&field->mesh, fmin(test->max_k, MAX_MODE_K), find_worst_mode, test);
    double ratio = test->worst_ratio;
    fit_add_result(field->report,
                   (fit_result_t){"largest_mode", ratio, 1,
                                  FIT_MAX_Z * sqrt(ratio / (ratio - test->worst_excess))});
    const double *direction = test->worst_mode.direction;
    if (test->worst_excess > 0)
        warning_list_add(
            &field->report->warnings, "large_scale_excess",
            "%s: the wave of length %.0f Mpc/h along (%.1f, %.1f, %.1f) has %.1f times "
            "the expected power, and the chain takes it for real density and flow; "
            "check for duplicated or missing rows, and for completeness that the mask, "
            "the selection and the weights omit",
            field->label, 2 * M_PI / test->worst_mode.k, direction[0], direction[1], direction[2],
            ratio);
}

fit_clustering_t fit_test_clustering(fit_sample_field_t *field)
{
    const fit_input_t *input = field->input;
    clustering_test_t test = {
        .field = field,
        .growth = cosmology_compute_growth(input->cosmology, field->sample->redshift),
        .line_of_sight =
            input->models_velocities ? input->survey->line_of_sight : LINE_OF_SIGHT_NONE,
        .max_k = fmin(MAX_AMPLITUDE_K,
                      MAX_NYQUIST_FRACTION * M_PI / mesh_get_max_spacing(&field->mesh))};
    test.signal = mesh_borrow_kernel(&field->workspace);
    fit_tabulate_cell_power(field, test.signal);
    if (field->sample->completeness)
        convolve_with_window(field, test.signal);
    measure_contrast(&test);
    fit_visit_modes(&field->mesh, test.max_k, add_to_band, &test);
    fit_amplitude(&test);
    if (isfinite(test.result.amplitude) && test_amplitude(&test) && test.result.amplitude > 0) {
        test.beta = get_growth_rate(&test) / fmax(compute_bias(&test), MIN_BIAS);
        if (input->models_velocities)
            test_direction(&test);
        test_largest_modes(&test);
    } else {
        test.result.amplitude = NAN;
    }
    mesh_return_kernel(&field->workspace, test.signal);
    fit_spectrum_release(field, &test.spectrum);
    return test.result;
}
