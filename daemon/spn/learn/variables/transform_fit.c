#include "spn/learn/variables/transform_fit.h"

#include "common/macros.h"
#include "spn/gaussian/truncated_normal.h"

/* The log-likelihood margin, in nats per row, that is needed to replace the preferred scale. */
static constexpr double SCALE_MARGIN = 0.05;
/* Per standard deviation. A Gaussian sample has a much lower density at its extremes. */
static constexpr double MIN_BOUNDARY_DENSITY = 0.1;
static constexpr double MAX_RAMP_WIDTH = 0.25; /* in standard deviations */
/* A Gaussian fit that expects this many rows above the maximum has too heavy an upper tail. */
static constexpr double MIN_EXPECTED_EXCEEDANCES = 4.0;
/* If the standard deviation of the logarithm is below this, the tail contributes little to the
 * mean. */
static constexpr double MIN_WIDE_LOG_SD = 1.5;
static constexpr size_t MAX_SCALE_SAMPLE_SIZE = 2048;
static constexpr size_t MIN_TAIL_ROWS = 10;
static constexpr size_t MIN_ROWS_FOR_BOUNDS = 200;
static constexpr double MAX_MAGNITUDE = 1e300;
/* A lower tail is sparse where a window of this many standard deviations holds few rows. */
static constexpr double SUPPORT_WINDOW = 0.3;
/* In standard deviations. A Gaussian sample's sparse tail is shorter than the first. The second
 * applies if the upper tail is the longer by one standard deviation, as in a mass function. */
static constexpr double MIN_SPARSE_TAIL_LENGTH = 1.6;
static constexpr double MIN_SKEWED_TAIL_LENGTH = 0.5;

/* Sets the scale, mean and sd of `variable`. Returns the log-likelihood per row of `values` under a
 * Gaussian on that scale, up to a constant. */
static double fit_scale(spn_variable_t *variable, spn_scale_t scale, double linear_width,
                        const double *values, size_t count)
{
    size_t sample_size = MIN(count, MAX_SCALE_SAMPLE_SIZE);
    double scaled[MAX_SCALE_SAMPLE_SIZE];
    double log_jacobians[MAX_SCALE_SAMPLE_SIZE];
    for (size_t i = 0; i < sample_size; i++)
        scaled[i] = values[i * (count - 1) / (sample_size - 1)];
    variable->scale = scale;
    variable->linear_width = linear_width;
    variable->mean = 0;
    variable->sd = 1;
    spn_encode_values(variable, sample_size, scaled, log_jacobians);

    double mean_log_jacobian = 0;
    double variance = 0;
    double range = scaled[sample_size - 1] - scaled[0];
    for (size_t i = 0; i < sample_size; i++) {
        variable->mean += scaled[i] / (double)sample_size;
        mean_log_jacobian += log_jacobians[i] / (double)sample_size;
    }
    for (size_t i = 0; i < sample_size; i++)
        variance += pow((scaled[i] - variable->mean) / range, 2) / (double)sample_size;
    variable->sd = range * sqrt(variance);
    return variable->sd > 0 ? mean_log_jacobian - log(variable->sd) : -INFINITY;
}

/* Returns half the interquartile range, or half the full range if the former is 0. */
static double estimate_half_width(const double *values, size_t count)
{
    double range = values[3 * count / 4] - values[count / 4];
    return 0.5 * (range > 0 ? range : values[count - 1] - values[0]);
}

/* Returns whether the 10th percentile is below a tenth of the median, which holds twice the
 * fraction that a uniform distribution has there. A linear Gaussian may have the higher likelihood,
 * but it cannot resolve those values. */
static bool spans_decades(const double *values, size_t count)
{
    return values[0] > 0 && values[count / 10] < values[count / 2] / 10;
}

/* Returns whether `values` are like logarithms of masses or apparent magnitudes: small numbers
 * within a factor of 3. Their own logarithm is nearly linear, and a density per dex of it would
 * have no meaning. */
static bool resembles_logarithms(const double *values, size_t count)
{
    return values[0] >= 1 && values[count - 1] <= 60 && values[count - 1] <= 3 * values[0];
}

/* Errors and cuts skew observed values, so their likelihood is no guide to the scale on which a
 * relation is linear. */
static bool prefers_log_for_observations(const double *values, size_t count, double gain)
{
    double ratio = values[count - 1 - count / 100] / values[count / 100];
    if (values[0] > 60)
        return ratio > 5 || gain > -SCALE_MARGIN;
    return spans_decades(values, count) || (ratio > 10 && gain > SCALE_MARGIN);
}

