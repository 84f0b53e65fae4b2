#include "field/models/lognormal/likelihood.h"

#include "compute/simd.h"

lognormal_rate_t lognormal_get_rate(const lognormal_posterior_t *posterior,
                                    const double *parameters)
{
    double bias = exp(parameters[LOGNORMAL_LOG_BIAS]);
    double log_mean = parameters[LOGNORMAL_LOG_MEAN_COUNT] - bias * bias * posterior->variance / 2;
    return (lognormal_rate_t){(float)bias, (float)log_mean};
}

/* `is_overdispersed` and `needs_sums` are constants at each call, so each combination compiles to
 * its own loop. */
ALWAYS_INLINE void run_gradient_loop(const lognormal_posterior_t *posterior, lognormal_rate_t rate,
                                     size_t x, float *plane, lognormal_sums_t *sums,
                                     bool is_overdispersed, bool needs_sums)
{
    size_t plane_cell_count = mesh_get_plane_cell_count(&posterior->mesh);
    const float *counts = posterior->counts + x * plane_cell_count;
    const float *completeness = posterior->completeness + x * posterior->completeness_stride;
    float beta = (float)posterior->beta;
    double potential = 0;
    double residual_sum = 0;
    double weighted_residual_sum = 0;
#pragma omp simd reduction(+ : potential, residual_sum, weighted_residual_sum)
    for (size_t i = 0; i < plane_cell_count; i++) {
        float exponent = rate.bias * plane[i] + rate.log_mean;
        float mean = completeness[i] * expf(exponent);
        float residual = mean - counts[i];
        if (is_overdispersed)
            residual /= 1 + mean / beta;
        if (needs_sums) {
            float rate_term = is_overdispersed ? (counts[i] + beta) * log1pf(mean / beta) : mean;
            potential += rate_term - (double)counts[i] * exponent;
            residual_sum += residual;
            weighted_residual_sum += residual * plane[i];
        }
        plane[i] = rate.bias * residual;
    }
    if (needs_sums)
        *sums = (lognormal_sums_t){potential, residual_sum, weighted_residual_sum};
}

VECTORISED void lognormal_compute_gradient(const lognormal_posterior_t *posterior,
                                           lognormal_rate_t rate, size_t x, float *plane,
                                           lognormal_sums_t *sums)
{
    bool is_overdispersed = isfinite(posterior->beta);
    if (is_overdispersed && sums)
        run_gradient_loop(posterior, rate, x, plane, sums, true, true);
    else if (is_overdispersed)
        run_gradient_loop(posterior, rate, x, plane, sums, true, false);
    else if (sums)
        run_gradient_loop(posterior, rate, x, plane, sums, false, true);
    else
        run_gradient_loop(posterior, rate, x, plane, sums, false, false);
}

VECTORISED void lognormal_accumulate_curvature(const lognormal_posterior_t *posterior,
                                               lognormal_rate_t rate, size_t x, const float *plane,
                                               float model_weight,
                                               const lognormal_curvature_t *curvature)
{
    size_t plane_cell_count = mesh_get_plane_cell_count(&posterior->mesh);
    const float *counts = posterior->counts + x * plane_cell_count;
    const float *completeness = posterior->completeness + x * posterior->completeness_stride;
    float *field = curvature->field + x * plane_cell_count;
    float *field_bias =
        curvature->field_bias ? curvature->field_bias + x * plane_cell_count : nullptr;
    float dispersion = (float)(1 / posterior->beta);
    float weight = 1 / (float)curvature->draw_count;
    float bias = rate.bias;
    float offset = bias * (float)posterior->variance;
#pragma omp simd
    for (size_t i = 0; i < plane_cell_count; i++) {
        float mean = completeness[i] * expf(bias * plane[i] + rate.log_mean);
        mean = model_weight * mean + (1 - model_weight) * counts[i];
        float variance_ratio = 1 + dispersion * mean;
        float gradient = bias * (mean - counts[i]) / variance_ratio;
        float cell_curvature =
            bias * bias * mean * (1 + dispersion * counts[i]) / (variance_ratio * variance_ratio);
        field[i] += weight * (cell_curvature - field[i]);
        if (field_bias)
            field_bias[i] +=
                weight * (gradient + cell_curvature * (plane[i] - offset) - field_bias[i]);
    }
}

double lognormal_evaluate_parameters(const lognormal_posterior_t *posterior,
                                     const double *parameters, const lognormal_sums_t *sums,
                                     double *gradient)
{
    double log_bias = parameters[LOGNORMAL_LOG_BIAS];
    double bias = exp(log_bias);
    gradient[LOGNORMAL_LOG_BIAS] =
        log_bias + bias * (sums->weighted_residual - bias * posterior->variance * sums->residual);
    gradient[LOGNORMAL_LOG_MEAN_COUNT] = sums->residual;
    return posterior->is_sampled[LOGNORMAL_LOG_BIAS] ? log_bias * log_bias / 2 : 0;
}
