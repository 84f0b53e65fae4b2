#include "spn/circuit/variable.h"

#include "spn/gaussian/truncated_normal.h"

#include <stdlib.h>
#include <string.h>

/* Relative. Catalogues may be stored in single precision or with eight digits, so 1e-5 is read as
 * 9.9999997e-6. */
static constexpr double LEVEL_TOLERANCE = 3e-7;
static constexpr double RAMP_LINEAR_LIMIT = 7.0; /* above this the ramp is the identity to 1e-13 */
static constexpr double CLIP_FACTOR = 10.0;      /* clip limit / largest training value */

static constexpr size_t RAMP_ITERATIONS = 4;
static constexpr size_t CHUNK_SIZE = 64;

spn_variable_t spn_make_real_variable(const char *name)
{
    spn_variable_t variable = {
        .name = name, .unit = "", .binary_threshold = NAN, .scale = SPN_SCALE_LINEAR, .sd = 1};
    variable.lower = variable.lower_asymptote = variable.valid_min = variable.continuous_min =
        -INFINITY;
    variable.supported_min = variable.lower_fill = variable.selection_min = -INFINITY;
    variable.selection_max = INFINITY;
    variable.upper = variable.upper_asymptote = variable.valid_max = variable.upper_fill = INFINITY;
    variable.observed_fraction = 1;
    for (size_t i = 0; i < SPN_PERCENTILE_COUNT; i++)
        variable.percentiles[i] = NAN;
    return variable;
}

bool spn_has_log_moments(const spn_variable_t *variable)
{
    if (variable->scale == SPN_SCALE_NONE)
        return !variable->labels && variable->levels[0] >= 0;
    return variable->scale == SPN_SCALE_LOG || variable->lower >= 0;
}

const char *spn_get_variable_kind_name(const spn_variable_t *variable)
{
    if (variable->scale == SPN_SCALE_NONE)
        return variable->level_count == 1 ? "constant" : "category";
    if (variable->is_integer)
        return "count";
    return variable->scale == SPN_SCALE_LOG ? "log" : "real";
}

int spn_find_nearest_level(const spn_variable_t *variable, double value)
{
    const double *levels = variable->levels;
    size_t first = 0;
    for (size_t count = variable->level_count; count > 1; count -= count / 2) {
        size_t middle = first + count / 2;
        double midpoint = 0.5 * levels[middle - 1] + 0.5 * levels[middle];
        first = value > midpoint || value == levels[middle] ? middle : first;
    }
    return variable->level_count ? (int)first : -1;
}

static double get_level_tolerance(const spn_variable_t *variable, double level)
{
    if (level == 0 && variable->continuous_min > 0)
        return SPN_ZERO_TOLERANCE * variable->continuous_min;
    return variable->type == COLUMN_REAL && isfinite(level) ? LEVEL_TOLERANCE * fabs(level) : 0;
}

int spn_find_level(const spn_variable_t *variable, double value)
{
    int nearest = spn_find_nearest_level(variable, value);
    if (nearest < 0)
        return -1;
    double level = variable->levels[nearest];
    return value == level || fabs(value - level) <= get_level_tolerance(variable, level) ? nearest
                                                                                         : -1;
}

bool spn_has_fill_values(const spn_variable_t *variable)
{
    return variable->level_count > 0 && (spn_is_fill_level(variable, 0) ||
                                         spn_is_fill_level(variable, variable->level_count - 1));
}

bool spn_is_fill_value(const spn_variable_t *variable, double value)
{
    int level = spn_has_fill_values(variable) ? spn_find_level(variable, value) : -1;
    return level >= 0 && spn_is_fill_level(variable, level);
}

double spn_get_substituted_level(const spn_variable_t *variable, double value)
{
    if (!variable->is_ordered || !variable->level_count || !isfinite(value) ||
        spn_find_level(variable, value) >= 0)
        return NAN;
    return variable->levels[spn_find_nearest_level(variable, value)];
}

double spn_get_adjacent_value(const spn_variable_t *variable, double value, int direction)
{
    int level_index = spn_find_level(variable, value);
    if (level_index >= 0) {
        double level = variable->levels[level_index];
        value = level + 2 * direction * get_level_tolerance(variable, level);
    }
    return nextafter(value, direction * HUGE_VAL);
}

static int compare_label(const void *key, const void *label)
{
    return strcmp(key, *(const char *const *)label);
}

int spn_find_label(const spn_variable_t *variable, const char *label)
{
    const char *const *found =
        bsearch(label, variable->labels, variable->level_count, sizeof *found, compare_label);
    return found ? (int)(found - variable->labels) : -1;
}