static void choose_scale(spn_variable_t *variable, const double *values, size_t count,
                         const spn_column_settings_t *settings, bool is_logarithm)
{
    bool is_log_defined = variable->is_integer ? values[0] >= 0 : values[0] > 0;
    spn_scale_t nonlinear_scale = is_log_defined ? SPN_SCALE_LOG : SPN_SCALE_ASINH;
    double linear_width =
        is_log_defined ? variable->is_integer : estimate_half_width(values, count);
    double linear_log_likelihood = fit_scale(variable, SPN_SCALE_LINEAR, 0, values, count);
    double gain =
        fit_scale(variable, nonlinear_scale, linear_width, values, count) - linear_log_likelihood;
    bool prefers_nonlinear =
        gain > (is_log_defined ? -SCALE_MARGIN : 3 * SCALE_MARGIN) || spans_decades(values, count);
    if (settings->has_dex_errors)
        prefers_nonlinear = is_log_defined;
    else if (settings->is_in_observed_table && !variable->is_integer)
        prefers_nonlinear = is_log_defined ? prefers_log_for_observations(values, count, gain)
                                           : gain > 10 * SCALE_MARGIN;
    bool is_linear = is_logarithm || !prefers_nonlinear ||
                     (!variable->is_integer && resembles_logarithms(values, count)) ||
                     (settings->is_portable && !is_log_defined);
    if (settings->kind == SPN_KIND_REAL || (settings->kind != SPN_KIND_LOG && is_linear))
        fit_scale(variable, SPN_SCALE_LINEAR, 0, values, count);
}

/* Returns the value below which the rows are a long, sparse tail, or -infinity. Unlike the upper
 * tail, which a finite volume thins, such a tail holds the outliers of a selection and not its
 * trend. */
static double find_supported_min(const spn_variable_t *variable, const double *values, size_t count)
{
    size_t window_rows = MIN(MAX(MIN_TAIL_ROWS, count / 250), 3 * MIN_TAIL_ROWS);
    double lowest = spn_standardize_value(variable, values[0]);
    bool is_skewed = spn_standardize_value(variable, values[count - 1]) + lowest > 1;
    double min_length = is_skewed ? MIN_SKEWED_TAIL_LENGTH : MIN_SPARSE_TAIL_LENGTH;
    for (size_t i = 0; count >= MIN_ROWS_FOR_BOUNDS && !variable->is_integer && i < count / 50;
         i++) {
        double start = spn_standardize_value(variable, values[i]);
        if (spn_standardize_value(variable, values[i + window_rows]) - start < SUPPORT_WINDOW)
            return start - lowest > min_length ? values[i] : -INFINITY;
    }
    return -INFINITY;
}

/* Returns the mean spacing, in standard deviations, of the values in the upper or lower tail. */
static double compute_tail_spacing(const spn_variable_t *variable, const double *values,
                                   size_t count, bool is_upper)
{
    size_t tail_count = MIN(MAX(MIN_TAIL_ROWS, count / 50), count - 1);
    double outer = spn_standardize_value(variable, values[is_upper ? count - 1 : 0]);
    double inner =
        spn_standardize_value(variable, values[is_upper ? count - 1 - tail_count : tail_count]);
    return fabs(outer - inner) / (double)tail_count;
}

/* Returns `requested_bound` unless it is NaN. Otherwise infers a bound at the extreme value if the
 * density is still high there, which indicates a selection cut or a physical limit. */
static double choose_bound(const spn_variable_t *variable, const double *values, size_t count,
                           double requested_bound, bool is_upper)
{
    if (!isnan(requested_bound))
        return requested_bound;
    double spacing = compute_tail_spacing(variable, values, count, is_upper);
    double extreme = values[is_upper ? count - 1 : 0];
    /* Tied integers have zero spacing, so test whether 5% of the rows equal the extreme value. */
    size_t inner = is_upper ? count - 1 - count / 20 : count / 20;
    bool is_dense = variable->is_integer ? values[inner] == extreme
                                         : spacing * (double)count * MIN_BOUNDARY_DENSITY < 1;
    if (count >= MIN_ROWS_FOR_BOUNDS && is_dense)
        return extreme;
    if (is_upper || values[0] < 0)
        return is_upper ? INFINITY : -INFINITY;
    return variable->is_integer ? fmin(values[0], 1) : 0;
}

/* Returns an upper bound for a wide logarithmic variable, or infinity. A long lower tail widens
 * each Gaussian in the logarithm, whose upper tail then extends decades past the data and dominates
 * the mean. The bound is one expected top spacing above the maximum. In an exponential tail the top
 * ten spacings sum to three times that. */
static double choose_tail_bound(const spn_variable_t *variable, const double *values, size_t count)
{
    double largest = values[count - 1];
    double expected = (double)count * spn_normal_cdf(-spn_standardize_value(variable, largest));
    if (variable->scale != SPN_SCALE_LOG || variable->is_integer || count <= MIN_TAIL_ROWS ||
        variable->sd < MIN_WIDE_LOG_SD || expected < MIN_EXPECTED_EXCEEDANCES)
        return INFINITY;
    return largest * cbrt(largest / values[count - 1 - MIN_TAIL_ROWS]);
}

/* Sets each asymptote outside its bound by the spacing of the values there, so that the extreme row
 * has a finite latent. */
