#include "field/survey/completeness/sample_bounds.h"

#include "common/macros.h"
#include "field/survey/completeness/coverage_validation.h"
#include "field/survey/completeness/mask_table.h"

#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

/* The sparse tail of a flux-limited sample has little information but would determine the box size.
 * By default a sample ends where its density falls below that at the median distance by this
 * factor. */
constexpr double TAIL_DENSITY_RATIO = 50;

/* If the nearest tracer is within this distance, in Mpc/h, the sample has no lower limit. */
constexpr double NEGLIGIBLE_DISTANCE = 15;

/* Up to 1/OUTLIER_DIVISOR of a large sample, at each end of a coordinate, are outliers if a gap of
 * OUTLIER_GAP times the range of the others separates them. */
constexpr size_t OUTLIER_DIVISOR = 40;
constexpr double OUTLIER_GAP = 0.3;
constexpr size_t MIN_OUTLIER_SAMPLE_COUNT = 1000;

constexpr size_t MIN_RANDOM_COUNT = 1000;
constexpr long MAX_FOOTPRINT_NSIDE = 128; /* of the copy that a chain reports */

static bool is_observed(const void *mask, const double position[3])
{
    return angular_mask_evaluate(mask, position) > 0;
}

static bool is_within_limits(const void *selection, const double position[3])
{
    return radial_selection_is_in_range(selection, vector3_compute_norm(position));
}

static bool read_randoms(survey_sample_builder_t *builder, error_info_t *error)
{
    const table_t *table = builder->config->randoms;
    tracer_format_t format = builder->config->format;
    format.mass_column = nullptr;
    if (format.weight_column && table_find_column(table, format.weight_column) < 0)
        format.weight_column = nullptr;
    if (format.has_sky_coordinates && table_find_column(table, format.columns[2]) < 0)
        format.columns[2] = nullptr;
    builder->randoms_have_distances = format.columns[2] != nullptr;
    if (!tracers_read_table(&builder->randoms, &format, table, builder->cosmology,
                            &builder->scratch, error))
        return false;
    size_t count = builder->randoms.count;
    return count >= MIN_RANDOM_COUNT ||
           fail_invalid_input(error, "%zu rows are usable, but at least %zu are required", count,
                              MIN_RANDOM_COUNT);
}

bool survey_read_randoms(survey_sample_builder_t *builder, error_info_t *error)
{
    if (read_randoms(builder, error))
        return true;
    error_add_context(error, "randoms");
    error_set_field(error, "randoms");
    return false;
}

static bool apply_mask(survey_sample_builder_t *builder, error_info_t *error)
{
    const survey_sample_config_t *config = builder->config;
    angular_mask_t *mask = &builder->mask;
    tracer_set_t *tracers = &builder->sample->tracers;
    arena_t *arena = &builder->scratch;
    if (!(config->mask ? survey_read_mask_table(mask, config->mask, config->format.system, tracers,
                                                arena, error)
          : config->randoms ? angular_mask_init_from_randoms(mask, &builder->randoms, arena, error)
                            : angular_mask_init_from_footprint(mask, tracers, arena, error))) {
        error_add_context(error, "mask");
        error_set_field(error, "mask");
        return false;
    }
    builder->sample->sky_fraction = angular_mask_compute_sky_fraction(mask);
    tracers_apply_filter(tracers, is_observed, mask, EXCLUSION_OUTSIDE_MASK);
    return tracers_require_nonempty(tracers, error) &&
           survey_validate_weights(mask, tracers, error) &&
           angular_mask_copy(&builder->sample->footprint, mask, MAX_FOOTPRINT_NSIDE,
                             &builder->survey->arena, error);
}

/* Returns the number density between `distances[first]` and `distances[last]`, up to a constant
 * factor. */
static double compute_shell_density(const double *distances, size_t first, size_t last)
{
    return (double)(last - first) / (pow(distances[last], 3) - pow(distances[first], 3));
}

/* Returns the distance that maximises the tracer count within it minus the count at the threshold
 * density. Neither a void before it nor a pile of fill values far beyond it affects the result. */
static double find_sparse_tail_start(const double *distances, size_t count)
{
    if (count < 100)
        return distances[count - 1];
    double min_density =
        compute_shell_density(distances, count / 4, 3 * count / 4) / TAIL_DENSITY_RATIO;
    size_t last = 3 * count / 4;
    for (size_t i = last + 1; i < count; i++)
        if (compute_shell_density(distances, last, i) >= min_density)
            last = i;
    return distances[last];
}

typedef struct {
    double low, high;
} value_range_t;

