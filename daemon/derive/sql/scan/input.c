#include "derive/sql/scan/input.h"

#include "common/array.h"
#include "common/macros.h"

#include <stdlib.h>

constexpr size_t MAX_COLUMNS = 2000; /* SQLite's limit */

bool sql_input_init(sql_input_t *input, const char *name, sql_query_state_t *state,
                    error_info_t *error)
{
    *input = (sql_input_t){.name = name, .state = state};
    if (!state->query->describe_table(state->query->context, name, &input->description, error))
        return false;
    size_t column_count = input->description.schema->column_count;
    if (column_count == 0 || column_count > MAX_COLUMNS)
        return fail_invalid_input(error,
                                  "catalogue \"%s\" has %zu columns, but SQL supports 1 to %zu",
                                  name, column_count, MAX_COLUMNS);
    input->columns = calloc(column_count + 1, sizeof *input->columns);
    return input->columns || fail_no_memory(error);
}

void sql_input_release(sql_input_t *input)
{
    free(input->columns);
    table_destroy(input->description.schema);
    free(input->description.summaries);
}

size_t sql_input_estimate_bytes(const sql_input_t *input)
{
    size_t row_bytes = 2 * sizeof(column_index_entry_t);
    for (size_t i = 0; i <= input->description.schema->column_count; i++)
        row_bytes += input->columns[i].is_used ? sizeof(double) : 0;
    return input->description.row_count * row_bytes;
}

static batch_reader_t *open_used_columns(sql_input_t *input, error_info_t *error)
{
    const table_t *schema = input->description.schema;
    table_filter_t filter = {};
    size_t column_count = 0;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (input->columns[i].is_used) {
            input->columns[i].batch_index = column_count++;
            table_filter_select_column(&filter, schema->columns[i].name);
        }
    }
    if (column_count == 0) /* an empty selection would read every column */
        table_filter_select_column(&filter, schema->columns[0].name);
    input->columns[schema->column_count].batch_index = MAX(column_count, 1);
    const sql_query_t *query = input->state->query;
    batch_reader_t *reader = query->open_table(query->context, input->name, &filter, error);
    table_filter_release(&filter);
    return reader;
}

typedef struct {
    batch_reader_t base;
    batch_reader_t *upstream;
    const sql_input_t *input;
    const sql_key_range_t *ranges;
    size_t range_count;
    size_t read_row_count;
    ARRAY(size_t) selected_rows; /* indices into the last upstream batch */
    table_t *batch;
} range_filter_reader_t;

/* Compacts `rows` to those whose key is in `range`, and returns their count. The loop is
 * branchless, because the comparison is unpredictable. */
static size_t filter_rows_by_range(column_t column, sql_key_range_t range, size_t *rows,
                                   size_t row_count)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < row_count; i++) {
        int64_t key = column_index_get_cell_key(&column, rows[i]);
        rows[kept_count] = rows[i];
        kept_count += sql_range_contains_key(range, key);
    }
    return kept_count;
}

/* Copies the rows of `upstream_batch` that are in every range to `self->batch`, with 1-based
 * rowids. */
static bool select_rows(range_filter_reader_t *self, const table_t *upstream_batch,
                        error_info_t *error)
{
    size_t row_count = upstream_batch->row_count;
    if (!ARRAY_RESERVE(&self->selected_rows, row_count) ||
        !table_resize_rows(self->batch, row_count, error))
        return fail_no_memory(error);
    size_t *rows = self->selected_rows.items;
    int64_t first_rowid = (int64_t)self->read_row_count + 1;
    self->read_row_count += row_count;
    column_t *rowids = &self->batch->columns[upstream_batch->column_count];
    for (size_t row = 0; row < row_count; row++) {
        rows[row] = row;
        rowids->integers[row] = first_rowid + (int64_t)row;
    }
    for (const sql_key_range_t *range = self->ranges; range < self->ranges + self->range_count;
         range++) {
        const table_t *key_table =
            sql_input_is_rowid(self->input, range->column_index) ? self->batch : upstream_batch;
        row_count =
            filter_rows_by_range(*sql_input_get_column(self->input, key_table, range->column_index),
                                 *range, rows, row_count);
    }
    for (size_t i = 0; i < row_count; i++)
        rowids->integers[i] = first_rowid + (int64_t)rows[i];
    bool ok = table_resize_rows(self->batch, row_count, error);
    for (size_t i = 0; ok && i < upstream_batch->column_count; i++)
        ok = column_copy_cells(&self->batch->columns[i], 0, &upstream_batch->columns[i], rows,
                               row_count, error);
    return ok;
}

static bool read_filtered_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    range_filter_reader_t *self = (range_filter_reader_t *)reader;
    bool ok = table_resize_rows(self->batch, 0, error);
    do {
        ok = ok && execution_check_cancellation(self->input->state->execution, error) &&
             self->upstream->read_batch(self->upstream, batch, error) &&
             (!*batch || select_rows(self, *batch, error));
    } while (ok && *batch && self->batch->row_count == 0);
    *batch = self->batch->row_count > 0 ? self->batch : nullptr;
    return ok;
}

static void close_filter_reader(batch_reader_t *reader)
{
    range_filter_reader_t *self = (range_filter_reader_t *)reader;
    batch_reader_close(self->upstream);
    table_destroy(self->batch);
    ARRAY_RELEASE(&self->selected_rows);
    free(self);
}

batch_reader_t *sql_input_open_reader(sql_input_t *input, const sql_key_range_t *ranges,
                                      size_t range_count, error_info_t *error)
{
    if (range_count == 0 && !input->columns[sql_input_resolve_column(input, -1)].is_used)
        return open_used_columns(input, error);
    range_filter_reader_t *self =
        batch_reader_allocate(sizeof *self, read_filtered_batch, close_filter_reader, error);
    if (!self)
        return nullptr;
    self->input = input;
    self->ranges = ranges;
    self->range_count = range_count;
    self->upstream = open_used_columns(input, error);
    self->base.schema = self->batch =
        self->upstream ? table_create_like(self->upstream->schema, error) : nullptr;
    const column_t rowids = {.name = "", .type = COLUMN_INTEGER};
    return batch_reader_close_unless(self->batch && table_add_column(self->batch, &rowids, error),
                                     &self->base);
}
