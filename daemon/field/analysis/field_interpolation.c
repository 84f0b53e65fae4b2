#include "field/analysis/field_interpolation.h"

#include "field/forward/redshift_space.h"
#include "field/mesh/cic.h"
#include "field/survey/periodic_box.h"
#include "field/survey/sky_validation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr int REAL_SPACE_ITERATIONS = 8;
constexpr size_t BLOCK_LENGTH = 1024;

/* A position is observed if the completeness of its cell exceeds this fraction of the radial
 * selection at its distance. */
constexpr float MIN_RELATIVE_COMPLETENESS = 0.02F;

static const column_t UNCONSTRAINED_COLUMN = {
    .name = "unconstrained",
    .description = "1 outside the survey, where the values are mostly those of the prior",
    .type = COLUMN_INTEGER};

typedef struct {
    batch_reader_t base;
    batch_reader_t *input;
    const field_interpolator_t *interpolator;
    const execution_context_t *execution;
    table_t *batch;
    tracer_set_t tracers; /* of the batch */
    float *values;        /* [tracer][field] */
    bool has_warned;
    double hubble; /* aH, in km/s per Mpc/h */
} interpolating_reader_t;

/* Solves s = x + n (n·v(x)) / aH for x in place. A relaxation of ½ converges in regions of
 * infall. */
ALWAYS_INLINE void move_to_real_space(const interpolating_reader_t *reader, const cic_grid_t *grid,
                                      double position[3])
{
    const field_interpolator_t *interpolator = reader->interpolator;
    double observed[3] = {position[0], position[1], position[2]}, direction[3], shift = 0;
    rsd_get_line_of_sight(interpolator->survey, interpolator->line_of_sight, observed, direction);
    for (int iteration = 0; iteration < REAL_SPACE_ITERATIONS; iteration++) {
        cic_stencil_t stencil = cic_compute_stencil(grid, position);
        double radial_velocity = 0;
        for (int axis = 0; axis < 3; axis++)
            radial_velocity += direction[axis] * cic_gather(&stencil, interpolator->velocity[axis]);
        shift = (shift + radial_velocity / reader->hubble) / 2;
        for (int axis = 0; axis < 3; axis++)
            position[axis] = observed[axis] - shift * direction[axis];
    }
}

/* `direction` is the line of sight. */
ALWAYS_INLINE float interpolate_field(const interpolated_field_t *field,
                                      const cic_stencil_t *stencil, const double direction[3])
{
    if (field->kind == INTERPOLATION_NEAREST)
        return field->values[0][cic_find_nearest_cell(stencil)];
    float value = cic_gather(stencil, field->values[0]);
    if (field->kind != INTERPOLATION_LINEAR) {
        double terms[3] = {value * direction[0],
                           cic_gather(stencil, field->values[1]) * direction[1],
                           cic_gather(stencil, field->values[2]) * direction[2]};
        value = (float)(field->kind == INTERPOLATION_RADIAL_SD ? vector3_compute_norm(terms)
                                                               : terms[0] + terms[1] + terms[2]);
    }
    return field->added_variance ? sqrtf(value * value + cic_gather(stencil, field->added_variance))
                                 : value;
}

/* Returns the factor by which redshift space increases `sd`, the error of the velocity `field` of
 * an object at `observed`. An error along the line of sight also moves the object's real-space
 * position, and in a region of infall the mean velocity there adds to it. `radial_direction` is
 * that of the radial kinds. */
ALWAYS_INLINE double compute_error_amplification(const interpolating_reader_t *reader,
                                                 const cic_grid_t *grid,
                                                 const interpolated_field_t *field,
                                                 const double observed[3],
                                                 const double radial_direction[3], double sd)
{
    const field_interpolator_t *interpolator = reader->interpolator;
    double direction[3], offset = sd / reader->hubble, cosine = 0;
    rsd_get_line_of_sight(interpolator->survey, interpolator->line_of_sight, observed, direction);
    for (size_t axis = 0; axis < 3; axis++)
        cosine += direction[axis] * (field->kind == INTERPOLATION_RADIAL_SD ? radial_direction[axis]
                                                                            : axis == field->axis);
    if (cosine == 0 || !isnormal(offset))
        return 1;
    double jacobian = 0; /* of the real-space position with respect to the observed one */
    for (int sign = -1; sign <= 1; sign += 2) {
        double position[3];
        for (size_t axis = 0; axis < 3; axis++)
            position[axis] = observed[axis] + sign * offset * direction[axis];
        move_to_real_space(reader, grid, position);
        for (size_t axis = 0; axis < 3; axis++)
            jacobian += sign * direction[axis] * (position[axis] - observed[axis]) / (2 * offset);
    }
    return sqrt(fmax(1 + cosine * cosine * (jacobian * jacobian - 1), 0));
}