/* Returns the range of `values` without their outliers. Reorders `values`. */
static value_range_t find_connected_range(double *values, size_t count)
{
    if (count < MIN_OUTLIER_SAMPLE_COUNT)
        return (value_range_t){gsl_stats_min(values, 1, count), gsl_stats_max(values, 1, count)};
    value_range_t range = {gsl_stats_select(values, 1, count, count / OUTLIER_DIVISOR),
                           gsl_stats_select(values, 1, count, count - 1 - count / OUTLIER_DIVISOR)};
    double gap = OUTLIER_GAP * (range.high - range.low);
    for (value_range_t previous = {NAN, NAN};
         previous.low != range.low || previous.high != range.high;) {
        previous = range;
        for (size_t i = 0; i < count; i++)
            if (values[i] >= previous.low - gap && values[i] <= previous.high + gap)
                range = (value_range_t){MIN(range.low, values[i]), MAX(range.high, values[i])};
    }
    return range;
}

static double get_direction_cosine(const double position[3], int axis)
{
    double distance = vector3_compute_norm(position);
    return distance > 0 ? position[axis] / distance : 0;
}

static bool is_within_direction_ranges(const void *context, const double position[3])
{
    const value_range_t *ranges = context;
    for (int axis = 0; axis < 3; axis++) {
        double cosine = get_direction_cosine(position, axis);
        if (cosine < ranges[axis].low || cosine > ranges[axis].high)
            return false;
    }
    return true;
}

/* Excludes the few tracers that are far from the others on the sky, such as fill values at (0, 0).
 * They would become part of an estimated footprint, and determine the box. */
static bool exclude_isolated_directions(tracer_set_t *tracers, error_info_t *error)
{
    double *cosines = malloc(tracers->count * sizeof *cosines);
    if (!cosines)
        return fail_no_memory(error);
    value_range_t ranges[3];
    double max_width = 0;
    for (int axis = 0; axis < 3; axis++) {
        for (size_t i = 0; i < tracers->count; i++)
            cosines[i] = get_direction_cosine(tracers->positions[i], axis);
        ranges[axis] = find_connected_range(cosines, tracers->count);
        max_width = fmax(max_width, ranges[axis].high - ranges[axis].low);
    }
    free(cosines);
    for (int axis = 0; axis < 3; axis++) /* a range is narrow along the direction of a patch */
        ranges[axis] = (value_range_t){ranges[axis].low - OUTLIER_GAP * max_width,
                                       ranges[axis].high + OUTLIER_GAP * max_width};
    tracers_apply_filter(tracers, is_within_direction_ranges, ranges, EXCLUSION_OUTSIDE_MASK);
    return true;
}

/* Shrinks the distance limits to the range of the tracers, since an empty shell was not
 * observed. */
static bool fit_distance_limits(tracer_sample_t *sample, bool excludes_tail, error_info_t *error)
{
    const tracer_set_t *tracers = &sample->tracers;
    double *distances = malloc(tracers->count * sizeof *distances);
    if (!distances)
        return fail_no_memory(error);
    for (size_t i = 0; i < tracers->count; i++)
        distances[i] = vector3_compute_norm(tracers->positions[i]);
    gsl_sort(distances, 1, tracers->count);
    double max_distance = excludes_tail ? find_sparse_tail_start(distances, tracers->count)
                                        : distances[tracers->count - 1];
    double min_distance =
        excludes_tail ? find_connected_range(distances, tracers->count).low : distances[0];
    if (min_distance > NEGLIGIBLE_DISTANCE)
        sample->selection.min_distance = min_distance;
    sample->selection.max_distance = max_distance;
    free(distances);
    return max_distance > 1.001 * sample->selection.min_distance ||
           fail_invalid_input(error, "all tracers are at the same distance, %g Mpc/h",
                              max_distance);
}

bool survey_apply_sample_bounds(survey_sample_builder_t *builder, const double origin[3],
                                error_info_t *error)
{
    const survey_sample_config_t *config = builder->config;
    tracer_set_t *tracers = &builder->sample->tracers;
    radial_selection_t *selection = &builder->sample->selection;
    if (!config->format.has_sky_coordinates) {
        double offset[3] = {-origin[0], -origin[1], -origin[2]};
        tracers_translate_positions(tracers, offset);
        tracers_translate_positions(&builder->randoms, offset);
    }
    bool has_redshift_range = config->redshift_range[1] > 0;
    if (has_redshift_range) {
        double unit = tracer_format_get_redshift_unit(&config->format);
        selection->min_distance =
            cosmology_compute_distance(builder->cosmology, config->redshift_range[0] * unit);
        selection->max_distance =
            cosmology_compute_distance(builder->cosmology, config->redshift_range[1] * unit);
        tracers_apply_filter(tracers, is_within_limits, selection, EXCLUSION_OUTSIDE_RANGE);
    }
    if (!tracers_require_nonempty(tracers, error) ||
        (!config->mask && !config->randoms && !exclude_isolated_directions(tracers, error)) ||
        !apply_mask(builder, error) ||
        !fit_distance_limits(builder->sample, !has_redshift_range, error))
        return false;
    tracers_apply_filter(tracers, is_within_limits, selection, EXCLUSION_SPARSE_TAIL);
    return true;
}
