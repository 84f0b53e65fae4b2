/* A batch reader of a stored catalogue, which returns one chunk for each batch. */
#include "store/catalogue/catalogue.h"

#include "common/macros.h"
#include "store/catalogue/segment.h"

#include <stdio.h>
#include <stdlib.h>

/* Adjacent columns are read together up to this size, which stays in the CPU cache. */
constexpr size_t MAX_READ_BYTES = 256 << 10;

typedef struct {
    batch_reader_t base;
    arena_t arena;
    const resource_t *resource;
    catalogue_layout_t layout;
    table_t *batch;
    bool *is_selected; /* for each stored column */
    uint64_t *offsets; /* the header of the current chunk */
    size_t next_chunk;
    size_t first_row; /* the first row to return from `next_chunk` */
    size_t remaining_row_count;
    buffer_t segments;
} catalogue_reader_t;

static size_t get_next_chunk_row_count(const catalogue_reader_t *reader)
{
    return reader->layout.chunk_row_counts.items[reader->next_chunk];
}

/* Decodes the stored columns [first_column, end_column), with one read, into consecutive batch
 * columns starting at `column`. */
static bool read_columns(catalogue_reader_t *reader, const char *key, size_t first_column,
                         size_t end_column, column_t *column, error_info_t *error)
{
    const uint64_t *offsets = reader->offsets;
    size_t size = offsets[end_column] - offsets[first_column];
    char *bytes = buffer_reserve(&reader->segments, size);
    if (!bytes)
        return fail_no_memory(error);
    bool ok = resource_read_range(reader->resource, key, offsets[first_column], size, bytes, error);
    for (size_t i = first_column; ok && i < end_column; i++)
        ok = segment_decode(bytes + (offsets[i] - offsets[first_column]),
                            offsets[i + 1] - offsets[i], reader->first_row,
                            reader->batch->row_count, column++, error);
    return ok;
}

static bool read_chunk(catalogue_reader_t *reader, error_info_t *error)
{
    char key[32];
    snprintf(key, sizeof key, CHUNK_KEY_FORMAT, reader->next_chunk);
    size_t column_count = reader->layout.schema->column_count;
    bool ok = table_resize_rows(reader->batch, 0, error) &&
              table_resize_rows(reader->batch,
                                MIN(get_next_chunk_row_count(reader) - reader->first_row,
                                    reader->remaining_row_count),
                                error) &&
              resource_read_range(reader->resource, key, 0, (column_count + 1) * sizeof(uint64_t),
                                  reader->offsets, error);
    column_t *column = reader->batch->columns;
    for (size_t first_column = 0; ok && first_column < column_count;) {
        size_t end_column = first_column;
        while (end_column < column_count && reader->is_selected[end_column] &&
               reader->offsets[end_column] - reader->offsets[first_column] < MAX_READ_BYTES)
            end_column++;
        ok = end_column == first_column ||
             read_columns(reader, key, first_column, end_column, column, error);
        column += end_column - first_column;
        first_column = MAX(end_column, first_column + 1);
    }
    reader->next_chunk++;
    reader->first_row = 0;
    reader->remaining_row_count -= reader->batch->row_count;
    return ok;
}

static bool read_next_batch(batch_reader_t *base, const table_t **batch, error_info_t *error)
{
    catalogue_reader_t *reader = (catalogue_reader_t *)base;
    *batch = reader->remaining_row_count > 0 ? reader->batch : nullptr;
    return !*batch || read_chunk(reader, error);
}

static void close_reader(batch_reader_t *base)
{
    catalogue_reader_t *reader = (catalogue_reader_t *)base;
    resource_close(reader->resource);
    catalogue_layout_release(&reader->layout);
    table_destroy(reader->batch);
    buffer_release(&reader->segments);
    arena_release(&reader->arena);
    free(reader);
}

static bool select_columns(catalogue_reader_t *reader, const table_filter_t *filter,
                           error_info_t *error)
{
    const table_t *stored_schema = reader->layout.schema;
    reader->is_selected = ARENA_NEW_ARRAY(&reader->arena, bool, stored_schema->column_count);
    reader->offsets = ARENA_NEW_ARRAY(&reader->arena, uint64_t, stored_schema->column_count + 1);
    if (reader->arena.failed)
        return fail_no_memory(error);
    reader->batch = table_create(error);
    bool ok =
        reader->batch && table_filter_validate(filter, stored_schema, reader->is_selected, error);
    for (size_t i = 0; ok && i < stored_schema->column_count; i++)
        ok = !reader->is_selected[i] ||
             table_add_column(reader->batch, &stored_schema->columns[i], error);
    for (size_t i = 0; ok && i < stored_schema->metadata_count; i++)
        ok = table_set_metadata(reader->batch, stored_schema->metadata[i].key,
                                stored_schema->metadata[i].value, error);
    return ok;
}

static bool has_no_missing_integers(const catalogue_reader_t *reader)
{
    const catalogue_layout_t *layout = &reader->layout;
    for (size_t i = 0; i < layout->schema->column_count; i++)
        if (reader->is_selected[i] && layout->schema->columns[i].type == COLUMN_INTEGER &&
            layout->summaries[i].missing_count > 0)
            return false;
    return true;
}

/* Applies the offset and limit of `filter` in the reader, so that chunks outside them are not
 * read. */
static void push_down_row_range(catalogue_reader_t *reader, table_filter_t *filter)
{
    reader->remaining_row_count -= MIN(reader->remaining_row_count, filter->offset);
    if (filter->has_limit)
        reader->remaining_row_count = MIN(reader->remaining_row_count, filter->limit);
    reader->base.row_count = reader->remaining_row_count;
    reader->first_row = filter->offset;
    filter->offset = 0;
    for (; reader->remaining_row_count > 0 && reader->first_row >= get_next_chunk_row_count(reader);
         reader->next_chunk++)
        reader->first_row -= get_next_chunk_row_count(reader);
}

batch_reader_t *store_open_catalogue_prefix(const resource_t *resource, size_t row_count,
                                            const table_filter_t *filter, error_info_t *error)
{
    catalogue_reader_t *reader = calloc(1, sizeof *reader);
    if (!reader) {
        error_set_no_memory(error);
        return nullptr;
    }
    reader->resource = resource_retain(resource);
    table_filter_t residual_filter = filter ? *filter : (table_filter_t){};
    if (!catalogue_layout_read(resource, &reader->layout, error) ||
        !select_columns(reader, &residual_filter, error)) {
        close_reader(&reader->base);
        return nullptr;
    }
    reader->remaining_row_count = MIN(row_count, reader->layout.row_count);
    reader->base = (batch_reader_t){reader->batch, reader->remaining_row_count, read_next_batch,
                                    close_reader, has_no_missing_integers(reader)};
    if (residual_filter.conditions.count == 0)
        push_down_row_range(reader, &residual_filter);
    return filter ? table_filter_open_reader(&reader->base, &residual_filter, error)
                  : &reader->base;
}

batch_reader_t *store_open_catalogue(const resource_t *resource, const table_filter_t *filter,
                                     error_info_t *error)
{
    return store_open_catalogue_prefix(resource, SIZE_MAX, filter, error);
}
