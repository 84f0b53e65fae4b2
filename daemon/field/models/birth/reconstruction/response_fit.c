/* A least-squares fit to each shell's power and to its μ²-weighted fraction. Each parameter has a
 * broad prior, which matters only where the data do not constrain it. */
#include "field/models/birth/reconstruction/response_fit.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_multifit_nlinear.h>

/* Systematic errors added to each bin. The response has too few terms to be exact, and without them
 * the many high-k modes would dominate the fit. */
constexpr double POWER_ERROR_FLOOR = 0.03;
constexpr double ANISOTROPY_ERROR_FLOOR = 0.01;

/* In (Mpc/h)². Only the Lagrangian part b − 1 of the bias depends on scale, as 1 + this × k². */
constexpr double LAGRANGIAN_BIAS_CURVATURE = 4;

constexpr size_t MAX_PARAMETERS = 5 + 2 * SURVEY_MAX_SAMPLES;

typedef struct {
    double *value;
    bool is_logarithmic; /* the prior is normal in ln(value) */
    double prior_centre, prior_width;
    double *standard_error; /* optional output */
} response_parameter_t;

typedef struct {
    const birth_context_t *birth;
    const birth_shell_power_t *power;
    birth_response_t *response;
    double previous_bias; /* of the first sample */
    size_t parameter_count;
    response_parameter_t parameters[MAX_PARAMETERS];
} response_fit_t;

static void add_parameter(response_fit_t *fit, double *value, bool is_logarithmic,
                          double prior_centre, double prior_width, double *standard_error)
{
    fit->parameters[fit->parameter_count++] =
        (response_parameter_t){value, is_logarithmic, prior_centre, prior_width, standard_error};
}

static void list_free_parameters(response_fit_t *fit)
{
    const birth_context_t *birth = fit->birth;
    birth_response_t *response = fit->response;
    for (size_t i = 0; i < response->sample_count; i++) {
        const tracer_sample_t *requested = &birth->survey->samples[i];
        birth_sample_response_t *sample = &response->samples[i];
        /* Mass weights raise the effective bias above the requested value. */
        if (isnan(requested->bias.value) || requested->tracers.masses)
            add_parameter(fit, &sample->bias, true, 1.5, 0.5, &sample->bias_error);
        if (isnan(requested->bias.slope))
            add_parameter(fit, &sample->slope, false, 0, 0.5, nullptr);
    }
    if (birth->rsd && isnan(birth->options->velocity_dispersion))
        add_parameter(fit, &response->virial_dispersion, true, 2, 0.8, nullptr);
    /* Signal and noise differ only in shape, so this prior and the last must be narrow. */
    add_parameter(fit, &response->higher_derivative_bias, false,
                  fmax(1 - 1 / fit->previous_bias, 0) * LAGRANGIAN_BIAS_CURVATURE, 0.35, nullptr);
    add_parameter(fit, &response->shot_noise_ratio, true, 0.8, 0.4, nullptr);
    /* Mass is conserved, so mass weights remove most of the noise on large scales. */
    add_parameter(fit, &response->noise_tilt, false, birth->is_mass_weighted ? -1 : 0, 0.25,
                  nullptr);
    /* Mode coupling scales as the square of the linear power. */
    double amplitude = birth->growth.effective.factor * birth->cosmology->sigma8 / 0.8;
    add_parameter(fit, &response->model_noise, true, 380 * pow(amplitude, 4), 0.2, nullptr);
}

/* `coordinate` is the offset from the prior's centre, in units of its width. */
static void set_parameter(const response_parameter_t *parameter, double coordinate)
{
    double offset = parameter->prior_width * fmin(fmax(coordinate, -12), 12);
    *parameter->value = parameter->is_logarithmic ? parameter->prior_centre * exp(offset)
                                                  : parameter->prior_centre + offset;
}

birth_response_t birth_make_initial_response(const birth_context_t *birth)
{
    const survey_t *survey = birth->survey;
    const growth_t *growth = &birth->growth.effective;
    /* Tracer exclusion and grouping act within a Lagrangian patch, which sets noise_radius. */
    birth_response_t response = {.sample_count = survey->sample_count,
                                 .noise_radius = birth->smoothing_radius * 4 / 3};
    if (birth->rsd) {
        response.growth_rate = growth->rate;
        response.virial_dispersion = birth->options->velocity_dispersion / growth->conformal_hubble;
    }
    for (size_t i = 0; i < survey->sample_count; i++) {
        const tracer_sample_t *sample = &survey->samples[i];
        response.samples[i] = (birth_sample_response_t){
            .bias = sample->bias.value,
            .slope = sample->bias.slope,
            .median_distance = sample->median_distance,
            .median_growth = cosmology_compute_growth(birth->cosmology, sample->redshift).factor};
    }
    response_fit_t fit = {.birth = birth, .response = &response, .previous_bias = 1.5};
    list_free_parameters(&fit);
    for (size_t i = 0; i < fit.parameter_count; i++)
        set_parameter(&fit.parameters[i], 0);
    return response;
}

