/* Writes a batch reader as a catalogue, in a two-stage pipeline that reads the next chunk while it
 * writes the previous one. */
#include "store/catalogue/catalogue.h"

#include "common/macros.h"
#include "store/catalogue/segment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    write_transaction_t *transaction;
    batch_reader_t *source;
    const execution_context_t *execution;
    catalogue_layout_t layout;
    const table_t *batch; /* the last batch read from `source` */
    size_t batch_offset;
    bool source_ended;
    table_t *chunk;         /* being filled */
    table_t *pending_chunk; /* being written */
    buffer_t encoded_chunk;
    size_t pending_chunk_index;
    bool succeeded[2];
    error_info_t errors[2];
} catalogue_writer_t;

static bool copy_batch_rows(catalogue_writer_t *writer, size_t count, error_info_t *error)
{
    table_t *chunk = writer->chunk;
    size_t first_row = chunk->row_count;
    bool ok = table_resize_rows(chunk, first_row + count, error);
    for (size_t i = 0; ok && i < chunk->column_count; i++) {
        column_t source_column = writer->batch->columns[i];
        source_column.reals += writer->batch_offset;
        ok =
            column_copy_cells(&chunk->columns[i], first_row, &source_column, nullptr, count, error);
    }
    writer->batch_offset += count;
    return ok;
}

static bool exceeds_text_limit(const table_t *chunk)
{
    const size_t max_text_bytes = (size_t)16 << 20;
    size_t text_bytes = 0;
    for (size_t i = 0; i < chunk->column_count; i++)
        text_bytes += chunk->columns[i].text.size;
    return text_bytes > max_text_bytes;
}

/* Unless it reaches the text limit, a chunk has a fixed row count, so the summaries do not depend
 * on the batch sizes of the source. */
static bool fill_chunk(catalogue_writer_t *writer, error_info_t *error)
{
    size_t target_row_count = table_get_batch_row_count(writer->chunk);
    bool ok = table_resize_rows(writer->chunk, 0, error);
    while (ok && writer->chunk->row_count < target_row_count && !writer->source_ended &&
           !exceeds_text_limit(writer->chunk)) {
        size_t remaining_row_count =
            writer->batch ? writer->batch->row_count - writer->batch_offset : 0;
        if (remaining_row_count > 0) {
            ok = copy_batch_rows(
                writer, MIN(remaining_row_count, target_row_count - writer->chunk->row_count),
                error);
        } else {
            ok = execution_check_cancellation(writer->execution, error) &&
                 writer->source->read_batch(writer->source, &writer->batch, error);
            writer->batch_offset = 0;
            writer->source_ended = !writer->batch;
        }
    }
    return ok;
}

static void encode_chunk(const table_t *chunk, buffer_t *bytes)
{
    size_t header_size = (chunk->column_count + 1) * sizeof(uint64_t);
    if (buffer_reserve(bytes, header_size))
        buffer_commit(bytes, header_size);
    for (size_t i = 0; i <= chunk->column_count && !bytes->failed; i++) {
        ((uint64_t *)bytes->data)[i] = bytes->size;
        if (i < chunk->column_count)
            segment_encode(&chunk->columns[i], chunk->row_count, bytes);
    }
}

static bool prepare_chunk(catalogue_writer_t *writer, error_info_t *error)
{
    if (!fill_chunk(writer, error))
        return false;
    uint64_t row_count = writer->chunk->row_count;
    if (row_count == 0)
        return true;
    column_summary_add_batch(writer->layout.summaries, writer->chunk, writer->execution);
    writer->layout.row_count += row_count;
    return ARRAY_PUSH(&writer->layout.chunk_row_counts, row_count) || fail_no_memory(error);
}

static bool write_chunk(catalogue_writer_t *writer, error_info_t *error)
{
    if (writer->pending_chunk->row_count == 0)
        return true;
    buffer_clear(&writer->encoded_chunk);
    encode_chunk(writer->pending_chunk, &writer->encoded_chunk);
    if (writer->encoded_chunk.failed)
        return fail_no_memory(error);
    char key[32];
    snprintf(key, sizeof key, CHUNK_KEY_FORMAT, writer->pending_chunk_index++);
    return transaction_write_blob(writer->transaction, key, writer->encoded_chunk.data,
                                  writer->encoded_chunk.size, error);
}

