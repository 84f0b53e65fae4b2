#include "spn/query/prediction/sample_stream.h"

#include "common/macros.h"
#include "spn/circuit/column_conversion.h"
#include "spn/query/sampling.h"

#include <stdlib.h>

typedef struct {
    batch_reader_t base;
    spn_sample_config_t config;
    const execution_context_t *execution;
    size_t next_row;
    table_t *schema;
    table_t *batch;
} sample_reader_t;

static table_t *draw_rows(sample_reader_t *reader, size_t row_count, error_info_t *error)
{
    const spn_sample_config_t *config = &reader->config;
    const spn_model_t *model = config->posterior->model;
    arena_t arena = {};
    double **columns = ARENA_NEW_ARRAY(&arena, double *, model->variable_count);
    for (size_t i = 0; i < config->variable_count && columns; i++)
        columns[config->variables[i]] = ARENA_NEW_ARRAY(&arena, double, row_count);
    table_t *table = table_create(error);
    bool ok = table && (!arena.failed || fail_no_memory(error)) &&
              table_resize_rows(table, row_count, error) &&
              spn_sample_posterior(config->posterior, config->seed, reader->next_row, row_count,
                                   columns, reader->execution, error);
    for (size_t i = 0; ok && i < config->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[config->variables[i]];
        ok = spn_append_column(variable, variable->name, columns[config->variables[i]], table,
                               error);
    }
    arena_release(&arena);
    reader->next_row += row_count;
    if (ok)
        return table;
    table_destroy(table);
    return nullptr;
}

static bool read_sample_batch(batch_reader_t *base, const table_t **batch, error_info_t *error)
{
    sample_reader_t *reader = (sample_reader_t *)base;
    size_t row_count =
        MIN(base->row_count - reader->next_row, table_get_batch_row_count(base->schema));
    table_destroy(reader->batch);
    *batch = reader->batch = row_count ? draw_rows(reader, row_count, error) : nullptr;
    return row_count == 0 || reader->batch;
}

static void close_sample_reader(batch_reader_t *base)
{
    sample_reader_t *reader = (sample_reader_t *)base;
    table_destroy(reader->schema);
    table_destroy(reader->batch);
    free(reader);
}

batch_reader_t *spn_open_sample_stream(const spn_sample_config_t *config,
                                       const execution_context_t *execution, error_info_t *error)
{
    sample_reader_t *reader =
        batch_reader_allocate(sizeof *reader, read_sample_batch, close_sample_reader, error);
    if (!reader)
        return nullptr;
    reader->config = *config;
    reader->execution = execution;
    reader->base.row_count = config->row_count;
    reader->base.schema = reader->schema = draw_rows(reader, 0, error);
    return batch_reader_close_unless(reader->schema, &reader->base);
}
