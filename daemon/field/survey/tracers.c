#include "field/survey/tracers.h"

#include "common/macros.h"
#include "table/units/conversion.h"

#include <float.h>
#include <string.h>

const char *const TRACER_EXCLUSION_NAMES[EXCLUSION_REASON_COUNT] = {
    [EXCLUSION_MISSING_VALUE] = "missing_value",
    [EXCLUSION_NONPOSITIVE_WEIGHT] = "weight_or_mass_not_positive",
    [EXCLUSION_BLUESHIFT] = "redshift_not_positive",
    [EXCLUSION_OUTSIDE_RANGE] = "outside_redshift_range",
    [EXCLUSION_OUTSIDE_MASK] = "outside_mask",
    [EXCLUSION_SPARSE_TAIL] = "in_sparse_tail",
    [EXCLUSION_OUTSIDE_BOX] = "outside_box",
};

constexpr double MAX_REDSHIFT = 20;
constexpr double MAX_COORDINATE = 1e12;
/* Weights keep their scale if their maximum is within this factor of 1. */
constexpr double MAX_UNSCALED_WEIGHT = 1e18;

/* Indices into the values of a row, which start with the three coordinates. */
constexpr size_t WEIGHT_INDEX = 3;
constexpr size_t MASS_INDEX = 4;
constexpr size_t VALUE_COUNT = 5;

typedef struct {
    const tracer_format_t *format;
    const cosmology_t *cosmology;
    const column_t *columns[VALUE_COUNT];       /* nullptr for a column that `format` omits */
    unit_conversion_t conversions[VALUE_COUNT]; /* to Mpc/h, degrees, z or cz, and linear values */
    double divisors[VALUE_COUNT];
    bool has_velocities;
    double frame_velocity[3];
} tracer_reader_t;

static const char *get_column_name(const tracer_format_t *format, size_t value_index)
{
    return value_index == WEIGHT_INDEX ? format->weight_column
           : value_index == MASS_INDEX ? format->mass_column
                                       : format->columns[value_index];
}

/* Returns the request field that names the column of `value_index`. */
static const char *get_column_field(const tracer_format_t *format, size_t value_index)
{
    return value_index == WEIGHT_INDEX   ? "weight"
           : value_index == MASS_INDEX   ? "mass"
           : format->has_sky_coordinates ? "sky"
                                         : "position";
}

bool tracer_format_uses_column(const tracer_format_t *format, const char *column)
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        if (get_column_name(format, i) && strcmp(get_column_name(format, i), column) == 0)
            return true;
    return false;
}

static bool find_columns(const tracer_format_t *format, const table_t *table,
                         const column_t *columns[VALUE_COUNT], error_info_t *error)
{
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        const char *name = get_column_name(format, i);
        columns[i] = nullptr;
        if (!name)
            continue;
        int index = table_require_column(table, name, error);
        if (index < 0) {
            error_set_field(error, get_column_field(format, i));
            return false;
        }
        columns[i] = &table->columns[index];
        if (columns[i]->type == COLUMN_TEXT)
            return fail_invalid_field(error, get_column_field(format, i),
                                      "column \"%s\" has type text, but must be numeric", name);
    }
    return true;
}

bool tracers_validate_columns(const tracer_format_t *format, const table_t *table,
                              error_info_t *error)
{
    const column_t *columns[VALUE_COUNT];
    return find_columns(format, table, columns, error);
}

/* Sets `position`. Returns the reason to exclude the row, or EXCLUSION_REASON_COUNT if it is
 * valid. */
static tracer_exclusion_t convert_sky_coordinates(const tracer_reader_t *reader,
                                                  const double *values, double position[3])
{
    sky_compute_direction(reader->format->system, values[0], values[1], position);
    if (!reader->columns[2])
        return EXCLUSION_REASON_COUNT;
    double redshift = reader->has_velocities ? values[2] / SPEED_OF_LIGHT : values[2];
    redshift = sky_convert_redshift_to_cmb(redshift, position, reader->frame_velocity);
    if (redshift <= 0)
        return EXCLUSION_BLUESHIFT;
    if (redshift > MAX_REDSHIFT)
        return EXCLUSION_OUTSIDE_RANGE;
    double distance = cosmology_compute_distance(reader->cosmology, redshift);
    for (int axis = 0; axis < 3; axis++)
        position[axis] *= distance;
    return EXCLUSION_REASON_COUNT;
}

static tracer_exclusion_t convert_row_to_position(const tracer_reader_t *reader,
                                                  const double *values, double position[3])
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        if (!(fabs(values[i]) < (i < WEIGHT_INDEX ? MAX_COORDINATE : FLT_MAX)))
            return EXCLUSION_MISSING_VALUE;
    if (values[WEIGHT_INDEX] <= 0 || values[MASS_INDEX] <= 0)
        return EXCLUSION_NONPOSITIVE_WEIGHT;
    if (reader->format->has_sky_coordinates)
        return convert_sky_coordinates(reader, values, position);
    for (int axis = 0; axis < 3; axis++)
        position[axis] = values[axis];
    return EXCLUSION_REASON_COUNT;
}