static void set_asymptotes(spn_variable_t *variable, double lower_spacing, double upper_spacing)
{
    double lowest = spn_standardize_value(variable, variable->lower);
    double highest = spn_standardize_value(variable, variable->upper);
    double ramp_width = variable->ramp_width = fmin(MAX_RAMP_WIDTH, (highest - lowest) / 12);
    variable->lower_asymptote =
        lowest - fmin(fmax(lower_spacing, 1e-5 * ramp_width), 1e-2 * ramp_width);
    variable->upper_asymptote =
        highest + fmin(fmax(upper_spacing, 1e-5 * ramp_width), 1e-2 * ramp_width);
}

/* Returns 1 for a fraction or a cosine, 100 for a percentage, the end of an angle's range, or
 * infinity. */
static double find_natural_bound(const spn_variable_t *variable)
{
    static const double BOUNDS[] = {90, 100, 180, 360};
    const double *percentiles = variable->percentiles;
    double magnitude = fmax(-percentiles[0], percentiles[SPN_PERCENTILE_COUNT - 1]);
    if (magnitude <= 1)
        return magnitude > (percentiles[0] < 0 ? 0.9 : 0.2) && !*variable->unit ? 1 : INFINITY;
    /* A long tail, as of a mass, has no end. */
    for (size_t i = 0; i < ARRAY_SIZE(BOUNDS); i++)
        if (magnitude <= BOUNDS[i] && magnitude > 0.9 * BOUNDS[i] &&
            percentiles[SPN_PERCENTILE_COUNT - 2] > 0.8 * BOUNDS[i])
            return BOUNDS[i];
    return INFINITY;
}

void spn_add_natural_bounds(spn_variable_t *variable, const spn_column_settings_t *settings)
{
    double bound = find_natural_bound(variable);
    if (isinf(bound) || variable->scale == SPN_SCALE_NONE || variable->is_integer ||
        settings->is_portable || settings->is_in_observed_table)
        return;
    double lower_spacing =
        spn_standardize_value(variable, variable->lower) - variable->lower_asymptote;
    double upper_spacing =
        variable->upper_asymptote - spn_standardize_value(variable, variable->upper);
    if (isnan(settings->upper))
        variable->upper = fmin(variable->upper, bound);
    if (isnan(settings->lower) && variable->percentiles[0] < -0.9 * bound)
        variable->lower = fmax(variable->lower, -bound);
    set_asymptotes(variable, isnan(lower_spacing) ? 1 : lower_spacing,
                   isnan(upper_spacing) ? 1 : upper_spacing);
}

static void choose_bounds(spn_variable_t *variable, const double *values, size_t count,
                          const spn_column_settings_t *settings, bool is_logarithm)
{
    double lower = choose_bound(variable, values, count, settings->lower, false);
    variable->upper = choose_bound(variable, values, count, settings->upper, true);
    if (isnan(settings->upper) && isinf(variable->upper))
        variable->upper = choose_tail_bound(variable, values, count);
    if (isnan(settings->lower) && is_logarithm && lower == 0 && values[0] > 0)
        lower = -INFINITY;
    /* Errors blur an edge, and a bound would bend a linear relation near it. */
    if (settings->is_in_observed_table && !variable->is_integer) {
        lower = isnan(settings->lower) ? -INFINITY : settings->lower;
        variable->upper = isnan(settings->upper) ? INFINITY : settings->upper;
    }
    variable->lower = variable->scale == SPN_SCALE_LOG ? fmax(lower, 0) : lower;
    if (!variable->is_integer)
        set_asymptotes(variable, compute_tail_spacing(variable, values, count, false),
                       compute_tail_spacing(variable, values, count, true));
}

bool spn_fit_transform(spn_variable_t *variable, const double *values, size_t count,
                       const spn_column_settings_t *settings, bool is_logarithm,
                       error_info_t *error)
{
    /* An additive error can make the measurement of a positive quantity negative. */
    while (settings->kind == SPN_KIND_LOG && settings->error_column && !settings->has_dex_errors &&
           values[0] <= 0 && count > 2 && values[1] < values[count - 1]) {
        values++;
        count--;
    }
    if (settings->kind == SPN_KIND_LOG && values[0] <= 0)
        return fail_invalid_input(
            error, "column \"%s\" has kind \"log\", but holds the non-positive value %g",
            variable->name, values[0]);
    if (values[0] < settings->lower || values[count - 1] > settings->upper)
        return fail_invalid_input(
            error, "column \"%s\" has the range [%g, %g], which exceeds its \"bounds\" [%g, %g]",
            variable->name, values[0], values[count - 1], settings->lower, settings->upper);
    if (fmax(-values[0], values[count - 1]) > MAX_MAGNITUDE)
        return fail_invalid_input(
            error,
            "column \"%s\" has values of magnitude above the limit of %g: its range is [%g, %g]",
            variable->name, MAX_MAGNITUDE, values[0], values[count - 1]);
    variable->continuous_min = values[0];
    choose_scale(variable, values, count, settings, is_logarithm);
    if (!spn_is_measurement(settings) && isnan(settings->valid_min))
        variable->supported_min = find_supported_min(variable, values, count);
    if (settings->is_portable)
        variable->lower = variable->scale == SPN_SCALE_LOG ? 0 : -INFINITY;
    else
        choose_bounds(variable, values, count, settings, is_logarithm);
    return true;
}
