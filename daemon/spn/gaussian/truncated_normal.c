#include "spn/gaussian/truncated_normal.h"

#include <gsl/gsl_cdf.h>

static constexpr double FAR_TAIL = 25.0;  /* above this, tail masses use an asymptotic series */
static constexpr double MAX_BOUND = 30.0; /* the mass above this is negligible if low < FAR_TAIL */
static constexpr double MIN_WIDTH = 1e-5; /* below this, a difference of tail masses cancels */
static constexpr double LARGE_BOUND = 1e100; /* replaces infinity where it may be multiplied by 0 */

/* Reflects the interval if necessary, so that high >= |low|. Returns -1 if it did, and 1
 * otherwise. */
static double reflect_interval(double *low, double *high)
{
    double from = MAX(*low, -LARGE_BOUND);
    double to = MIN(*high, LARGE_BOUND);
    double sign = from + to < 0 ? -1 : 1;
    *low = sign < 0 ? -to : from;
    *high = sign < 0 ? -from : to;
    return sign;
}

/* Applies the closed-form moments to a finite interval with high >= |low|. */
ALWAYS_INLINE void compute_central_moments(double low, double high, double *log_mass, double *mean,
                                           double *variance)
{
    double mass = 0.5 * (erfc(low * M_SQRT1_2) - erfc(high * M_SQRT1_2)) + 1e-300;
    double scale = exp(-SPN_LOG_SQRT_2PI) / mass;
    double low_density = exp(-0.5 * low * low) * scale;
    double high_density = exp(-0.5 * high * high) * scale;
    double first_moment = low_density - high_density;
    double central_moment =
        1 + low * low_density - high * high_density - first_moment * first_moment;
    *log_mass = log(mass);
    *mean = first_moment;
    *variance = MAX(central_moment, 0);
}

/* Returns Mills' ratio Q(x) / pdf(x), from its asymptotic series. */
static double compute_mills_ratio(double x)
{
    double r = 1 / (x * x);
    return (1 - r * (1 - 3 * r * (1 - 5 * r * (1 - 7 * r)))) / x;
}

static spn_truncated_moments_t compute_tail_moments(double low, double high)
{
    double width = high - low;
    double decay = exp(-0.5 * width * (high + low));
    double area = compute_mills_ratio(low) - decay * compute_mills_ratio(high);
    double mean = fmin(fmax((1 - decay) / area, low), high);
    /* The density is approximately exponential in the far tail. */
    double variance = 1 / (low * low) - width * width * decay / ((1 - decay) * (1 - decay));
    return (spn_truncated_moments_t){log(area) - 0.5 * low * low - SPN_LOG_SQRT_2PI, mean,
                                     fmax(variance, 0)};
}

spn_truncated_moments_t spn_truncate_normal(double low, double high)
{
    if (!(high > low))
        return (spn_truncated_moments_t){.log_mass = -INFINITY};
    double sign = reflect_interval(&low, &high);
    double width = high - low;
    double midpoint = 0.5 * (low + high);
    spn_truncated_moments_t result;
    if (width * (1 + midpoint) < MIN_WIDTH)
        result =
            (spn_truncated_moments_t){log(width) - 0.5 * midpoint * midpoint - SPN_LOG_SQRT_2PI,
                                      midpoint, width * width / 12};
    else if (low > FAR_TAIL)
        result = compute_tail_moments(low, high);
    else
        compute_central_moments(fmax(low, -MAX_BOUND), fmin(high, MAX_BOUND), &result.log_mass,
                                &result.mean, &result.variance);
    result.mean *= sign;
    return result;
}

/* Returns whether `log_mass` from compute_central_moments is accurate for [low, high]. */
ALWAYS_INLINE bool is_central(double low, double high, double log_mass)
{
    return (log_mass > -0.5 * FAR_TAIL * FAR_TAIL) & (high - low > MIN_WIDTH);
}

VECTORISED void spn_truncate_normals(size_t count, const double *low, const double *high,
                                     double *log_masses, double *means, double *variances)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) { /* `means` and `variances` hold the reflected bounds */
        double from = MIN(MAX(low[i], -MAX_BOUND), MAX_BOUND);
        double to = MIN(MAX(high[i], -MAX_BOUND), MAX_BOUND);
        means[i] = MAX(from, -to);
        variances[i] = MAX(to, -from);
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double mean = 0;
        compute_central_moments(means[i], variances[i], &log_masses[i], &mean, &variances[i]);
        means[i] = low[i] < -high[i] ? -mean : mean;
    }
    for (size_t i = 0; i < count; i++) {
        if (is_central(low[i], high[i], log_masses[i]))
            continue;
        spn_truncated_moments_t moments = spn_truncate_normal(low[i], high[i]);
        log_masses[i] = moments.log_mass;
        means[i] = moments.mean;
        variances[i] = moments.variance;
    }
}

double spn_invert_truncated_cdf(double low, double high, double probability)
{
    double sign = reflect_interval(&low, &high);
    double lower_fraction = sign > 0 ? probability : 1 - probability;
    double x = 0;
    if (low > FAR_TAIL)
        x = sqrt(low * low - 2 * log1p(lower_fraction * expm1(-0.5 * (high - low) * (high + low))));
    else
        x = gsl_cdf_ugaussian_Qinv((1 - lower_fraction) * spn_normal_cdf(-low) +
                                   lower_fraction * spn_normal_cdf(-high));
    return sign * fmin(fmax(x, low), high);
}

/* Returns the x >= 0 with Q(x) = `tail`: Abramowitz and Stegun 26.2.23, refined by one step of
 * Halley's method. */
ALWAYS_INLINE double invert_upper_tail(double tail)
{
    double t = sqrt(-2 * log(tail));
    double x = t - (2.515517 + t * (0.802853 + t * 0.010328)) /
                       (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
    double step = (spn_normal_cdf(-x) - tail) / spn_normal_pdf(x);
    return x + step / (1 - 0.5 * x * step);
}

VECTORISED void spn_invert_truncated_cdfs(size_t count, const double *low, const double *high,
                                          const double *probabilities, double *quantiles,
                                          double *log_masses)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) { /* `quantiles` holds the reflected upper tail masses */
        double upper_fraction = low[i] < -high[i] ? probabilities[i] : 1 - probabilities[i];
        double outer_mass = spn_normal_cdf(MIN(-high[i], low[i]));
        double mass = spn_normal_cdf(MIN(-low[i], high[i])) - outer_mass + 1e-300;
        quantiles[i] = outer_mass + upper_fraction * mass;
        log_masses[i] = log(mass);
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double tail = quantiles[i];
        double magnitude = invert_upper_tail(MIN(tail, 1 - tail) + 1e-200);
        double x = (tail > 0.5) == (low[i] < -high[i]) ? magnitude : -magnitude;
        quantiles[i] = MIN(MAX(x, low[i]), high[i]);
    }
    for (size_t i = 0; i < count; i++) {
        if (is_central(low[i], high[i], log_masses[i]))
            continue;
        log_masses[i] = spn_truncate_normal(low[i], high[i]).log_mass;
        quantiles[i] = spn_invert_truncated_cdf(low[i], high[i], probabilities[i]);
    }
}