static double compute_shell_noise(const birth_response_t *response, const radial_shell_t *shell)
{
    return response->shot_noise_ratio * shell->shot_noise + response->model_noise;
}

static double compute_shell_bias(const birth_response_t *response, const radial_shell_t *shell)
{
    return birth_compute_bias(&response->samples[shell->sample_index], shell->growth,
                              shell->distance);
}

/* Returns the tracers' large-scale power over the linear power at z = 0. */
static double compute_shell_signal(const birth_response_t *response, const radial_shell_t *shell)
{
    return pow(shell->growth * (compute_shell_bias(response, shell) + response->growth_rate / 3),
               2);
}

/* Returns the rms displacement per axis that the reference lacks: the square root of
 * ∫ P (1 − r²) dk / 6π², where r² is the fraction of a mode's power that the smoothed Wiener filter
 * recovers. Adds the shell's Fisher information, up to a constant, to `information`. */
static double compute_shell_dispersion(const response_fit_t *fit, const radial_shell_t *shell,
                                       double *information)
{
    constexpr double k_step = 0.005;
    const birth_context_t *birth = fit->birth;
    double signal =
        compute_shell_signal(fit->response, shell) / compute_shell_noise(fit->response, shell);
    double nyquist_k = M_PI / cbrt(mesh_get_cell_volume(&birth->survey->mesh)), variance = 0;
    for (int i = 0; i < 200; i++) {
        double k = (i + 0.5) * k_step, power = linear_power_evaluate(birth->spectrum, k);
        double recovered = k < nyquist_k ? signal * power / (1 + signal * power) : 0;
        double window = exp(-0.5 * k * k * pow(birth->smoothing_radius, 2));
        variance += power * (1 - recovered * window * (2 - window)) * k_step;
        *information += recovered * recovered * shell->volume_fraction * k * k;
    }
    return shell->growth * sqrt(variance / (6 * M_PI * M_PI));
}

/* Sets displacement_dispersion and aliasing_weight to information-weighted means over shells. */
static void average_shell_parameters(const response_fit_t *fit)
{
    birth_response_t *response = fit->response;
    double dispersion = 0, model_fraction = 0, aliasing_weight = 0, total_information = 1e-300;
    for (size_t i = 0; i < fit->power->shell_count; i++) {
        const radial_shell_t *shell = &fit->power->shells[i];
        double information = 0;
        double shell_dispersion = compute_shell_dispersion(fit, shell, &information);
        dispersion += information * shell_dispersion;
        aliasing_weight += information * compute_shell_signal(response, shell) /
                           compute_shell_noise(response, shell);
        model_fraction +=
            information * response->model_noise / compute_shell_noise(response, shell);
        total_information += information;
    }
    response->displacement_dispersion = dispersion / total_information;
    response->model_noise_fraction = model_fraction / total_information;
    response->aliasing_weight = aliasing_weight / total_information;
}

/* Sets `residuals` to the normalised residuals of one bin's power and μ²-weighted fraction. */
static void compute_bin_residuals(const response_fit_t *fit, const radial_shell_t *shell,
                                  size_t bin, double residuals[2])
{
    const birth_response_t *response = fit->response;
    double k = fit->power->mean_k[bin];
    /* The response is b + f μ². */
    double b = compute_shell_bias(response, shell) * birth_compute_density_transfer(response, k);
    double f =
        fit->birth->rsd ? shell->growth_rate * birth_compute_velocity_transfer(response, k) : 0;
    double prior = shell->growth * shell->growth * fit->power->prior_power[bin];
    double noise =
        birth_compute_noise_power(response, response->shot_noise_ratio * shell->shot_noise,
                                  response->model_noise, k) +
        compute_shell_signal(response, shell) * fit->power->aliased_power[bin];
    double power = prior * (b * b + 2 * b * f / 3 + f * f / 5) + noise;
    double mu2_weighted_power = prior * (b * b / 3 + 2 * b * f / 5 + f * f / 7) + noise / 3;

    /* The cube root of a sum of squares is approximately normal (Wilson and Hilferty 1931). */
    double variance = 2 / fmax(fit->power->mode_counts[bin] * shell->volume_fraction, 2);
    residuals[0] = 3 * (cbrt(shell->power[bin] / power) - 1 + variance / 9) /
                   hypot(sqrt(variance), POWER_ERROR_FLOOR);
    residuals[1] = 0;
    if (fit->birth->rsd && shell->power[bin] > 0)
        residuals[1] =
            (shell->mu2_weighted_power[bin] / shell->power[bin] - mu2_weighted_power / power) /
            hypot(sqrt(variance * 4 / 45), ANISOTROPY_ERROR_FLOOR);
}