static void run_stage(void *context, size_t stage, size_t)
{
    catalogue_writer_t *writer = context;
    error_info_t *error = &writer->errors[stage];
    writer->succeeded[stage] =
        stage == 0 ? prepare_chunk(writer, error) : write_chunk(writer, error);
}

static bool write_chunks(catalogue_writer_t *writer, error_info_t *error)
{
    writer->pending_chunk_index = writer->layout.chunk_row_counts.count;
    do {
        parallel_for(writer->execution, 2, run_stage, writer);
        if (!writer->succeeded[0] || !writer->succeeded[1]) {
            *error = writer->errors[writer->succeeded[0]];
            return false;
        }
        table_t *written = writer->pending_chunk;
        writer->pending_chunk = writer->chunk;
        writer->chunk = written;
    } while (writer->pending_chunk->row_count > 0);
    return true;
}

static bool check_appendable(const table_t *stored, const table_t *appended, error_info_t *error)
{
    if (stored->column_count != appended->column_count)
        return fail_with_code(error, ERROR_CONFLICT,
                              "the appended rows have %zu columns, but the catalogue has %zu",
                              appended->column_count, stored->column_count);
    for (size_t i = 0; i < stored->column_count; i++) {
        const column_t *expected = &stored->columns[i];
        const column_t *actual = &appended->columns[i];
        if (strcmp(expected->name, actual->name) != 0 ||
            (expected->type != actual->type && expected->type != COLUMN_INTEGER))
            return fail_with_code(error, ERROR_CONFLICT,
                                  "appended column \"%s\" differs in name or type from the "
                                  "catalogue's column \"%s\" at index %zu",
                                  actual->name, expected->name, i);
    }
    return true;
}

static bool init_layout(catalogue_writer_t *writer, error_info_t *error)
{
    catalogue_layout_t *layout = &writer->layout;
    const resource_t *base = transaction_get_base(writer->transaction);
    const table_t *schema = writer->source->schema;
    if (base && !catalogue_layout_read(base, layout, error))
        return false;
    if (layout->row_count == 0) {
        free(layout->summaries);
        layout->summaries = calloc(schema->column_count + 1, sizeof(column_summary_t));
    } else if (!check_appendable(layout->schema, schema, error)) {
        return false;
    }
    if (!layout->summaries)
        return fail_no_memory(error);
    table_destroy(layout->schema);
    layout->schema = table_create_like(schema, error);
    return layout->schema != nullptr;
}

bool catalogue_write_rows(write_transaction_t *transaction, batch_reader_t *source,
                          const execution_context_t *execution, size_t *row_count,
                          error_info_t *error)
{
    catalogue_writer_t writer = {
        .transaction = transaction, .source = source, .execution = execution};
    writer.chunk = table_create_like(source->schema, error);
    writer.pending_chunk = table_create_like(source->schema, error);
    bool ok = writer.chunk && writer.pending_chunk && init_layout(&writer, error) &&
              write_chunks(&writer, error) &&
              catalogue_layout_write(transaction, &writer.layout, error);
    json_t *summary = json_pack("{sI sI}", "rows", (json_int_t)writer.layout.row_count,
                                "column_count", (json_int_t)source->schema->column_count);
    ok = ok && transaction_set_summary(transaction, summary, error);
    if (row_count)
        *row_count = writer.layout.row_count;
    json_decref(summary);
    catalogue_layout_release(&writer.layout);
    table_destroy(writer.chunk);
    table_destroy(writer.pending_chunk);
    buffer_release(&writer.encoded_chunk);
    return ok;
}

const resource_t *store_write_catalogue(write_transaction_t *transaction, batch_reader_t *source,
                                        const execution_context_t *execution, error_info_t *error)
{
    return catalogue_write_rows(transaction, source, execution, nullptr, error) &&
                   execution_check_cancellation(execution, error)
               ? transaction_commit(transaction, nullptr, error)
               : nullptr;
}