VECTORISED static void interpolate_range(void *context, size_t first, size_t end, size_t)
{
    const interpolating_reader_t *reader = context;
    const field_interpolator_t *interpolator = reader->interpolator;
    const survey_t *survey = interpolator->survey;
    line_of_sight_t line_of_sight =
        survey_has_observer(survey) ? LINE_OF_SIGHT_RADIAL : survey->line_of_sight;
    cic_grid_t grid = cic_make_grid(&survey->mesh);
    for (size_t i = first; i < end; i++) {
        double *position = reader->tracers.positions[i], direction[3];
        rsd_get_line_of_sight(survey, line_of_sight, position, direction);
        bool is_inside = !survey->is_bounded || survey_contains_position(survey, position);
        bool is_in_redshift_space = is_inside && interpolator->velocity[0];
        double observed[3] = {position[0], position[1], position[2]};
        if (is_in_redshift_space)
            move_to_real_space(reader, &grid, position);
        cic_stencil_t stencil =
            is_inside ? cic_compute_stencil(&grid, position) : (cic_stencil_t){};
        float *values = reader->values + i * interpolator->field_count;
        for (size_t index = 0; index < interpolator->field_count; index++) {
            const interpolated_field_t *field = &interpolator->fields[index];
            values[index] = is_inside ? interpolate_field(field, &stencil, direction) : NAN;
            if (is_in_redshift_space && field->added_variance)
                values[index] *= (float)compute_error_amplification(reader, &grid, field, observed,
                                                                    direction, values[index]);
        }
    }
}

static bool is_observed(const survey_t *survey, const double position[3])
{
    if (!survey_contains_position(survey, position))
        return false;
    double offset[3], distance = survey_get_observer_offset(survey, position, offset);
    size_t cell = mesh_find_cell(&survey->mesh, position);
    for (size_t i = 0; i < survey->sample_count; i++) {
        const tracer_sample_t *sample = &survey->samples[i];
        if (radial_selection_is_in_range(&sample->selection, distance) &&
            sample->completeness[cell] >
                MIN_RELATIVE_COMPLETENESS * radial_selection_evaluate(&sample->selection, distance))
            return true;
    }
    return false;
}

static void mark_unconstrained_rows(interpolating_reader_t *reader)
{
    column_t *column = &reader->batch->columns[reader->batch->column_count - 1];
    for (size_t i = 0; i < reader->tracers.count; i++) {
        bool is_unconstrained =
            !is_observed(reader->interpolator->survey, reader->tracers.positions[i]);
        column->integers[reader->tracers.row_indices[i]] = is_unconstrained;
        if (is_unconstrained && !reader->has_warned)
            execution_warn(reader->execution, "outside_survey",
                           "some rows are outside the survey, where the data do not constrain the "
                           "field; their column \"%s\" is 1",
                           column->name);
        reader->has_warned |= is_unconstrained;
    }
}

/* Rows may cover any part of a periodic box, or a line through several of its images. Rows that
 * exceed it along two axes get the check of the chain's own tracers. */
static bool validate_periodic_positions(const interpolating_reader_t *reader, error_info_t *error)
{
    const mesh_t *mesh = &reader->interpolator->survey->mesh;
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY};
    tracers_expand_bounding_box(&reader->tracers, low, high);
    int exceeding_count = 0;
    for (int axis = 0; axis < 3; axis++)
        exceeding_count += high[axis] - low[axis] > 1.05 * mesh->box_size[axis];
    if (exceeding_count < 2 || survey_validate_position_span(&reader->tracers, mesh, error))
        return true;
    error_set_field(error, "position");
    return false;
}

static bool fill_column(const interpolating_reader_t *reader, size_t index, error_info_t *error)
{
    const field_interpolator_t *interpolator = reader->interpolator;
    const char *const *labels = interpolator->fields[index].labels;
    column_t *column = &reader->batch->columns[reader->input->schema->column_count + index];
    for (size_t i = 0; i < reader->tracers.count; i++) {
        float value = reader->values[i * interpolator->field_count + index];
        size_t row = reader->tracers.row_indices[i];
        const char *label = labels && !isnan(value) ? labels[(size_t)value] : "";
        if (!labels)
            column->reals[row] = value;
        else if (!column_set_text(column, row, label, strlen(label), error))
            return false;
    }
    return true;
}

