#include "table/cast.h"

#include "common/text/number.h"
#include "table/simulation_chunk.h"
#include "table/units/column_name.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

constexpr double MAX_EXACT_INTEGER = 0x1p53;

static bool check_names(const table_t *stored, const table_t *new_rows, error_info_t *error)
{
    for (size_t i = 0; i < new_rows->column_count; i++)
        if (table_require_column(stored, new_rows->columns[i].name, error) < 0)
            return false;
    for (size_t i = 0; new_rows->column_count < stored->column_count && i < stored->column_count;
         i++)
        if (table_find_column(new_rows, stored->columns[i].name) < 0)
            return fail_invalid_input(error, "the new rows lack the column \"%s\"",
                                      stored->columns[i].name);
    return true;
}

/* Finds the conversion of column `index` of `new_rows` to the unit that it has in `schema`. */
static bool find_conversion(const table_t *schema, const table_t *new_rows, size_t index,
                            unit_conversion_t *conversion, error_info_t *error)
{
    const column_t *column = &new_rows->columns[index];
    const column_t *stored = &schema->columns[table_find_column(schema, column->name)];
    unit_context_t context =
        unit_complete_context(unit_complete_context((unit_context_t){}, new_rows), schema);
    *conversion = UNIT_IDENTITY;
    if (column->type == COLUMN_TEXT || stored->type == COLUMN_TEXT ||
        unit_find_column_conversion((named_unit_t){column->name, column->unit},
                                    (named_unit_t){stored->name, stored->unit}, context, conversion,
                                    error))
        return true;
    error_add_context(error, "column \"%s\" of the new rows does not match the catalogue's unit",
                      column->name);
    error_set_field(error, nullptr);
    return false;
}

static bool fail_text_in_numeric_column(const char *name, error_info_t *error)
{
    return fail_invalid_input(error, "column \"%s\" is numeric, but is text in the new rows", name);
}

static bool has_non_integer(const column_t *column, size_t row_count)
{
    bool found = false;
    for (size_t row = 0; row < row_count; row++)
        found |= islessgreater(column->reals[row], floor(column->reals[row])) ||
                 fabs(column->reals[row]) > MAX_EXACT_INTEGER ||
                 (column->reals[row] == 0 && signbit(column->reals[row]));
    return found;
}

/* Returns whether the cells of a column of `new_rows` may change the type of an integer column. */
static bool is_promotion_candidate(const table_t *schema, const table_t *new_rows,
                                   size_t column_index, const table_t *stored)
{
    const column_t *column = &new_rows->columns[column_index];
    const table_t *current = column->type == COLUMN_TEXT ? stored : schema;
    return column->type != COLUMN_INTEGER &&
           current->columns[table_find_column(current, column->name)].type == COLUMN_INTEGER;
}

/* Readers store integers of 2^63 or more as text, and so must the stored column. */
static bool promote_to_text(table_t *schema, const column_t *column, size_t row_count,
                            error_info_t *error)
{
    for (size_t row = 0; row < row_count; row++) {
        const char *text = column_get_text(column, row);
        const char *digits = text + (*text == '-');
        if (*text && (!*digits || digits[strspn(digits, "0123456789")]))
            return fail_text_in_numeric_column(column->name, error);
        if (*text && !number_parse_integer(text, strlen(text), &(int64_t){}) &&
            !column_set_type(&schema->columns[table_find_column(schema, column->name)], COLUMN_TEXT,
                             error))
            return false;
    }
    return true;
}

static bool promote_to_real(table_t *schema, const column_summary_t *summaries, const char *name,
                            error_info_t *error)
{
    int index = table_find_column(schema, name);
    const column_summary_t *summary = &summaries[index];
    if (summary->count > 0 && (summary->integer_max > (int64_t)MAX_EXACT_INTEGER ||
                               summary->integer_min < -(int64_t)MAX_EXACT_INTEGER))
        return fail_invalid_input(error,
                                  "column \"%s\" has integers above 2^53, which converting it to "
                                  "real for the new rows would round; its range is %" PRId64
                                  " to %" PRId64,
                                  name, summary->integer_min, summary->integer_max);
    schema->columns[index].type = COLUMN_REAL;
    return true;
}

/* Converts an integer column to real only if the new rows have a fraction in it. pandas writes an
 * integer column with missing values as reals, which must not change the type. */
static bool promote_columns(table_t *schema, const table_t *stored,
                            const column_summary_t *summaries, batch_reader_t *new_rows,
                            bool *has_read_rows, const execution_context_t *execution,
                            error_info_t *error)
{
    for (;;) {
        bool has_candidate = false;
        for (size_t i = 0; i < schema->column_count; i++)
            has_candidate |= is_promotion_candidate(schema, new_rows->schema, i, stored);
        *has_read_rows |= has_candidate;
        const table_t *batch = nullptr;
        if (has_candidate && (!execution_check_cancellation(execution, error) ||
                              !new_rows->read_batch(new_rows, &batch, error)))
            return false;
        if (!batch)
            return true;
        for (size_t i = 0; i < batch->column_count; i++) {
            const column_t *column = &batch->columns[i];
            if (is_promotion_candidate(schema, batch, i, stored) &&
                (column->type == COLUMN_TEXT
                     ? !promote_to_text(schema, column, batch->row_count, error)
                     : has_non_integer(column, batch->row_count) &&
                           !promote_to_real(schema, summaries, column->name, error)))
                return false;
        }
    }
}

