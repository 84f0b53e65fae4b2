/* The file is a sequence of blocks, each a result_block_header_t followed by cells in row-major
 * order. A cell is one byte for its SQLite type, then eight for its value or for the length of the
 * text that follows. */
#include "derive/sql/result.h"

#include "common/system/file_descriptor.h"
#include "table/unicode.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t BLOCK_BYTES = 1 << 19; /* fits in the CPU cache */
constexpr size_t CELL_BYTES = 9;
/* Set in a type mask for an integer that no double equals. Bit t is set for SQLite type t. */
constexpr unsigned HAS_INEXACT_INTEGER = 1 << 0;

typedef struct {
    size_t row_count, byte_count;
} result_block_header_t;

typedef union {
    double real;
    int64_t integer;
} cell_payload_t;

struct sql_result {
    batch_reader_t base;
    table_t *batch;
    unsigned *type_masks; /* the types that occur in each column */
    const sql_query_state_t *state;
    int fd;
    size_t write_offset, read_offset;
    buffer_t cells;
    size_t buffered_row_count;
};

static bool write_block(sql_result_t *result, error_info_t *error)
{
    result_block_header_t block = {result->buffered_row_count, result->cells.size};
    result->write_offset += sizeof block + block.byte_count;
    result->base.row_count += block.row_count;
    result->buffered_row_count = 0;
    const sql_query_t *query = result->state->query;
    if (result->write_offset > query->max_file_bytes)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the result exceeds the limit of %zu bytes (max_upload); check for a "
                              "join without a condition",
                              query->max_file_bytes);
    return disk_check_free_space(query->scratch_directory, block.byte_count, error) &&
           file_write_all(result->fd, &block, sizeof block, error) &&
           file_flush_buffer(result->fd, &result->cells, error);
}

static bool is_exact_as_real(int64_t integer)
{
    double real = (double)integer;
    return real < 0x1p63 && (int64_t)real == integer;
}

/* Reverses sql_match_literal for a column that is selected from a single-precision one. The column
 * keeps that property unless a compound SELECT adds other values. */
static double restore_precision(sql_result_t *result, size_t column_index, double value)
{
    column_t *column = &result->batch->columns[column_index];
    if (!column->is_single_precision || (float)value == value)
        return value;
    column->is_single_precision =
        sql_match_literal(&result->state->literals, (float)value) == value;
    return column->is_single_precision ? (float)value : value;
}

static bool append_cell(sql_result_t *result, size_t column_index, sqlite3_value *value,
                        error_info_t *error)
{
    int type = sqlite3_value_type(value);
    const char *text = nullptr;
    cell_payload_t payload = {};
    if (type == SQLITE_FLOAT) {
        payload.real = restore_precision(result, column_index, sqlite3_value_double(value));
    } else if (type == SQLITE_INTEGER) {
        payload.integer = sqlite3_value_int64(value);
        result->type_masks[column_index] |=
            is_exact_as_real(payload.integer) ? 0 : HAS_INEXACT_INTEGER;
    } else if (type != SQLITE_NULL) {
        if (!(text = type == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : ""))
            return fail_no_memory(error);
        payload.integer = (int64_t)strlen(text);
        if (type == SQLITE_BLOB || !text_is_utf8(text, payload.integer))
            return fail_invalid_input(error,
                                      "column \"%s\" has a blob or invalid UTF-8, which is not "
                                      "text, in row %zu; convert it with hex()",
                                      result->batch->columns[column_index].name,
                                      result->base.row_count + result->buffered_row_count + 1);
    }
    result->type_masks[column_index] |= 1U << type;
    char *cell = buffer_reserve(&result->cells, CELL_BYTES);
    if (!cell)
        return fail_no_memory(error);
    cell[0] = (char)type;
    memcpy(cell + 1, &payload, sizeof payload);
    buffer_commit(&result->cells, CELL_BYTES);
    if (text)
        buffer_append(&result->cells, text, payload.integer);
    return true;
}

bool sql_result_append_row(sql_result_t *result, sqlite3_stmt *statement, error_info_t *error)
{
    for (size_t i = 0; i < result->batch->column_count; i++)
        if (!append_cell(result, i, sqlite3_column_value(statement, (int)i), error))
            return false;
    result->buffered_row_count++;
    return result->cells.size < BLOCK_BYTES || write_block(result, error);
}

