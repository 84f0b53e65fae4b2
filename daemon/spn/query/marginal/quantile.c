#include "spn/query/marginal/quantile.h"

#include <gsl/gsl_cdf.h>

static constexpr double TOLERANCE = 1e-9; /* on the probability, relative to the smaller tail */
/* Bounds the Taylor coefficient of degree TAYLOR_DEGREE + 1 of the standard normal CDF, by Cramer's
 * inequality. */
static constexpr double REMAINDER_BOUND = 2.1e-5;

static constexpr size_t MAX_ITERATIONS = 200;
static constexpr size_t MAX_SERIES_ITERATIONS = 5;

/* An enumerator, because `#pragma GCC unroll` rejects a constexpr. */
enum {
    TAYLOR_DEGREE = 10
};

/* Returns the CDF at `latent`. Also sets `*density`, unless `density` is nullptr. */
VECTORISED static double evaluate_cdf(const spn_marginal_t *marginal, double latent,
                                      double *density)
{
    double cdf_sums[SPN_TERM_LANES] = {};
    double pdf_sums[SPN_TERM_LANES] = {};
    for (size_t offset = 0; offset < marginal->gaussian_count; offset += SPN_TERM_LANES) {
        const double *weights = marginal->weights + offset;
        const double *means = marginal->means + offset;
        const double *sds = marginal->sds + offset;
        SPN_FOR_TERM_LANES()
        cdf_sums[i] += weights[i] * spn_normal_cdf((latent - means[i]) / sds[i]);
        if (density) {
            SPN_FOR_TERM_LANES()
            pdf_sums[i] += weights[i] / sds[i] * spn_normal_pdf((latent - means[i]) / sds[i]);
        }
    }
    double cdf = spn_sum_term_lanes(cdf_sums);
    double pdf = spn_sum_term_lanes(pdf_sums);
    for (size_t i = 0; i < marginal->selection_terms.count; i++) {
        const spn_selection_term_t *term = &marginal->selection_terms.items[i];
        cdf += term->weight * spn_compute_selection_cdf(&term->distribution, latent);
        pdf += density ? term->weight * spn_compute_selection_pdf(&term->distribution, latent) : 0;
    }
    for (size_t i = 0; i < marginal->univariate_terms.count; i++) {
        const spn_univariate_term_t *term = &marginal->univariate_terms.items[i];
        cdf += term->weight * spn_univariate_get_moment(&term->leaf, 0, latent);
        pdf = NAN; /* the CDF may be discontinuous; NaN forces bisection */
    }
    if (density)
        *density = pdf;
    return cdf;
}

double spn_compute_latent_cdf(const spn_marginal_t *marginal, double latent)
{
    if (isinf(latent))
        return latent > 0 ? marginal->continuous_mass : 0;
    return evaluate_cdf(marginal, latent, nullptr);
}

double spn_compute_continuous_cdf(const spn_marginal_t *marginal, double value)
{
    double low = 0;
    double high = 0;
    if (!spn_encode_interval(marginal->variable, -INFINITY, value, &low, &high))
        return 0;
    return spn_compute_latent_cdf(marginal, high);
}

/* Sets `coefficients` to the Taylor series at `latent` of the CDF of the Gaussian terms, whose
 * derivatives are Hermite polynomials times the density. Returns a bound on the next
 * coefficient. */
VECTORISED static double expand_cdf(const spn_marginal_t *marginal, double latent,
                                    double *coefficients)
{
    double sums[TAYLOR_DEGREE + 2][SPN_TERM_LANES] = {};
    for (size_t offset = 0; offset < marginal->gaussian_count; offset += SPN_TERM_LANES) {
        double precisions[SPN_TERM_LANES];
        double z_scores[SPN_TERM_LANES];
        double densities[SPN_TERM_LANES];
        const double *weights = marginal->weights + offset;
        SPN_FOR_TERM_LANES()
        {
            precisions[i] = 1 / marginal->sds[offset + i];
            z_scores[i] = (latent - marginal->means[offset + i]) * precisions[i];
            sums[0][i] += weights[i] * spn_normal_cdf(z_scores[i]);
            densities[i] = spn_normal_pdf(z_scores[i]);
        }
        SPN_FOR_TERM_LANES()
        {
            double scale = weights[i] * precisions[i];
            double derivative = densities[i];
            double previous = 0;
#pragma GCC unroll TAYLOR_DEGREE
            for (int degree = 1; degree <= TAYLOR_DEGREE; degree++) {
                sums[degree][i] += scale * derivative;
                double next = -z_scores[i] * derivative - (degree - 1) * previous;
                previous = derivative;
                derivative = next;
                scale *= precisions[i];
            }
            sums[TAYLOR_DEGREE + 1][i] += scale;
        }
    }
    double factorial = 1;
    for (int degree = 0; degree <= TAYLOR_DEGREE; factorial *= ++degree)
        coefficients[degree] = spn_sum_term_lanes(sums[degree]) / factorial;
    return REMAINDER_BOUND * spn_sum_term_lanes(sums[TAYLOR_DEGREE + 1]);
}

/* One iteration on the equation CDF(latent) = mass. */
typedef struct {
    double residual; /* CDF - mass, before the step */
    double length;
    double next_residual; /* estimate of |CDF - mass| after the step */
} root_step_t;