static bool read_row(tracer_set_t *tracers, const tracer_reader_t *reader, size_t row,
                     error_info_t *error)
{
    double values[VALUE_COUNT];
    for (size_t i = 0; i < VALUE_COUNT; i++)
        values[i] = reader->columns[i]
                        ? unit_convert_value(&reader->conversions[i],
                                             column_get_number(reader->columns[i], row)) /
                              reader->divisors[i]
                        : 1;
    size_t tracer_index = tracers->count;
    tracer_exclusion_t reason =
        convert_row_to_position(reader, values, tracers->positions[tracer_index]);
    if (reason != EXCLUSION_REASON_COUNT) {
        tracers->excluded_counts[reason]++;
        return true;
    }
    if (reader->format->has_sky_coordinates && fabs(values[1]) > 90)
        return fail_invalid_field(
            error, "sky",
            "column \"%s\" is %g in row %zu, outside the latitude range of -90 to 90; the columns "
            "must be longitude, latitude and redshift in that order, with angles in degrees",
            reader->format->columns[1], values[1], row + 1);
    tracers->weights[tracer_index] = (float)fmax(values[WEIGHT_INDEX], FLT_MIN);
    if (tracers->masses)
        tracers->masses[tracer_index] = (float)fmax(values[MASS_INDEX], FLT_MIN);
    tracers->row_indices[tracer_index] = row;
    tracers->count++;
    return true;
}

/* Fails if most positive values of `column` indicate cz where `format` specifies z, or the
 * reverse. */
static bool validate_redshift_unit(const tracer_format_t *format, const column_t *column,
                                   size_t row_count, error_info_t *error)
{
    size_t large_count = 0, small_count = 0;
    for (size_t row = 0; row < row_count; row++) {
        double value = column_get_number(column, row);
        large_count += value > MAX_REDSHIFT;
        small_count += value > 0 && value <= MAX_REDSHIFT;
    }
    if (format->redshift_is_velocity ? small_count <= large_count : large_count <= small_count)
        return true;
    return fail_invalid_field(error, "redshift_unit",
                              "column \"%s\" looks like %s; set redshift_unit to \"%s\"",
                              column->name, format->redshift_is_velocity ? "z" : "cz",
                              format->redshift_is_velocity ? "z" : "km/s");
}

static bool has_unit_of(const column_t *column, const char *unit)
{
    unit_conversion_t conversion;
    error_info_t ignored_error;
    unit_context_t context = {.h = 1, .a = 1};
    return *column->unit &&
           unit_find_conversion(column->unit, unit, context, &conversion, &ignored_error);
}

bool tracers_have_velocities(const tracer_format_t *format, const table_t *table)
{
    int index = format->has_sky_coordinates && format->columns[2]
                    ? table_find_column(table, format->columns[2])
                    : -1;
    return format->redshift_is_velocity ||
           (index >= 0 && has_unit_of(&table->columns[index], "km/s"));
}

/* Returns the unit of a longitude (`value_index` 0) or a latitude. */
static const char *get_angle_unit(const tracer_reader_t *reader, size_t value_index)
{
    const char *stated = reader->columns[value_index]->unit;
    if (*stated)
        return has_unit_of(reader->columns[value_index], "s") && value_index == 0 &&
                       stated[0] == 'h'
                   ? "hourangle"
                   : stated;
    angle_unit_t unit = reader->format->angle_unit;
    return unit == ANGLE_UNIT_RADIANS                     ? "rad"
           : unit == ANGLE_UNIT_HOURS && value_index == 0 ? "hourangle"
                                                          : "deg";
}

static bool find_conversion(tracer_reader_t *reader, size_t value_index, unit_context_t context,
                            error_info_t *error)
{
    const column_t *column = reader->columns[value_index];
    const char *source = column->unit;
    const char *target = source;
    if (value_index >= WEIGHT_INDEX) {
        target = unit_is_logarithmic(source) ? "Msun" : source;
    } else if (!reader->format->has_sky_coordinates) {
        target = "Mpc/h";
    } else if (value_index < 2) {
        source = get_angle_unit(reader, value_index);
        target = "deg";
    } else if (has_unit_of(column, "Mpc/h")) {
        return fail_invalid_field(
            error, "sky",
            "column \"%s\" is a distance in %s, but must be a redshift or cz; "
            "give distances as Cartesian columns in \"position\"",
            column->name, source);
    } else if (has_unit_of(column, "km/s")) {
        target = "km/s";
    }
    if (unit_find_conversion(source, target, context, &reader->conversions[value_index], error))
        return true;
    error_add_context(error, "column \"%s\"", column->name);
    error_set_field(error, get_column_field(reader->format, value_index));
    return false;
}

