#include "spn/learn/observed/noisy_conditioning.h"

#include "common/macros.h"
#include "spn/gaussian/truncated_normal.h"

static constexpr size_t NODE_COUNT = 32;
static constexpr double QUADRATURE_RADIUS = 5.0; /* in standard deviations */
static constexpr double MIN_VARIANCE = 1e-14;

static spn_truncated_moments_t apply_noisy_interval(const spn_measurement_t *cell, double mean,
                                                    double variance)
{
    double total_sd = sqrt(variance + cell->sd * cell->sd);
    double gain = variance / total_sd;
    spn_truncated_moments_t truncated =
        spn_truncate_normal((cell->low - mean) / total_sd, (cell->high - mean) / total_sd);
    return (spn_truncated_moments_t){truncated.log_mass, mean + gain * truncated.mean,
                                     variance - gain * gain * (1 - truncated.variance)};
}

/* These replace each of NODE_COUNT true `values` by the likelihood of `cell`. */
ALWAYS_INLINE void compute_point_likelihoods(const spn_measurement_t *cell, double *restrict values)
{
    double precision = 1 / cell->sd;
#pragma omp simd
    for (size_t i = 0; i < NODE_COUNT; i++)
        values[i] = spn_normal_pdf((cell->low - values[i]) * precision);
}

ALWAYS_INLINE void compute_interval_likelihoods(const spn_measurement_t *cell,
                                                double *restrict values)
{
    double precision = 1 / cell->sd;
#pragma omp simd
    for (size_t i = 0; i < NODE_COUNT; i++)
        values[i] = spn_normal_cdf((cell->high - values[i]) * precision) -
                    spn_normal_cdf((cell->low - values[i]) * precision);
}

/* Integrates by the midpoint rule where both the Gaussian and the likelihood are significant, or
 * over the gap between those ranges. */
VECTORISED static spn_truncated_moments_t apply_noisy_value(const spn_variable_t *variable,
                                                            const spn_measurement_t *cell,
                                                            double mean, double variance)
{
    double sd = sqrt(variance);
    double low = MAX((cell->latent_low - mean) / sd, -QUADRATURE_RADIUS);
    double high = MIN((cell->latent_high - mean) / sd, QUADRATURE_RADIUS);
    double start = MIN(low, high);
    double step = (fabs(high - low) + 1e-9) / NODE_COUNT;
    double scores[NODE_COUNT];
    double weights[NODE_COUNT];
    for (int i = 0; i < (int)NODE_COUNT; i++) {
        scores[i] = start + (i + 0.5) * step;
        weights[i] = mean + sd * scores[i];
    }
    spn_decode_latents(variable, NODE_COUNT, weights);
    if (cell->low == cell->high)
        compute_point_likelihoods(cell, weights);
    else
        compute_interval_likelihoods(cell, weights);
    double mass = 0;
    double first_moment = 0;
    double second_moment = 0;
#pragma omp simd reduction(+ : mass, first_moment, second_moment)
    for (size_t i = 0; i < NODE_COUNT; i++) {
        double weight = weights[i] * spn_normal_pdf(scores[i]) + 1e-300;
        mass += weight;
        first_moment += weight * scores[i];
        second_moment += weight * scores[i] * scores[i];
    }
    double shift = first_moment / mass;
    return (spn_truncated_moments_t){log(mass * step), mean + sd * shift,
                                     variance * MAX(second_moment / mass - shift * shift, 0)};
}

/* Adds `mean_gain` times column `latent` of the covariance to the mean, and subtracts
 * `variance_gain` times its outer product from the covariance. */
ALWAYS_INLINE void update_moments(size_t dimension, size_t latent, double mean_gain,
                                  double variance_gain, double *moments)
{
    double *covariance = moments + dimension;
    double column[SPN_MAX_LEAF_LATENTS];
    for (size_t i = 0; i < dimension; i++)
        column[i] = covariance[latent * dimension + i];
    for (size_t i = 0; i < dimension; i++) {
        moments[i] += mean_gain * column[i];
        for (size_t j = 0; j < dimension; j++)
            covariance[i * dimension + j] -= variance_gain * column[i] * column[j];
    }
}

ALWAYS_INLINE double apply_measurements(size_t dimension, const spn_measurements_t *measurements,
                                        const spn_measurement_t *cells, double *moments)
{
    double log_likelihood = 0;
    double determinant = 1;
    for (size_t i = 0; i < dimension; i++) {
        if (cells[i].kind != SPN_MEASURED_POINT)
            continue;
        double variance =
            MAX(moments[(i + 1) * dimension + i], MIN_VARIANCE) + cells[i].sd * cells[i].sd;
        double precision = 1 / variance;
        double residual = cells[i].low - moments[i];
        log_likelihood -= 0.5 * residual * residual * precision + SPN_LOG_SQRT_2PI;
        determinant *= variance;
        update_moments(dimension, i, residual * precision, precision, moments);
    }
    for (size_t i = 0; i < dimension; i++) {
        if (cells[i].kind <= SPN_MEASURED_POINT)
            continue;
        const spn_variable_t *variable =
            &measurements->encoded->variables[measurements->variables[i]];
        double variance = MAX(moments[(i + 1) * dimension + i], MIN_VARIANCE);
        spn_truncated_moments_t posterior =
            cells[i].kind == SPN_MEASURED_INTERVAL
                ? apply_noisy_interval(&cells[i], moments[i], variance)
                : apply_noisy_value(variable, &cells[i], moments[i], variance);
        log_likelihood += posterior.log_mass;
        update_moments(dimension, i, (posterior.mean - moments[i]) / variance,
                       (variance - posterior.variance) / (variance * variance), moments);
    }
    return log_likelihood - 0.5 * log(MAX(determinant, 1e-300));
}

double spn_condition_on_measurements(const spn_measurements_t *measurements,
                                     const spn_measurement_t *cells, double *moments)
{
    /* A constant dimension unrolls the loops for the usual relation between two columns. */
    return measurements->latent_count == 2
               ? apply_measurements(2, measurements, cells, moments)
               : apply_measurements(measurements->latent_count, measurements, cells, moments);
}
