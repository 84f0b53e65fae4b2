#include "table/read/missing.h"

#include "common/text/number.h"
#include "table/format.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double real;
    double single_precision; /* the value that a file of 32-bit floats has for `real` */
    int64_t integer;         /* INTEGER_MISSING if the marker is not an integer */
} numeric_marker_t;

typedef struct {
    batch_reader_t base;
    batch_reader_t *source;
    table_t *table;
    const char *markers;
    ARRAY(numeric_marker_t) numeric_markers;
} missing_reader_t;

static bool parse_numeric_marker(const char *text, size_t length, numeric_marker_t *marker)
{
    double real = 0;
    if (!number_parse_real(text, length, &real))
        return false;
    bool is_normal_float = fabs(real) >= FLT_MIN && isfinite((float)real);
    *marker = (numeric_marker_t){real, is_normal_float ? (float)real : real, 0};
    if (!number_parse_integer(text, length, &marker->integer))
        marker->integer =
            real == floor(real) && fabs(real) < 0x1p63 ? (int64_t)real : INTEGER_MISSING;
    return true;
}

static void apply_numeric_marker(numeric_marker_t marker, column_t *column, size_t row_count)
{
    for (size_t row = 0; column->type == COLUMN_INTEGER && row < row_count; row++)
        if (column->integers[row] == marker.integer)
            column->integers[row] = INTEGER_MISSING;
    for (size_t row = 0; column->type == COLUMN_REAL && row < row_count; row++)
        if (column->reals[row] == marker.real || column->reals[row] == marker.single_precision)
            column->reals[row] = NAN;
}

static void apply_markers(const missing_reader_t *self, column_t *column, size_t row_count)
{
    for (size_t i = 0; i < self->numeric_markers.count; i++)
        apply_numeric_marker(self->numeric_markers.items[i], column, row_count);
    for (size_t row = 0; column->type == COLUMN_TEXT && row < row_count; row++) {
        const char *text = column_get_text(column, row);
        if (missing_markers_contain(self->markers, text, strlen(text)))
            column_set_missing(column, row);
    }
}

static bool read_missing_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    missing_reader_t *self = (missing_reader_t *)reader;
    table_t *table = self->table;
    if (!self->source->read_batch(self->source, batch, error))
        return false;
    if (!*batch)
        return true;
    if (!table_resize_rows(table, 0, error) ||
        !table_append_rows(table, *batch, nullptr, (*batch)->row_count, error))
        return false;
    for (size_t i = 0; i < table->column_count; i++)
        apply_markers(self, &table->columns[i], table->row_count);
    *batch = table;
    return true;
}

static void close_missing_reader(batch_reader_t *reader)
{
    missing_reader_t *self = (missing_reader_t *)reader;
    batch_reader_close(self->source);
    table_destroy(self->table);
    ARRAY_RELEASE(&self->numeric_markers);
    free(self);
}

static bool store_markers(missing_reader_t *self, const char *markers, error_info_t *error)
{
    if (!table_set_metadata(self->table, TABLE_METADATA_MISSING, markers, error))
        return false;
    self->markers = table_get_metadata(self->table, TABLE_METADATA_MISSING);
    for (size_t length; *markers; markers += length + (markers[length] == '\n')) {
        numeric_marker_t marker;
        length = strcspn(markers, "\n");
        if (parse_numeric_marker(markers, length, &marker))
            ARRAY_PUSH(&self->numeric_markers, marker);
    }
    return !self->numeric_markers.failed || fail_no_memory(error);
}

batch_reader_t *table_open_missing_reader(batch_reader_t *source, const char *markers,
                                          error_info_t *error)
{
    missing_reader_t *self =
        batch_reader_allocate(sizeof *self, read_missing_batch, close_missing_reader, error);
    if (!self) {
        batch_reader_close(source);
        return nullptr;
    }
    self->source = source;
    self->base.row_count = source->row_count;
    self->base.schema = self->table = table_create_like(source->schema, error);
    return batch_reader_close_unless(self->table && store_markers(self, markers, error),
                                     &self->base);
}
