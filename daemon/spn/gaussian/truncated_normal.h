/* The standard normal distribution truncated to [low, high]. Bounds may be infinite. Masses are
 * logarithms, so that intervals far into a tail keep their precision. */
#pragma once

#include "common/macros.h"
#include "compute/simd.h"

#include <stddef.h>

constexpr double SPN_LOG_SQRT_2PI = 0.91893853320467274178;

/* The PDF and the CDF clamp `x`, because libmvec takes a slow path when a result underflows. */
ALWAYS_INLINE double spn_normal_pdf(double x)
{
    return exp(-MIN(0.5 * x * x, 600) - SPN_LOG_SQRT_2PI);
}

ALWAYS_INLINE double spn_normal_cdf(double x)
{
    return 0.5 * erfc(MIN(MAX(-x * M_SQRT1_2, -25), 25));
}

/* Returns E[max(0, x + N(0, 1))], which tends to 0 for x << 0 and to x for x >> 0. */
ALWAYS_INLINE double spn_compute_smooth_ramp(double x)
{
    return x * spn_normal_cdf(x) + spn_normal_pdf(x);
}

typedef struct {
    double log_mass;
    double mean;
    double variance;
} spn_truncated_moments_t;

spn_truncated_moments_t spn_truncate_normal(double low, double high);

/* Vectorized spn_truncate_normal for `count` intervals. */
void spn_truncate_normals(size_t count, const double *low, const double *high, double *log_masses,
                          double *means, double *variances);

double spn_invert_truncated_cdf(double low, double high, double probability);

/* Vectorized spn_invert_truncated_cdf, accurate to 1e-8. Also fills `log_masses`. */
void spn_invert_truncated_cdfs(size_t count, const double *low, const double *high,
                               const double *probabilities, double *quantiles, double *log_masses);
