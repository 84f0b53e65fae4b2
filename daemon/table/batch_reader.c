#include "table/batch_reader.h"

#include "common/macros.h"

#include <stdlib.h>

void batch_reader_close(batch_reader_t *reader)
{
    if (reader)
        reader->close(reader);
}

void *batch_reader_allocate(size_t size,
                            bool (*read_batch)(batch_reader_t *, const table_t **, error_info_t *),
                            void (*close)(batch_reader_t *), error_info_t *error)
{
    batch_reader_t *reader = calloc(1, size);
    if (reader)
        *reader = (batch_reader_t){
            .row_count = ROW_COUNT_UNKNOWN, .read_batch = read_batch, .close = close};
    else
        error_set_no_memory(error);
    return reader;
}

batch_reader_t *batch_reader_close_unless(bool is_ready, batch_reader_t *reader)
{
    if (!is_ready)
        batch_reader_close(reader);
    return is_ready ? reader : nullptr;
}

size_t table_get_batch_row_count(const table_t *schema)
{
    const size_t batch_cell_count = (size_t)1 << 20;
    return MAX(batch_cell_count / MAX(schema->column_count, 16), 256);
}

typedef struct {
    batch_reader_t base;
    table_t *table;
    bool is_finished;
} memory_reader_t;

static bool read_memory_batch(batch_reader_t *reader, const table_t **batch, error_info_t *)
{
    memory_reader_t *self = (memory_reader_t *)reader;
    *batch = self->is_finished || self->table->row_count == 0 ? nullptr : self->table;
    self->is_finished = true;
    return true;
}

static void close_memory_reader(batch_reader_t *reader)
{
    table_destroy(((memory_reader_t *)reader)->table);
    free(reader);
}

batch_reader_t *batch_reader_from_table(table_t *table, error_info_t *error)
{
    memory_reader_t *self =
        batch_reader_allocate(sizeof *self, read_memory_batch, close_memory_reader, error);
    if (!self) {
        table_destroy(table);
        return nullptr;
    }
    self->base.schema = self->table = table;
    self->base.row_count = table->row_count;
    return &self->base;
}

table_t *batch_reader_read_all(batch_reader_t *reader, const execution_context_t *execution,
                               error_info_t *error)
{
    table_t *table = table_create_like(reader->schema, error);
    const table_t *batch = nullptr;
    bool ok = table && (reader->row_count == ROW_COUNT_UNKNOWN ||
                        table_reserve_rows(table, reader->row_count, error));
    while (ok && execution_check_cancellation(execution, error) &&
           reader->read_batch(reader, &batch, error)) {
        if (!batch)
            return table;
        if (!table_append_rows(table, batch, nullptr, batch->row_count, error))
            break;
    }
    table_destroy(table);
    return nullptr;
}