/* A column whose new rows are converted to its unit becomes real. */
static bool unify_units(table_t *schema, const column_summary_t *summaries, const table_t *new_rows,
                        const execution_context_t *execution, error_info_t *error)
{
    for (size_t i = 0; i < new_rows->column_count; i++) {
        column_t *column = &schema->columns[table_find_column(schema, new_rows->columns[i].name)];
        unit_conversion_t conversion;
        if (!find_conversion(schema, new_rows, i, &conversion, error) ||
            (!unit_is_identity(&conversion) && column->type == COLUMN_INTEGER &&
             !promote_to_real(schema, summaries, column->name, error)))
            return false;
        if (!*new_rows->columns[i].unit && unit_is_scaled(column->unit))
            execution_warn(
                execution, "unit_assumed",
                "column \"%s\" has no unit in the new rows, and was taken to be in \"%s\"",
                column->name, column->unit);
        column->is_single_precision |= new_rows->columns[i].is_single_precision;
    }
    return true;
}

table_t *table_unify_schemas(const table_t *stored, const column_summary_t *summaries,
                             batch_reader_t *new_rows, bool *has_read_rows,
                             const execution_context_t *execution, error_info_t *error)
{
    if (stored->column_count > 0 && !check_names(stored, new_rows->schema, error))
        return nullptr;
    size_t row_count = stored->column_count > 0 ? summaries->count + summaries->missing_count : 0;
    table_t *schema = table_create_like(stored, error);
    bool ok = schema &&
              chunk_merge_metadata(schema, row_count, new_rows->schema, new_rows->row_count, error);
    if (ok && row_count > 0 && unify_units(schema, summaries, new_rows->schema, execution, error) &&
        promote_columns(schema, stored, summaries, new_rows, has_read_rows, execution, error))
        return schema;
    table_destroy(schema);
    /* A table with no rows takes the types and units of its first rows. */
    return ok && row_count == 0 ? table_create_like(new_rows->schema, error) : nullptr;
}

typedef struct {
    batch_reader_t base;
    batch_reader_t *new_rows;
    table_t *table;
    size_t cast_row_count;
    struct {
        int source_index; /* in `new_rows` */
        unit_conversion_t conversion;
    } columns[];
} cast_reader_t;

static bool cast_cell(column_t *column, const column_t *source_column, size_t row,
                      size_t row_number, error_info_t *error)
{
    char text[NUMBER_TEXT_SIZE];
    if (column_is_missing(source_column, row)) {
        column_set_missing(column, row);
    } else if (source_column->type == COLUMN_TEXT) {
        return fail_text_in_numeric_column(column->name, error);
    } else if (column->type == COLUMN_TEXT) {
        size_t length = source_column->type == COLUMN_REAL
                            ? number_format_real(source_column->reals[row], text)
                            : number_format_integer(source_column->integers[row], text);
        return column_set_text(column, row, text, length, error);
    } else if (column->type == COLUMN_INTEGER) {
        column->integers[row] = (int64_t)source_column->reals[row];
    } else {
        column->reals[row] = (double)source_column->integers[row];
        if (column->reals[row] >= 0x1p63 ||
            (int64_t)column->reals[row] != source_column->integers[row])
            return fail_invalid_input(
                error,
                "column \"%s\" is real, which would round the integer %" PRId64 " in new row %zu",
                column->name, source_column->integers[row], row_number);
    }
    return true;
}

static bool read_cast_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    cast_reader_t *self = (cast_reader_t *)reader;
    if (!self->new_rows->read_batch(self->new_rows, batch, error))
        return false;
    const table_t *source_batch = *batch;
    if (!source_batch)
        return true;
    *batch = self->table;
    bool ok = table_resize_rows(self->table, 0, error) &&
              table_resize_rows(self->table, source_batch->row_count, error);
    for (size_t i = 0; ok && i < source_batch->column_count; i++) {
        column_t *column = &self->table->columns[i];
        const column_t *source_column = &source_batch->columns[self->columns[i].source_index];
        if (!unit_is_identity(&self->columns[i].conversion)) {
            unit_convert_column(&self->columns[i].conversion, source_column,
                                source_batch->row_count, column->reals);
            continue;
        }
        if (column->type == source_column->type)
            ok = column_copy_cells(column, 0, source_column, nullptr, source_batch->row_count,
                                   error);
        for (size_t row = 0;
             ok && column->type != source_column->type && row < source_batch->row_count; row++)
            ok = cast_cell(column, source_column, row, self->cast_row_count + row + 1, error);
    }
    self->cast_row_count += source_batch->row_count;
    return ok;
}

static void close_cast_reader(batch_reader_t *reader)
{
    cast_reader_t *self = (cast_reader_t *)reader;
    batch_reader_close(self->new_rows);
    table_destroy(self->table);
    free(self);
}

batch_reader_t *table_open_cast_reader(batch_reader_t *new_rows, table_t *schema,
                                       error_info_t *error)
{
    cast_reader_t *self =
        batch_reader_allocate(sizeof *self + schema->column_count * sizeof *self->columns,
                              read_cast_batch, close_cast_reader, error);
    if (!self) {
        batch_reader_close(new_rows);
        table_destroy(schema);
        return nullptr;
    }
    self->new_rows = new_rows;
    self->base.schema = self->table = schema;
    self->base.row_count = new_rows->row_count;
    bool ok = true;
    for (size_t i = 0; ok && i < schema->column_count; i++) {
        int index = table_find_column(new_rows->schema, schema->columns[i].name);
        self->columns[i].source_index = index;
        ok = find_conversion(schema, new_rows->schema, (size_t)index, &self->columns[i].conversion,
                             error);
    }
    return batch_reader_close_unless(ok, &self->base);
}
