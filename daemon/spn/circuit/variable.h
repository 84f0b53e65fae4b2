/* One column of a model, and the mapping between its values and the circuit's states and latents.
 *
 * A value is either a level (a category, or a point mass such as zero) or belongs to the
 * continuous part. Its state is the index of its level, or `level_count` for the continuous part.
 * Text is represented by the index of its label.
 *
 * A continuous value x has a standardized value u and a latent z, which Gaussian leaves model:
 *
 *     u = (scale(x) - mean) / sd        u = E[clamp(z + ramp_width N(0, 1), asymptotes)]
 *
 * Far from the asymptotes, z = u. As u approaches one, z tends to infinity, so a Gaussian in z
 * respects the bound, and the mean of u has a closed form. An integer value k represents the
 * interval between the latents of k - 1/2 and k + 1/2. */
#pragma once

#include "common/macros.h"
#include "table/table.h"

#include <math.h>

/* Model files store these values. */
typedef enum : uint32_t {
    SPN_SCALE_NONE = 0, /* no continuous part */
    SPN_SCALE_LINEAR = 1,
    SPN_SCALE_LOG = 2,   /* ln(x + linear_width) */
    SPN_SCALE_ASINH = 3, /* asinh(x / linear_width), for signed values that span many decades */
} spn_scale_t;

/* A value below this fraction of `continuous_min` is a zero with rounding error. For example,
 * EAGLE writes z = 0 as 2.2e-16. */
constexpr double SPN_ZERO_TOLERANCE = 1e-12;

constexpr int SPN_MAX_LEVELS = 1024;
constexpr int SPN_PERCENTILE_COUNT = 101;

typedef struct {
    const char *name;
    const char *unit;
    column_type_t type;
    bool is_input;
    double binary_threshold; /* unless NaN, values are read as `value > binary_threshold` */

    size_t level_count;
    const double *levels;      /* ascending; the first and the last may be infinite */
    const char *const *labels; /* of a text variable, in strcmp order */
    bool is_ordered;           /* evidence between two levels is rounded to the nearest */

    spn_scale_t scale;
    bool is_integer;
    double linear_width, mean, sd;
    double lower, upper;                     /* bounds on x; may be infinite */
    double lower_asymptote, upper_asymptote; /* in u, just outside the bounds; may be infinite */
    double ramp_width;

    double valid_min, valid_max; /* the range in which the model is valid */
    double continuous_min;       /* the smallest training value in the continuous part */
    double supported_min;        /* smaller training values are too sparse to support evidence */
    double percentiles[SPN_PERCENTILE_COUNT]; /* of the training values; NaN if unknown */

    /* A level at or beyond these is a fill value, such as -99 or -inf, and not a measurement. */
    double lower_fill, upper_fill;
    double observed_fraction;            /* of the training rows */
    double selection_min, selection_max; /* the cut of the training rows, which the model removes */
    uint32_t dependence_group; /* variables of different groups were independent in training */
} spn_variable_t;

/* Returns an unbounded real variable whose latent equals its value. */
spn_variable_t spn_make_real_variable(const char *name);

static inline size_t spn_count_states(const spn_variable_t *variable)
{
    return variable->level_count + (variable->scale != SPN_SCALE_NONE);
}

static inline bool spn_has_asymptotes(const spn_variable_t *variable)
{
    return isfinite(variable->lower_asymptote) || isfinite(variable->upper_asymptote);
}

/* Returns the lower end of the continuous part within the valid range. */
static inline double spn_get_continuous_min(const spn_variable_t *variable)
{
    return fmax(variable->continuous_min, variable->valid_min);
}

/* Returns whether the moments of log10 over the positive values are finite. */
bool spn_has_log_moments(const spn_variable_t *variable);

/* Returns "real", "log", "count", "category" or "constant". */
const char *spn_get_variable_kind_name(const spn_variable_t *variable);

/* Returns the index of the level that equals `value` to single precision, or -1. */
int spn_find_level(const spn_variable_t *variable, double value);
int spn_find_nearest_level(const spn_variable_t *variable, double value);
int spn_find_label(const spn_variable_t *variable, const char *label);

/* Returns whether the level `level` is a fill value. Moments and metrics exclude those. */
static inline bool spn_is_fill_level(const spn_variable_t *variable, size_t level)
{
    return variable->levels[level] <= variable->lower_fill ||
           variable->levels[level] >= variable->upper_fill;
}

bool spn_has_fill_values(const spn_variable_t *variable);
bool spn_is_fill_value(const spn_variable_t *variable, double value);

/* Returns the level that replaces `value` as evidence on an ordered variable, such as the nearest
 * snapshot, or NaN if `value` is not replaced. */
double spn_get_substituted_level(const spn_variable_t *variable, double value);

/* Converts an exclusive bound to an inclusive one: returns the nearest number above (`direction`
 * 1) or below (-1) `value` that does not match the same level. */
double spn_get_adjacent_value(const spn_variable_t *variable, double value, int direction);

/* Returns whether `value` is in the domain of the scale; false for a negative mass, for example. */
bool spn_is_in_domain(const spn_variable_t *variable, double value);

double spn_standardize_value(const spn_variable_t *variable, double value);
double spn_unstandardize_value(const spn_variable_t *variable, double standardized);

/* Interpolates between `low` and `high`, linearly on the variable's scale. */
double spn_interpolate_value(const spn_variable_t *variable, double low, double high,
                             double fraction);

/* Converts in-domain `values` to latents in place, and sets `log_jacobians` to ln |dz/dx|. Beyond
 * a bound the mapping is extrapolated linearly, so that an outlier's log density is finite. */
void spn_encode_values(const spn_variable_t *variable, size_t count, double *values,
                       double *log_jacobians);

/* Converts [low, high] to an interval of latents. Returns false if that interval is empty. */
bool spn_encode_interval(const spn_variable_t *variable, double low, double high,
                         double *latent_low, double *latent_high);

/* Converts `latents` to values in place, without rounding them or clamping them to the bounds. */
void spn_decode_latents(const spn_variable_t *variable, size_t count, double *latents);

/* Returns the value of `latent`, rounded for an integer variable and clamped to the bounds. */
double spn_decode_value(const spn_variable_t *variable, double latent);

/* Returns ln |dz/dx| at `latent`, up to a constant, and sets its derivative with respect to z. */
double spn_compute_log_jacobian(const spn_variable_t *variable, double latent, double *derivative);

/* Returns the magnitude at which means and variances clip values. Without it, on a logarithmic
 * scale, a high-variance component of negligible weight would dominate them through values many
 * decades beyond the data. Imported models have no training values, so their limit is infinite. */
double spn_get_clip_limit(const spn_variable_t *variable, double typical_value);

/* Replaces each fill value in `values` by NaN. */
void spn_mask_fill_values(const spn_variable_t *variable, size_t count, double *values);

/* Applies `variable->binary_threshold` to `values` in place, unless it is NaN. */
void spn_binarize_values(const spn_variable_t *variable, size_t count, double *values);