/* Steps to the root of the Taylor series, which costs little more than one CDF evaluation and
 * usually converges in one step. Falls back to a Newton step. */
static root_step_t compute_series_step(const spn_marginal_t *marginal, double latent, double mass,
                                       double tolerance)
{
    double coefficients[TAYLOR_DEGREE + 1];
    double remainder_bound = expand_cdf(marginal, latent, coefficients);
    double residual = coefficients[0] -= mass;
    double newton_length = -residual / coefficients[1];
    double length = newton_length;
    double next_residual = INFINITY;
    for (size_t i = 0; i < MAX_SERIES_ITERATIONS && next_residual > 0.1 * tolerance; i++) {
        double value = coefficients[TAYLOR_DEGREE];
        double slope = 0;
        for (size_t degree = TAYLOR_DEGREE; degree-- > 0;) {
            slope = slope * length + value;
            value = value * length + coefficients[degree];
        }
        length -= value / slope;
        next_residual = fabs(value);
    }
    next_residual += remainder_bound * __builtin_powi(fabs(length), TAYLOR_DEGREE + 1);
    return next_residual < fabs(residual) ? (root_step_t){residual, length, next_residual}
                                          : (root_step_t){residual, newton_length, fabs(residual)};
}

static root_step_t compute_newton_step(const spn_marginal_t *marginal, double latent, double mass)
{
    double density = 0;
    double residual = evaluate_cdf(marginal, latent, &density) - mass;
    double tail_mass = MIN(mass, marginal->continuous_mass - mass);
    return (root_step_t){residual, -residual / density, 10 * residual * residual / tail_mass};
}

/* Iterates from the quantile of the moment-matched Gaussian, safeguarded by bisection within
 * Chebyshev's bounds. */
double spn_compute_latent_quantile(const spn_marginal_t *marginal, double mass)
{
    double probability = fmin(fmax(mass / marginal->continuous_mass, 1e-12), 1 - 1e-12);
    spn_truncated_moments_t moments = spn_compute_latent_moments(marginal);
    double sd = sqrt(moments.variance);
    double low = moments.mean - sd / sqrt(probability);
    double high = moments.mean + sd / sqrt(1 - probability);
    double latent = moments.mean + sd * gsl_cdf_ugaussian_Pinv(probability);
    double tolerance = TOLERANCE * MIN(probability, 1 - probability) * marginal->continuous_mass;
    mass = probability * marginal->continuous_mass;
    bool is_gaussian =
        marginal->selection_terms.count == 0 && marginal->univariate_terms.count == 0;
    for (size_t i = 0; i < MAX_ITERATIONS && high - low > 1e-10 * sd; i++) {
        root_step_t step = is_gaussian ? compute_series_step(marginal, latent, mass, tolerance)
                                       : compute_newton_step(marginal, latent, mass);
        *(step.residual < 0 ? &low : &high) = latent;
        double next = latent + step.length;
        bool is_inside = next >= low && next <= high;
        if (is_inside && step.next_residual < tolerance)
            return next;
        latent = is_inside && i % 8 != 7 ? next : 0.5 * (low + high);
    }
    return high;
}

/* An infinite fill value has a rank, but one such as -99 has none. */
static bool is_finite_fill(const spn_variable_t *variable, size_t level)
{
    return spn_is_fill_level(variable, level) && isfinite(variable->levels[level]);
}

double spn_compute_quantile(const spn_marginal_t *marginal, double probability)
{
    const spn_variable_t *variable = marginal->variable;
    double level_mass = 0; /* of the preceding levels */
    double last_level = NAN;
    double fill_mass = 0;
    for (size_t level = 0; level < variable->level_count; level++)
        fill_mass += is_finite_fill(variable, level) ? marginal->level_masses[level] : 0;
    probability *= 1 - fill_mass;
    for (size_t level = 0; level < variable->level_count; level++) {
        if (marginal->level_masses[level] == 0 || is_finite_fill(variable, level))
            continue;
        double cdf = level_mass + spn_compute_continuous_cdf(marginal, variable->levels[level]);
        if (probability < cdf)
            return spn_decode_value(
                variable, spn_compute_latent_quantile(marginal, probability - level_mass));
        last_level = variable->levels[level];
        level_mass += marginal->level_masses[level];
        if (probability <= cdf + marginal->level_masses[level])
            return last_level;
    }
    if (marginal->continuous_mass == 0)
        return last_level;
    return spn_decode_value(variable,
                            spn_compute_latent_quantile(marginal, probability - level_mass));
}

double spn_compute_fill_mass(const spn_marginal_t *marginal)
{
    double mass = 0;
    for (size_t level = 0; level < marginal->variable->level_count; level++)
        mass += spn_is_fill_level(marginal->variable, level) ? marginal->level_masses[level] : 0;
    return mass;
}

double spn_compute_zero_mass(const spn_marginal_t *marginal)
{
    int level = spn_find_level(marginal->variable, 0);
    if (level >= 0 || !marginal->variable->is_integer)
        return level >= 0 ? marginal->level_masses[level] : 0;
    return spn_compute_continuous_cdf(marginal, 0) - spn_compute_continuous_cdf(marginal, -1);
}
