#include "table/units/conversion.h"

#include <stdlib.h>
#include <string.h>

static constexpr double POWER_TOLERANCE = 1e-9;

/* A logarithmic value is this factor times log10 of the linear value. */
static const double LOG10_FACTORS[] = {
    [UNIT_LOG10] = 1, [UNIT_LN] = M_LN10, [UNIT_MAGNITUDE] = -2.5};

unit_context_t unit_complete_context(unit_context_t context, const table_t *schema)
{
    if (!(context.h > 0))
        context.h = table_get_numeric_metadata(schema, TABLE_METADATA_H);
    if (!(context.a > 0))
        context.a = 1 / (1 + table_get_numeric_metadata(schema, TABLE_METADATA_REDSHIFT));
    return context;
}

static bool have_equal_dimensions(const unit_t *first, const unit_t *second)
{
    for (size_t i = 0; i < UNIT_DIMENSION_COUNT; i++)
        if (fabs(first->powers[i] - second->powers[i]) > POWER_TOLERANCE)
            return false;
    return true;
}

/* Removes the rounding error from a ratio such as kpc over Mpc. */
static long double round_to_power_of_ten(long double ratio)
{
    long double power_of_ten = powl(10, roundl(log10l(ratio)));
    return fabsl(ratio / power_of_ten - 1) < 1e-14L ? power_of_ten : ratio;
}

bool unit_find_conversion(const char *source, const char *target, unit_context_t context,
                          unit_conversion_t *conversion, error_info_t *error)
{
    *conversion = UNIT_IDENTITY;
    unit_t from, to;
    if (!*source || strcmp(source, target) == 0)
        return true;
    if (!unit_parse(source, &from, error) || !unit_parse(target, &to, error))
        return false;
    if (!have_equal_dimensions(&from, &to) || (!*target && (from.function || from.scale != 1)))
        return *target ? fail_invalid_input(error,
                                            "\"%s\" cannot be converted to \"%s\", which has other "
                                            "dimensions",
                                            source, target)
                       : fail_invalid_input(error, "\"%s\" cannot be converted to an unknown unit",
                                            source);
    double h_power = from.h_power - to.h_power, a_power = from.a_power - to.a_power;
    if (context.is_comoving)
        a_power += from.unstated_length_power - to.unstated_length_power;
    bool uses_h = fabs(h_power) > POWER_TOLERANCE, uses_a = fabs(a_power) > POWER_TOLERANCE;
    if (uses_h && !(context.h > 0))
        return fail_invalid_field(error, "h", "converting \"%s\" to \"%s\" needs \"h\"", source,
                                  target);
    if (uses_a && !(context.a > 0))
        return fail_invalid_field(error, "a",
                                  "converting \"%s\" to \"%s\" needs the scale factor \"a\", since "
                                  "one is comoving and the other is physical",
                                  source, target);
    *conversion = (unit_conversion_t){
        round_to_power_of_ten(from.scale / to.scale * (uses_h ? powl(context.h, h_power) : 1) *
                              (uses_a ? powl(context.a, a_power) : 1)),
        from.function, to.function, uses_h, uses_a};
    return isnormal((double)conversion->scale) ||
           fail_invalid_input(error, "the ratio of \"%s\" to \"%s\" is out of range", source,
                              target);
}

bool unit_is_identity(const unit_conversion_t *conversion)
{
    return conversion->scale == 1 && conversion->source_function == conversion->target_function;
}

double unit_convert_value(const unit_conversion_t *conversion, double value)
{
    unit_function_t source = conversion->source_function, target = conversion->target_function;
    if (source == target && (source == UNIT_LINEAR || conversion->scale == 1))
        return (double)(value * conversion->scale);
    if (target == UNIT_LINEAR)
        return (double)(pow(10, value / LOG10_FACTORS[source]) * conversion->scale);
    double logarithm = source == UNIT_LINEAR ? log10(value) : value / LOG10_FACTORS[source];
    return LOG10_FACTORS[target] * (logarithm + log10((double)conversion->scale));
}

void unit_convert_column(const unit_conversion_t *conversion, const column_t *column,
                         size_t row_count, double *values)
{
    for (size_t row = 0; row < row_count; row++)
        values[row] = unit_convert_value(conversion, column_get_number(column, row));
}

typedef struct {
    batch_reader_t base;
    batch_reader_t *source;
    table_t *batch;
    unit_conversion_t conversions[];
} unit_reader_t;

static bool read_converted_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    unit_reader_t *self = (unit_reader_t *)reader;
    const table_t *input;
    *batch = nullptr;
    if (!self->source->read_batch(self->source, &input, error))
        return false;
    if (!input)
        return true;
    size_t row_count = input->row_count;
    bool ok = table_resize_rows(self->batch, 0, error) &&
              table_resize_rows(self->batch, row_count, error);
    for (size_t i = 0; ok && i < input->column_count; i++) {
        column_t *column = &self->batch->columns[i];
        if (unit_is_identity(&self->conversions[i]))
            ok = column_copy_cells(column, 0, &input->columns[i], nullptr, row_count, error);
        else
            unit_convert_column(&self->conversions[i], &input->columns[i], row_count,
                                column->reals);
    }
    *batch = self->batch;
    return ok;
}

static void close_unit_reader(batch_reader_t *reader)
{
    unit_reader_t *self = (unit_reader_t *)reader;
    batch_reader_close(self->source);
    table_destroy(self->batch);
    free(self);
}

static bool set_column_unit(unit_reader_t *self, size_t index, const char *unit,
                            unit_context_t context, error_info_t *error)
{
    column_t *column = &self->batch->columns[index];
    self->conversions[index] = UNIT_IDENTITY;
    if (!unit)
        return true;
    bool ok = unit_find_conversion(column->unit, unit, context, &self->conversions[index], error);
    column->is_single_precision &= unit_is_identity(&self->conversions[index]);
    if (ok && !unit_is_identity(&self->conversions[index]))
        ok = column->type == COLUMN_TEXT
                 ? fail_invalid_input(error, "text cannot be converted to \"%s\"", unit)
                 : column_set_type(column, COLUMN_REAL, error);
    if (!ok) {
        error_add_context(error, "column \"%s\"", column->name);
        return false;
    }
    column->unit = arena_strdup(&self->batch->strings, unit);
    return column->unit || fail_no_memory(error);
}

batch_reader_t *unit_convert_reader(batch_reader_t *source, const char *const *units,
                                    unit_context_t context, error_info_t *error)
{
    size_t column_count = source->schema->column_count;
    unit_reader_t *self =
        batch_reader_allocate(sizeof *self + column_count * sizeof *self->conversions,
                              read_converted_batch, close_unit_reader, error);
    if (!self) {
        batch_reader_close(source);
        return nullptr;
    }
    self->source = source;
    self->base.row_count = source->row_count;
    self->base.has_no_missing_integers = source->has_no_missing_integers;
    self->base.schema = self->batch = table_create_like(source->schema, error);
    context = unit_complete_context(context, source->schema);
    bool ok = self->batch != nullptr;
    for (size_t i = 0; ok && i < column_count; i++)
        ok = set_column_unit(self, i, units[i], context, error);
    return batch_reader_close_unless(ok, &self->base);
}