static bool interpolate_batch(interpolating_reader_t *reader, arena_t *arena, error_info_t *error)
{
    const field_interpolator_t *interpolator = reader->interpolator;
    tracer_set_t *tracers = &reader->tracers;
    reader->values = ARENA_NEW_ARRAY(arena, float, tracers->count * interpolator->field_count);
    if (arena->failed)
        return fail_no_memory(error);
    if (interpolator->format.has_sky_coordinates)
        tracers_translate_positions(tracers, interpolator->survey->observer);
    if (interpolator->survey->is_bounded)
        mark_unconstrained_rows(reader);
    else if (!interpolator->format.has_sky_coordinates &&
             !validate_periodic_positions(reader, error))
        return false;
    parallel_for_ranges(reader->execution, tracers->count, BLOCK_LENGTH, interpolate_range, reader);
    bool ok = true;
    for (size_t i = 0; ok && i < interpolator->field_count; i++)
        ok = fill_column(reader, i, error);
    return ok;
}

static bool copy_rows(table_t *batch, const table_t *input_batch, error_info_t *error)
{
    if (!table_resize_rows(batch, 0, error) ||
        !table_resize_rows(batch, input_batch->row_count, error))
        return false;
    for (size_t i = 0; i < input_batch->column_count; i++)
        if (!column_copy_cells(&batch->columns[i], 0, &input_batch->columns[i], nullptr,
                               input_batch->row_count, error))
            return false;
    for (size_t i = input_batch->column_count; i < batch->column_count; i++)
        for (size_t row = 0; row < input_batch->row_count; row++)
            column_set_missing(&batch->columns[i], row);
    return true;
}

static bool read_next_batch(batch_reader_t *base, const table_t **batch, error_info_t *error)
{
    interpolating_reader_t *reader = (interpolating_reader_t *)base;
    if (!reader->input->read_batch(reader->input, batch, error))
        return false;
    if (!*batch)
        return true;
    arena_t arena = {};
    const tracer_format_t *format = &reader->interpolator->format;
    bool ok =
        execution_check_cancellation(reader->execution, error) &&
        (!format->has_sky_coordinates || survey_validate_sky_units(format, *batch, true, error)) &&
        copy_rows(reader->batch, *batch, error) &&
        tracers_read_table(&reader->tracers, format, *batch, reader->interpolator->cosmology,
                           &arena, error) &&
        interpolate_batch(reader, &arena, error);
    arena_release(&arena);
    *batch = reader->batch;
    return ok;
}

static void close_reader(batch_reader_t *base)
{
    interpolating_reader_t *reader = (interpolating_reader_t *)base;
    batch_reader_close(reader->input);
    table_destroy(reader->batch);
    free(reader);
}

static bool add_new_column(table_t *table, const column_t *column, error_info_t *error)
{
    if (table_find_column(table, column->name) < 0)
        return table_add_column(table, column, error);
    return fail_invalid_input(
        error, "cannot add column \"%s\": the table already has a column of that name",
        column->name);
}

static bool add_columns(table_t *table, const field_interpolator_t *interpolator,
                        error_info_t *error)
{
    for (size_t i = 0; i < interpolator->field_count; i++) {
        const interpolated_field_t *field = &interpolator->fields[i];
        column_t column = {.name = field->name,
                           .unit = field->unit,
                           .description = field->description,
                           .type = field->labels ? COLUMN_TEXT : COLUMN_REAL};
        if (!add_new_column(table, &column, error))
            return false;
    }
    if (!interpolator->survey->is_bounded)
        return true;
    /* The input may be an earlier result, whose mark the new one must not replace. */
    column_t mark = UNCONSTRAINED_COLUMN;
    char name[64];
    for (size_t number = 2; table_find_column(table, mark.name) >= 0; number++) {
        snprintf(name, sizeof name, "%s_%zu", UNCONSTRAINED_COLUMN.name, number);
        mark.name = name;
    }
    return table_add_column(table, &mark, error);
}

batch_reader_t *interpolator_open_reader(const field_interpolator_t *interpolator,
                                         batch_reader_t *input,
                                         const execution_context_t *execution, error_info_t *error)
{
    interpolating_reader_t *reader = malloc(sizeof *reader);
    if (!reader) {
        batch_reader_close(input);
        error_set_no_memory(error);
        return nullptr;
    }
    table_t *batch = table_create_like(input->schema, error);
    *reader = (interpolating_reader_t){
        .base = {batch, input->row_count, read_next_batch, close_reader},
        .input = input,
        .interpolator = interpolator,
        .execution = execution,
        .batch = batch,
        .hubble = cosmology_compute_growth(interpolator->cosmology,
                                           interpolator->survey->samples[0].redshift)
                      .conformal_hubble};
    if (batch && tracers_validate_columns(&interpolator->format, batch, error) &&
        add_columns(batch, interpolator, error))
        return &reader->base;
    close_reader(&reader->base);
    return nullptr;
}