bool spn_is_in_domain(const spn_variable_t *variable, double value)
{
    if (variable->scale == SPN_SCALE_NONE || !isfinite(value))
        return false;
    if (variable->scale == SPN_SCALE_LOG)
        return variable->is_integer ? value >= 0 : value > 0;
    return variable->lower < 0 || value >= 0;
}

double spn_standardize_value(const spn_variable_t *variable, double value)
{
    if (variable->scale == SPN_SCALE_LOG)
        value =
            value + variable->linear_width > 0 ? log(value + variable->linear_width) : -INFINITY;
    else if (variable->scale == SPN_SCALE_ASINH)
        value = asinh(value / variable->linear_width);
    return (value - variable->mean) / variable->sd;
}

ALWAYS_INLINE void unstandardize_values(const spn_variable_t *variable, size_t count,
                                        double *values)
{
    double linear_width = variable->linear_width;
    double mean = variable->mean;
    double sd = variable->sd;
    if (variable->scale == SPN_SCALE_LOG) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] = exp(mean + sd * values[i]) - linear_width;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        double scaled = mean + sd * values[i];
        values[i] = variable->scale == SPN_SCALE_ASINH ? linear_width * sinh(scaled) : scaled;
    }
}

double spn_unstandardize_value(const spn_variable_t *variable, double standardized)
{
    unstandardize_values(variable, 1, &standardized);
    return standardized;
}

double spn_interpolate_value(const spn_variable_t *variable, double low, double high,
                             double fraction)
{
    if (fraction == 0 || fraction == 1)
        return fraction == 0 ? low : high;
    return spn_unstandardize_value(variable, (1 - fraction) * spn_standardize_value(variable, low) +
                                                 fraction * spn_standardize_value(variable, high));
}

/* Solves spn_compute_smooth_ramp(roots[i]) = ramp_values[i] by Newton's method on the logarithm of
 * the ramp, which is concave. */
ALWAYS_INLINE void invert_ramp(size_t count, const double *ramp_values, double *roots)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double squared_deviate = MAX(-2 * (log(ramp_values[i]) + SPN_LOG_SQRT_2PI), 0);
        roots[i] = squared_deviate > 0 ? -squared_deviate / sqrt(squared_deviate + 6)
                                       : ramp_values[i] - 0.064 / pow(ramp_values[i], 2);
    }
    for (size_t iteration = 0; iteration < RAMP_ITERATIONS; iteration++) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            double slope = spn_normal_cdf(roots[i]);
            double ramp_value = roots[i] * slope + spn_normal_pdf(roots[i]);
            roots[i] -= log(ramp_value / ramp_values[i]) * ramp_value / slope;
        }
    }
}

/* Converts at most CHUNK_SIZE `values` from u to z, and updates `log_jacobians`. The asymptotes are
 * far enough apart that only the nearer one has an effect. */
VECTORISED static void invert_soft_clamp(const spn_variable_t *variable, size_t count,
                                         double *values, double *log_jacobians)
{
    double lower = variable->lower_asymptote;
    double upper = variable->upper_asymptote;
    double ramp_width = variable->ramp_width;
    double min_lower_distance =
        isinf(lower) ? 0 : spn_standardize_value(variable, variable->lower) - lower;
    double min_upper_distance =
        isinf(upper) ? 0 : upper - spn_standardize_value(variable, variable->upper);
    double ramp_values[CHUNK_SIZE];
    double roots[CHUNK_SIZE];
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double lower_distance = MAX(values[i] - lower, min_lower_distance);
        double upper_distance = MAX(upper - values[i], min_upper_distance);
        ramp_values[i] = MIN(MIN(lower_distance, upper_distance) / ramp_width, RAMP_LINEAR_LIMIT);
    }
    invert_ramp(count, ramp_values, roots);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double lower_distance = values[i] - lower;
        double upper_distance = upper - values[i];
        double slope = spn_normal_cdf(roots[i]);
        double distance =
            ramp_width * roots[i] +
            (MIN(lower_distance, upper_distance) - ramp_width * ramp_values[i]) / slope;
        values[i] = lower_distance < upper_distance ? lower + distance : upper - distance;
        log_jacobians[i] -= log(slope);
    }
}

VECTORISED void spn_encode_values(const spn_variable_t *variable, size_t count, double *values,
                                  double *log_jacobians)
{
    double linear_width = variable->linear_width;
    double mean = variable->mean;
    double sd = variable->sd;
    double log_sd = log(sd);
    if (variable->scale == SPN_SCALE_LOG) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            double logarithm = log(values[i] + linear_width);
            values[i] = (logarithm - mean) / sd;
            log_jacobians[i] = -logarithm - log_sd;
        }
    } else {
        bool is_asinh = variable->scale == SPN_SCALE_ASINH;
        for (size_t i = 0; i < count; i++) {
            log_jacobians[i] = is_asinh ? -log(hypot(values[i], linear_width)) - log_sd : -log_sd;
            values[i] = spn_standardize_value(variable, values[i]);
        }
    }
    for (size_t offset = 0; spn_has_asymptotes(variable) && offset < count; offset += CHUNK_SIZE)
        invert_soft_clamp(variable, MIN(CHUNK_SIZE, count - offset), values + offset,
                          log_jacobians + offset);
}

