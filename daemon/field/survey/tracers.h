/* Conversion of catalogue rows to comoving positions. The field of an error is relative to the
 * tracer format, such as "redshift_unit". */
#pragma once

#include "field/cosmology/background.h"
#include "field/survey/coordinates.h"
#include "table/table.h"

/* The reason that a row is excluded. The values index an array that is stored in checkpoints. */
typedef enum : uint8_t {
    EXCLUSION_MISSING_VALUE,
    EXCLUSION_NONPOSITIVE_WEIGHT,
    EXCLUSION_BLUESHIFT,
    EXCLUSION_OUTSIDE_RANGE,
    EXCLUSION_OUTSIDE_MASK,
    EXCLUSION_SPARSE_TAIL,
    EXCLUSION_OUTSIDE_BOX,
    EXCLUSION_REASON_COUNT,
} tracer_exclusion_t;

/* The keys of "left_out" in a chain's status. */
extern const char *const TRACER_EXCLUSION_NAMES[EXCLUSION_REASON_COUNT];

typedef enum : uint8_t {
    ANGLE_UNIT_DEGREES,
    ANGLE_UNIT_RADIANS,
    ANGLE_UNIT_HOURS, /* of the longitude; the latitude is in degrees */
} angle_unit_t;

/* The columns and conventions of a tracer table. */
typedef struct {
    bool has_sky_coordinates; /* the columns are longitude, latitude and redshift, not x, y and z */
    const char *columns[3];   /* a nullptr redshift column puts every point at distance 1 */
    sky_system_t system;
    angle_unit_t angle_unit; /* of columns that state no unit */
    bool has_angle_unit;     /* false if `angle_unit` is the default */
    rest_frame_t frame;
    bool redshift_is_velocity; /* cz in km/s */
    const char *weight_column; /* a column of completeness weights, or nullptr */
    const char *mass_column;   /* a column of masses, or nullptr */
} tracer_format_t;

/* Returns true if `column` is a coordinate, weight or mass column of `format`. */
bool tracer_format_uses_column(const tracer_format_t *format, const char *column);

/* Returns the factor that converts the redshift column to z. */
static inline double tracer_format_get_redshift_unit(const tracer_format_t *format)
{
    return format->redshift_is_velocity ? 1 / SPEED_OF_LIGHT : 1;
}

typedef struct {
    size_t count;
    double (*positions)[3]; /* Mpc/h; relative to the observer for sky coordinates */
    float *weights;         /* 1 without a weight column */
    float *masses;          /* nullptr without a mass column */
    size_t *row_indices;    /* 0-based index in the table */
    size_t table_row_count; /* including the excluded rows */
    size_t excluded_counts[EXCLUSION_REASON_COUNT];
} tracer_set_t;

/* Checks that `table`, which may be only a schema, has the columns of `format` and that they are
 * numeric. */
[[nodiscard]] bool tracers_validate_columns(const tracer_format_t *format, const table_t *table,
                                            error_info_t *error);

/* Returns whether the redshift column of `table` is cz, by its stated unit or by `format`. */
bool tracers_have_velocities(const tracer_format_t *format, const table_t *table);

/* Fills `tracers` from `table`, with arrays in `arena`. Stated units are converted, or rejected.
 * Redshifts are converted to the CMB frame and then to comoving distances. Masses, and weights that
 * are extreme for single precision, are divided by their maximum. */
[[nodiscard]] bool tracers_read_table(tracer_set_t *tracers, const tracer_format_t *format,
                                      const table_t *table, const cosmology_t *cosmology,
                                      arena_t *arena, error_info_t *error);

typedef bool (*tracer_predicate_fn)(const void *context, const double position[3]);

/* Removes the tracers for which `predicate` is false, and counts them under `reason`. */
void tracers_apply_filter(tracer_set_t *tracers, tracer_predicate_fn predicate, const void *context,
                          tracer_exclusion_t reason);

/* Fails if `tracers` is empty, and reports the most frequent exclusion reason. */
[[nodiscard]] bool tracers_require_nonempty(const tracer_set_t *tracers, error_info_t *error);

void tracers_translate_positions(tracer_set_t *tracers, const double offset[3]);

/* Expands the bounding box from `low` to `high` to contain all of `tracers`. */
void tracers_expand_bounding_box(const tracer_set_t *tracers, double low[3], double high[3]);
