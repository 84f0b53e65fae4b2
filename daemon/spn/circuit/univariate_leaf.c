#include "spn/circuit/univariate_leaf.h"

#include "spn/gaussian/truncated_normal.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_gamma.h>

/* Upper limit of the gamma shape: GSL's incomplete gamma function fails for shapes not much larger
 * than 1e5. */
static constexpr double MAX_SHAPE = 1e5;

static bool is_valid_log_normal(const double *parameters, size_t parameter_count)
{
    return parameter_count == 2 && parameters[1] > 0;
}

static double compute_log_normal_log_density(const double *parameters, size_t, double x)
{
    if (x <= 0)
        return -INFINITY;
    double z_score = (log(x) - parameters[0]) / parameters[1];
    return -0.5 * z_score * z_score - log(x * parameters[1]) - SPN_LOG_SQRT_2PI;
}

static double compute_log_normal_moment(const double *parameters, size_t, int order, double x)
{
    double shift = order * parameters[1];
    if (x <= 0)
        return 0;
    return exp(order * parameters[0] + 0.5 * shift * shift) *
           spn_normal_cdf((log(x) - parameters[0]) / parameters[1] - shift);
}

static bool is_valid_gamma(const double *parameters, size_t parameter_count)
{
    return parameter_count == 2 && parameters[0] > 0 && parameters[0] <= MAX_SHAPE &&
           parameters[1] > 0;
}

static double compute_gamma_log_density(const double *parameters, size_t, double x)
{
    double shape = parameters[0];
    double rate = parameters[1];
    if (x < 0)
        return -INFINITY;
    double log_power = shape == 1 ? 0 : (shape - 1) * log(x);
    return shape * log(rate) + log_power - rate * x - gsl_sf_lngamma(shape);
}

static double compute_gamma_moment(const double *parameters, size_t, int order, double x)
{
    double full_moment = 1;
    for (int i = 0; i < order; i++)
        full_moment *= (parameters[0] + i) / parameters[1];
    if (x * parameters[1] > 10 * MAX_SHAPE)
        return full_moment;
    return full_moment * gsl_cdf_gamma_P(x * parameters[1], parameters[0] + order, 1);
}

static bool is_valid_poisson(const double *parameters, size_t parameter_count)
{
    return parameter_count == 1 && parameters[0] > 0 && parameters[0] <= MAX_SHAPE;
}

static double compute_poisson_log_density(const double *parameters, size_t, double x)
{
    return x < 0 ? -INFINITY : x * log(parameters[0]) - parameters[0] - gsl_sf_lngamma(x + 1);
}

/* Uses the recurrence k p(k) = mean p(k - 1). */
static double compute_poisson_moment(const double *parameters, size_t parameter_count, int order,
                                     double x)
{
    if (x < 0)
        return 0;
    if (order == 0)
        return x > 5 * MAX_SHAPE ? 1 : gsl_cdf_poisson_P((unsigned)x, parameters[0]);
    double previous_cdf = compute_poisson_moment(parameters, parameter_count, 0, x - 1);
    return parameters[0] * (order == 1
                                ? previous_cdf
                                : previous_cdf + compute_poisson_moment(parameters, 1, 1, x - 1));
}

static double compute_histogram_moment(const double *parameters, size_t parameter_count, int order,
                                       double x)
{
    size_t bin_count = parameter_count / 2;
    double sum = 0;
    for (size_t bin = 0; bin < bin_count && parameters[bin] < x; bin++) {
        double from = parameters[bin];
        double to = fmin(parameters[bin + 1], x);
        double mean_powers[] = {1, (from + to) / 2, (from * from + from * to + to * to) / 3};
        sum += parameters[bin_count + 1 + bin] * (to - from) * mean_powers[order];
    }
    return sum;
}

static bool is_valid_histogram(const double *parameters, size_t parameter_count)
{
    size_t bin_count = parameter_count / 2;
    bool is_valid = parameter_count % 2 == 1 && bin_count > 0;
    for (size_t bin = 0; is_valid && bin < bin_count; bin++)
        is_valid = parameters[bin] < parameters[bin + 1] && parameters[bin_count + 1 + bin] >= 0;
    return is_valid &&
           fabs(compute_histogram_moment(parameters, parameter_count, 0, INFINITY) - 1) < 1e-9;
}

static double compute_histogram_log_density(const double *parameters, size_t parameter_count,
                                            double x)
{
    size_t bin_count = parameter_count / 2;
    if (x < parameters[0] || x > parameters[bin_count])
        return -INFINITY;
    size_t bin = 0;
    while (bin + 1 < bin_count && x >= parameters[bin + 1])
        bin++;
    return log(parameters[bin_count + 1 + bin]);
}

const spn_family_t SPN_FAMILIES[SPN_FAMILY_COUNT] = {
    [SPN_FAMILY_LOG_NORMAL] = {"LogNormal", false, is_valid_log_normal,
                               compute_log_normal_log_density, compute_log_normal_moment},
    [SPN_FAMILY_GAMMA] = {"Gamma", false, is_valid_gamma, compute_gamma_log_density,
                          compute_gamma_moment},
    [SPN_FAMILY_POISSON] = {"Poisson", true, is_valid_poisson, compute_poisson_log_density,
                            compute_poisson_moment},
    [SPN_FAMILY_HISTOGRAM] = {"Histogram", false, is_valid_histogram, compute_histogram_log_density,
                              compute_histogram_moment},
};

double spn_univariate_get_moment(const spn_univariate_t *leaf, int order, double x)
{
    const spn_family_t *family = leaf->family;
    double to = fmax(fmin(x, leaf->high), leaf->low);
    return family->compute_partial_moment(leaf->parameters, leaf->parameter_count, order, to) -
           family->compute_partial_moment(leaf->parameters, leaf->parameter_count, order,
                                          leaf->low);
}

double spn_univariate_get_log_mass(const spn_univariate_t *leaf)
{
    if (leaf->family->is_integer && leaf->high - leaf->low == 1)
        return leaf->family->compute_log_density(leaf->parameters, leaf->parameter_count,
                                                 leaf->low + 0.5);
    return log(fmax(spn_univariate_get_moment(leaf, 0, INFINITY), 0));
}

/* Uses bisection, starting from Chebyshev's bounds on the quantile. */
double spn_univariate_get_quantile(const spn_univariate_t *leaf, double probability)
{
    double mass = spn_univariate_get_moment(leaf, 0, INFINITY);
    if (!(mass > 0))
        return isfinite(leaf->low) ? leaf->low : leaf->high;
    double mean = spn_univariate_get_moment(leaf, 1, INFINITY) / mass;
    double sd = sqrt(fabs(spn_univariate_get_moment(leaf, 2, INFINITY) / mass - mean * mean));
    double low = fmax(leaf->low, mean - sd / sqrt(probability));
    double high = fmin(leaf->high, mean + sd / sqrt(1 - probability));
    while (high - low > 1e-12 * fmax(fabs(high), sd * 1e-3)) {
        double midpoint = 0.5 * (low + high);
        *(spn_univariate_get_moment(leaf, 0, midpoint) < probability * mass ? &low : &high) =
            midpoint;
    }
    return high;
}