static bool resolve_column_type(column_t *column, unsigned type_mask, error_info_t *error)
{
    bool has_text = type_mask & 1U << SQLITE_TEXT, has_real = type_mask & 1U << SQLITE_FLOAT;
    bool has_integer = type_mask & 1U << SQLITE_INTEGER;
    if (has_text && (has_real || has_integer))
        return fail_invalid_input(
            error, "column \"%s\" has both text and numbers; CAST it to one of them", column->name);
    if (has_real && (type_mask & HAS_INEXACT_INTEGER))
        return fail_invalid_input(error,
                                  "column \"%s\" has both reals and integers that a real cannot "
                                  "represent exactly; CAST it to one type",
                                  column->name);
    column_type_t type = has_text ? COLUMN_TEXT : has_real ? COLUMN_REAL : COLUMN_INTEGER;
    return !(has_text || has_real || has_integer) || column_set_type(column, type, error);
}

bool sql_result_finish(sql_result_t *result, error_info_t *error)
{
    bool ok = result->buffered_row_count == 0 || write_block(result, error);
    for (size_t i = 0; ok && i < result->batch->column_count; i++)
        ok = resolve_column_type(&result->batch->columns[i], result->type_masks[i], error);
    return ok;
}

/* Decodes the cell at `*cursor` into `column`, and advances `*cursor`. */
static bool decode_cell(column_t *column, size_t row, const char **cursor, error_info_t *error)
{
    char type = **cursor;
    cell_payload_t payload;
    memcpy(&payload, *cursor + 1, sizeof payload);
    *cursor += CELL_BYTES;
    if (type == SQLITE_TEXT) {
        *cursor += payload.integer;
        return column_set_text(column, row, *cursor - payload.integer, payload.integer, error);
    }
    if (type == SQLITE_NULL)
        column_set_missing(column, row);
    else if (column->type == COLUMN_INTEGER)
        column->integers[row] = payload.integer;
    else
        column->reals[row] = type == SQLITE_FLOAT ? payload.real : (double)payload.integer;
    return true;
}

static bool read_result_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    sql_result_t *result = (sql_result_t *)reader;
    table_t *table = result->batch;
    *batch = nullptr;
    if (result->read_offset == result->write_offset)
        return true;
    result_block_header_t block;
    if (!file_read_at(result->fd, result->read_offset, &block, sizeof block, error) ||
        !file_read_padded(result->fd, result->read_offset + sizeof block, block.byte_count,
                          &result->cells, error) ||
        !table_resize_rows(table, 0, error) || !table_resize_rows(table, block.row_count, error))
        return false;
    result->read_offset += sizeof block + block.byte_count;
    const char *cursor = result->cells.data;
    for (size_t row = 0; row < block.row_count; row++)
        for (size_t i = 0; i < table->column_count; i++)
            if (!decode_cell(&table->columns[i], row, &cursor, error))
                return false;
    *batch = table;
    return true;
}

static void close_result(batch_reader_t *reader)
{
    sql_result_t *result = (sql_result_t *)reader;
    table_destroy(result->batch);
    file_close(result->fd);
    buffer_release(&result->cells);
    free(result->type_masks);
    free(result);
}

sql_result_t *sql_result_create(table_t *schema, const sql_query_state_t *state,
                                error_info_t *error)
{
    sql_result_t *result =
        batch_reader_allocate(sizeof *result, read_result_batch, close_result, error);
    if (!result) {
        table_destroy(schema);
        return nullptr;
    }
    result->base.schema = result->batch = schema;
    result->base.row_count = 0;
    result->state = state;
    result->fd = file_create_temporary(state->query->scratch_directory, error);
    result->type_masks = calloc(schema->column_count, sizeof *result->type_masks);
    bool ok = result->fd >= 0 && (result->type_masks || fail_no_memory(error));
    return (sql_result_t *)batch_reader_close_unless(ok, &result->base);
}

batch_reader_t *sql_result_get_reader(sql_result_t *result)
{
    return (batch_reader_t *)result;
}