/* Masses are always relative to their maximum, so that they round alike in any unit. */
static double choose_divisor(const tracer_reader_t *reader, size_t value_index, size_t row_count)
{
    double max_value = 0;
    for (size_t row = 0; value_index >= WEIGHT_INDEX && row < row_count; row++) {
        double value = unit_convert_value(&reader->conversions[value_index],
                                          column_get_number(reader->columns[value_index], row));
        max_value = isfinite(value) ? fmax(max_value, value) : max_value;
    }
    bool is_extreme = max_value > MAX_UNSCALED_WEIGHT || max_value < 1 / MAX_UNSCALED_WEIGHT;
    return max_value > 0 && (value_index == MASS_INDEX || is_extreme) ? max_value : 1;
}

static bool init_reader(tracer_reader_t *reader, const table_t *table, error_info_t *error)
{
    const tracer_format_t *format = reader->format;
    if (!find_columns(format, table, reader->columns, error))
        return false;
    unit_context_t context = unit_complete_context((unit_context_t){.is_comoving = true}, table);
    context.h = context.h > 0 ? context.h : reader->cosmology->h;
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        if (!reader->columns[i])
            continue;
        if (!find_conversion(reader, i, context, error))
            return false;
        reader->divisors[i] = choose_divisor(reader, i, table->row_count);
    }
    reader->has_velocities = tracers_have_velocities(format, table);
    sky_get_frame_velocity(format->frame, reader->frame_velocity);
    return !format->has_sky_coordinates || !reader->columns[2] ||
           has_unit_of(reader->columns[2], "km/s") ||
           validate_redshift_unit(format, reader->columns[2], table->row_count, error);
}

bool tracers_read_table(tracer_set_t *tracers, const tracer_format_t *format, const table_t *table,
                        const cosmology_t *cosmology, arena_t *arena, error_info_t *error)
{
    tracer_reader_t reader = {.format = format, .cosmology = cosmology};
    if (!init_reader(&reader, table, error))
        return false;
    *tracers = (tracer_set_t){
        .positions = arena_allocate(arena, table->row_count, sizeof *tracers->positions),
        .weights = ARENA_NEW_ARRAY(arena, float, table->row_count),
        .masses = format->mass_column ? ARENA_NEW_ARRAY(arena, float, table->row_count) : nullptr,
        .row_indices = ARENA_NEW_ARRAY(arena, size_t, table->row_count),
        .table_row_count = table->row_count,
    };
    if (arena->failed)
        return fail_no_memory(error);
    for (size_t row = 0; row < table->row_count; row++)
        if (!read_row(tracers, &reader, row, error))
            return false;
    return true;
}

void tracers_apply_filter(tracer_set_t *tracers, tracer_predicate_fn predicate, const void *context,
                          tracer_exclusion_t reason)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < tracers->count; i++) {
        if (!predicate(context, tracers->positions[i]))
            continue;
        for (int axis = 0; axis < 3; axis++)
            tracers->positions[kept_count][axis] = tracers->positions[i][axis];
        tracers->weights[kept_count] = tracers->weights[i];
        if (tracers->masses)
            tracers->masses[kept_count] = tracers->masses[i];
        tracers->row_indices[kept_count++] = tracers->row_indices[i];
    }
    tracers->excluded_counts[reason] += tracers->count - kept_count;
    tracers->count = kept_count;
}

bool tracers_require_nonempty(const tracer_set_t *tracers, error_info_t *error)
{
    if (tracers->count > 0)
        return true;
    if (tracers->table_row_count == 0)
        return fail_invalid_input(error, "the catalogue has no rows");
    size_t main_reason = 0;
    for (size_t reason = 1; reason < EXCLUSION_REASON_COUNT; reason++)
        if (tracers->excluded_counts[reason] > tracers->excluded_counts[main_reason])
            main_reason = reason;
    return fail_invalid_input(error, "none of the %zu rows is usable; %zu are excluded as %s",
                              tracers->table_row_count, tracers->excluded_counts[main_reason],
                              TRACER_EXCLUSION_NAMES[main_reason]);
}

void tracers_translate_positions(tracer_set_t *tracers, const double offset[3])
{
    for (size_t i = 0; i < tracers->count; i++)
        for (int axis = 0; axis < 3; axis++)
            tracers->positions[i][axis] += offset[axis];
}

void tracers_expand_bounding_box(const tracer_set_t *tracers, double low[3], double high[3])
{
    for (size_t i = 0; i < tracers->count; i++) {
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = MIN(low[axis], tracers->positions[i][axis]);
            high[axis] = MAX(high[axis], tracers->positions[i][axis]);
        }
    }
}