/* The priors' residuals come first, then two for each shell and bin. */
static int compute_residuals(const gsl_vector *coordinates, void *context, gsl_vector *residuals)
{
    const response_fit_t *fit = context;
    size_t index = 0;
    for (; index < fit->parameter_count; index++) {
        set_parameter(&fit->parameters[index], gsl_vector_get(coordinates, index));
        gsl_vector_set(residuals, index, gsl_vector_get(coordinates, index));
    }
    for (size_t shell = 0; shell < fit->power->shell_count; shell++) {
        for (size_t bin = 0; bin < fit->power->bin_count; bin++) {
            double bin_residuals[2];
            compute_bin_residuals(fit, &fit->power->shells[shell], bin, bin_residuals);
            gsl_vector_set(residuals, index++, bin_residuals[0]);
            gsl_vector_set(residuals, index++, bin_residuals[1]);
        }
    }
    return GSL_SUCCESS;
}

static void store_solution(const response_fit_t *fit, gsl_multifit_nlinear_workspace *solver)
{
    size_t count = fit->parameter_count;
    double covariance[MAX_PARAMETERS * MAX_PARAMETERS];
    gsl_matrix_view view = gsl_matrix_view_array(covariance, count, count);
    gsl_multifit_nlinear_covar(gsl_multifit_nlinear_jac(solver), 0, &view.matrix);
    for (size_t i = 0; i < count; i++) {
        const response_parameter_t *parameter = &fit->parameters[i];
        set_parameter(parameter, gsl_vector_get(gsl_multifit_nlinear_position(solver), i));
        if (parameter->standard_error)
            *parameter->standard_error =
                *parameter->value * parameter->prior_width * sqrt(covariance[i * count + i]);
    }
}

bool birth_fit_response(birth_response_t *response, const birth_context_t *birth,
                        const birth_shell_power_t *power, error_info_t *error)
{
    response_fit_t fit = {.birth = birth,
                          .power = power,
                          .response = response,
                          .previous_bias = response->samples[0].bias};
    list_free_parameters(&fit);
    average_shell_parameters(&fit);

    gsl_multifit_nlinear_fdf problem = {.f = compute_residuals,
                                        .n = fit.parameter_count +
                                             2 * power->shell_count * power->bin_count,
                                        .p = fit.parameter_count,
                                        .params = &fit};
    gsl_multifit_nlinear_parameters method = gsl_multifit_nlinear_default_parameters();
    gsl_multifit_nlinear_workspace *solver =
        gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &method, problem.n, problem.p);
    if (!solver)
        return fail_no_memory(error);
    double prior_centres[MAX_PARAMETERS] = {};
    gsl_vector_view start = gsl_vector_view_array(prior_centres, fit.parameter_count);
    gsl_multifit_nlinear_init(&start.vector, &problem, solver);
    int stop_reason = 0;
    int status =
        gsl_multifit_nlinear_driver(200, 1e-6, 1e-6, 0, nullptr, nullptr, &stop_reason, solver);
    /* No progress at the first step means that the start is the minimum. */
    bool is_minimum = status == GSL_SUCCESS || stop_reason == GSL_ENOPROG;
    double residual_norm = gsl_blas_dnrm2(gsl_multifit_nlinear_residual(solver));
    bool ok = (is_minimum && isfinite(residual_norm)) ||
              fail_invalid_input(
                  error,
                  "cannot fit the bias and the noise to the tracers' power spectrum: "
                  "%s, residual norm %g; check the weights, the mask and the selection",
                  is_minimum ? "the power is not finite" : gsl_strerror(status), residual_norm);
    if (ok)
        store_solution(&fit, solver);
    gsl_multifit_nlinear_free(solver);
    return ok;
}
