/* Writes one row object per line. Infinities and integers above 2^53 are written as strings,
 * because JSON has no infinity and many parsers round large integers. */
#include "table/write/json.h"

#include "common/text/json.h"
#include "table/write/row_writer.h"

#include <string.h>

static void append_string(buffer_t *output, const char *text)
{
    buffer_append_json_string(output, text, strlen(text));
}

static bool is_json_number(const column_t *column, size_t row)
{
    if (column->type == COLUMN_REAL)
        return isfinite(column->reals[row]);
    const int64_t max_exact = INT64_C(1) << 53;
    return column->type == COLUMN_INTEGER && column->integers[row] >= -max_exact &&
           column->integers[row] <= max_exact;
}

static void append_string_or_null(buffer_t *output, text_row_t row, size_t column_index)
{
    const column_t *column = &row.batch->columns[column_index];
    if (column_is_missing(column, row.index)) {
        buffer_append_text(output, "null");
    } else if (column->type == COLUMN_TEXT) {
        append_string(output, column_get_text(column, row.index));
    } else if (column->type == COLUMN_INTEGER) {
        table_append_number_text(output, "\"", 1, row, column_index);
        buffer_append_text(output, "\"");
    } else {
        append_string(output, column->reals[row.index] > 0 ? "Infinity" : "-Infinity");
    }
}

/* `context` is the prefix of each cell, such as `,"mass":`, as consecutive NUL-terminated
 * strings. */
static void encode_row(const void *context, text_row_t row, buffer_t *output)
{
    const char *key = context;
    buffer_append_text(output, row.is_first ? "{" : ",\n{");
    for (size_t i = 0; i < row.batch->column_count; i++) {
        size_t length = strlen(key);
        if (is_json_number(&row.batch->columns[i], row.index)) {
            table_append_number_text(output, key, length, row, i);
        } else {
            buffer_append(output, key, length);
            append_string_or_null(output, row, i);
        }
        key += length + 1;
    }
    buffer_append_text(output, "}");
}

static bool write_rows(batch_reader_t *reader, buffer_t header, const char *trailer,
                       const char *path, const execution_context_t *execution, error_info_t *error)
{
    buffer_t keys = {};
    for (size_t i = 0; i < reader->schema->column_count; i++) {
        buffer_append_text(&keys, i > 0 ? "," : "");
        append_string(&keys, reader->schema->columns[i].name);
        buffer_append(&keys, ":", 2);
    }
    row_format_t format = {header, encode_row, keys.data, .trailer = trailer,
                           .trailer_size = strlen(trailer)};
    buffer_append_text(&format.header, "[");
    format.header.failed |= keys.failed;
    bool ok = table_write_rows(reader, &format, path, execution, error);
    buffer_release(&keys);
    return ok;
}

bool table_write_json(batch_reader_t *reader, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    return write_rows(reader, (buffer_t){}, "]\n", path, execution, error);
}

/* Appends the member "units", unless no column has one. */
static void append_units(buffer_t *output, const table_t *schema)
{
    bool has_unit = false;
    for (size_t i = 0; i < schema->column_count; i++) {
        const column_t *column = &schema->columns[i];
        if (!*column->unit)
            continue;
        buffer_append_text(output, has_unit ? "," : ",\"units\":{");
        append_string(output, column->name);
        buffer_append_text(output, ":");
        append_string(output, column->unit);
        has_unit = true;
    }
    buffer_append_text(output, has_unit ? "}" : "");
}

bool table_write_json_page(batch_reader_t *reader, const json_t *page, const char *path,
                           const execution_context_t *execution, error_info_t *error)
{
    buffer_t header = {};
    buffer_append_json(&header, page);
    header.size -= header.size > 0; /* removes the closing brace */
    append_units(&header, reader->schema);
    buffer_append_text(&header, ",\"results\":");
    return write_rows(reader, header, "]}\n", path, execution, error);
}