static double encode_bound(const spn_variable_t *variable, double value)
{
    double latent = spn_standardize_value(variable, value);
    double log_jacobian = 0;
    if (spn_has_asymptotes(variable) && isfinite(latent))
        invert_soft_clamp(variable, 1, &latent, &log_jacobian);
    return latent;
}

bool spn_encode_interval(const spn_variable_t *variable, double low, double high,
                         double *latent_low, double *latent_high)
{
    double margin = variable->is_integer ? 0.5 : 0;
    if (variable->is_integer) {
        low = ceil(low);
        high = floor(high);
    }
    if (variable->scale == SPN_SCALE_NONE || low > high || high + margin <= variable->lower ||
        low - margin >= variable->upper)
        return false;
    *latent_low = low <= variable->lower ? -INFINITY : encode_bound(variable, low - margin);
    *latent_high = high >= variable->upper ? INFINITY : encode_bound(variable, high + margin);
    return *latent_low < *latent_high;
}

VECTORISED void spn_decode_latents(const spn_variable_t *variable, size_t count, double *latents)
{
    double lower = variable->lower_asymptote;
    double upper = variable->upper_asymptote;
    double ramp_width = variable->ramp_width;
    if (spn_has_asymptotes(variable)) {
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            double lower_distance = latents[i] - lower;
            double upper_distance = upper - latents[i];
            double distance = ramp_width * spn_compute_smooth_ramp(
                                               MIN(lower_distance, upper_distance) / ramp_width);
            latents[i] = lower_distance < upper_distance ? lower + distance : upper - distance;
        }
    }
    unstandardize_values(variable, count, latents);
}

double spn_compute_log_jacobian(const spn_variable_t *variable, double latent, double *derivative)
{
    double slope = 1;                /* du/dz */
    double log_slope_derivative = 0; /* d ln(slope) / dz */
    if (spn_has_asymptotes(variable)) {
        bool is_near_lower =
            latent - variable->lower_asymptote < variable->upper_asymptote - latent;
        double asymptote = is_near_lower ? variable->lower_asymptote : variable->upper_asymptote;
        double ramp_width = is_near_lower ? variable->ramp_width : -variable->ramp_width;
        double ramp_argument = (latent - asymptote) / ramp_width;
        slope = spn_normal_cdf(ramp_argument);
        log_slope_derivative = spn_normal_pdf(ramp_argument) / (slope * ramp_width);
        latent = asymptote + ramp_width * spn_compute_smooth_ramp(ramp_argument);
    }
    double scaled = variable->mean + variable->sd * latent;
    bool is_log = variable->scale == SPN_SCALE_LOG;
    bool is_asinh = variable->scale == SPN_SCALE_ASINH;
    *derivative = -log_slope_derivative - (is_asinh ? tanh(scaled) : is_log) * variable->sd * slope;
    return -log(slope) - (is_asinh ? log(cosh(scaled)) : is_log * scaled);
}

double spn_decode_value(const spn_variable_t *variable, double latent)
{
    spn_decode_latents(variable, 1, &latent);
    if (variable->is_integer)
        latent = floor(latent + 0.5);
    return MIN(MAX(latent, variable->lower), variable->upper);
}

double spn_get_clip_limit(const spn_variable_t *variable, double typical_value)
{
    double max_magnitude =
        fmax(-variable->percentiles[0], variable->percentiles[SPN_PERCENTILE_COUNT - 1]);
    bool is_nonlinear = variable->scale == SPN_SCALE_LOG || variable->scale == SPN_SCALE_ASINH;
    if (!is_nonlinear || isnan(max_magnitude))
        return INFINITY;
    for (size_t i = 0; i < variable->level_count; i++)
        if (!spn_is_fill_level(variable, i))
            max_magnitude = fmax(max_magnitude, fabs(variable->levels[i]));
    return CLIP_FACTOR * fmax(max_magnitude, fabs(typical_value));
}

void spn_mask_fill_values(const spn_variable_t *variable, size_t count, double *values)
{
    for (size_t i = 0; spn_has_fill_values(variable) && i < count; i++)
        values[i] = spn_is_fill_value(variable, values[i]) ? NAN : values[i];
}

void spn_binarize_values(const spn_variable_t *variable, size_t count, double *values)
{
    for (size_t i = 0; !isnan(variable->binary_threshold) && i < count; i++)
        values[i] = isnan(values[i]) ? NAN : values[i] > variable->binary_threshold;
}
