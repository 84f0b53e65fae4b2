#include "table/write/row_writer.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "common/text/number.h"
#include "compute/simd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t CHUNK_BYTES = 256 << 10;
constexpr size_t TYPICAL_CELL_BYTES = 16;
constexpr size_t CHUNKS_PER_THREAD = 4;

/* Padded to a cache line to avoid false sharing between threads. */
typedef struct {
    buffer_t bytes;
    char padding[64 - sizeof(buffer_t)];
} output_chunk_t;

/* Double buffering: one set of chunks is encoded while the previous set is written. */
typedef struct {
    const row_format_t *format;
    const execution_context_t *execution;
    int fd;
    output_chunk_t *current_chunks;
    output_chunk_t *previous_chunks;
    size_t chunk_count; /* per set */
    size_t rows_per_chunk;
    const table_t *batch;
    size_t first_row;          /* row of `batch` at which the current set starts */
    size_t previous_row_count; /* total of the previous batches */
    bool ok;
    error_info_t *error;
} row_writer_t;

static bool write_previous_chunks(row_writer_t *writer)
{
    for (size_t i = 0; writer->ok && i < writer->chunk_count; i++)
        writer->ok =
            file_flush_buffer(writer->fd, &writer->previous_chunks[i].bytes, writer->error);
    return writer->ok;
}

static void format_numbers(const column_t *column, size_t first_row, size_t count,
                           number_text_t *texts)
{
    if (column->type == COLUMN_REAL)
        table_format_reals(column->reals + first_row, count, texts);
    for (size_t i = 0; column->type == COLUMN_INTEGER && i < count; i++) {
        int64_t value = column->integers[first_row + i];
        texts[i].length =
            value == INTEGER_MISSING ? 0 : (uint8_t)number_format_integer(value, texts[i].text);
    }
}

/* The columns are read in turn, a few cache lines at a time, which defeats hardware prefetching. */
ALWAYS_INLINE void prefetch_cells(const column_t *column, size_t first_row, size_t end_row)
{
    const size_t cells_per_line = 8;
    for (size_t row = first_row; row < end_row; row += cells_per_line)
        __builtin_prefetch(column->reals + row);
}

/* Formats the numbers of a few rows column by column, and then encodes those rows. */
static void encode_text_rows(const row_writer_t *writer, size_t first_row, size_t end_row,
                             buffer_t *output)
{
    const table_t *batch = writer->batch;
    size_t stride = MIN(REAL_TEXT_MAX_COUNT, end_row - first_row);
    number_text_t *numbers = calloc(stride * batch->column_count + 1, sizeof *numbers);
    output->failed |= !numbers;
    for (size_t start = first_row; numbers && start < end_row; start += stride) {
        size_t count = MIN(stride, end_row - start);
        for (size_t i = 0; i < batch->column_count; i++) {
            prefetch_cells(&batch->columns[i], start + count, MIN(start + count + stride, end_row));
            format_numbers(&batch->columns[i], start, count, numbers + i * stride);
        }
        for (size_t i = 0; i < count; i++) {
            bool is_first = writer->previous_row_count + start + i == 0;
            writer->format->encode_row(
                writer->format->context,
                (text_row_t){batch, start + i, is_first, numbers + i, stride}, output);
        }
    }
    free(numbers);
}

static void encode_chunk(const row_writer_t *writer, size_t chunk_index)
{
    size_t first_row = writer->first_row + chunk_index * writer->rows_per_chunk;
    size_t end_row = MIN(first_row + writer->rows_per_chunk, writer->batch->row_count);
    const row_format_t *format = writer->format;
    buffer_t *output = &writer->current_chunks[chunk_index].bytes;
    if (format->encode_row_range)
        format->encode_row_range(format->context, writer->batch, first_row, end_row, output);
    else
        encode_text_rows(writer, first_row, end_row, output);
}

/* Task 0 writes the previous set of chunks, and each other task encodes one chunk. */
static void run_task(void *context, size_t task_index, size_t)
{
    if (task_index == 0)
        write_previous_chunks(context);
    else
        encode_chunk(context, task_index - 1);
}

static bool write_batch(row_writer_t *writer, error_info_t *error)
{
    size_t row_count = writer->batch->row_count;
    char path[FILE_PROC_PATH_SIZE];
    if (writer->previous_row_count > 0 &&
        !disk_check_free_space(file_get_proc_path(writer->fd, path), 0, error))
        return false;
    for (writer->first_row = 0; writer->ok && writer->first_row < row_count;
         writer->first_row += writer->chunk_count * writer->rows_per_chunk) {
        size_t count = MIN(DIV_ROUND_UP(row_count - writer->first_row, writer->rows_per_chunk),
                           writer->chunk_count);
        parallel_for(row_count > writer->rows_per_chunk ? writer->execution : nullptr, count + 1,
                     run_task, writer);
        output_chunk_t *written_chunks = writer->previous_chunks;
        writer->previous_chunks = writer->current_chunks;
        writer->current_chunks = written_chunks;
    }
    writer->previous_row_count += row_count;
    return writer->ok;
}

static bool write_batches(row_writer_t *writer, batch_reader_t *reader, error_info_t *error)
{
    do {
        if (!execution_check_cancellation(writer->execution, error) ||
            !reader->read_batch(reader, &writer->batch, error))
            return false;
    } while (writer->batch && write_batch(writer, error));
    return !writer->batch && write_previous_chunks(writer);
}

bool table_write_rows(batch_reader_t *reader, row_format_t *format, const char *path,
                      const execution_context_t *execution, error_info_t *error)
{
    size_t row_size =
        MAX(format->row_size, TYPICAL_CELL_BYTES * MAX(reader->schema->column_count, 1));
    row_writer_t writer = {.format = format,
                           .execution = execution,
                           .fd = file_open(path, O_WRONLY, error),
                           .chunk_count = CHUNKS_PER_THREAD * execution_get_thread_count(execution),
                           .rows_per_chunk = DIV_ROUND_UP(CHUNK_BYTES, row_size),
                           .ok = true,
                           .error = error};
    output_chunk_t *chunks = calloc(2 * writer.chunk_count, sizeof *chunks);
    writer.current_chunks = chunks;
    writer.previous_chunks = chunks ? chunks + writer.chunk_count : nullptr;
    bool ok = writer.fd >= 0 && (chunks || fail_no_memory(error)) &&
              file_seek(writer.fd, format->offset, error) &&
              file_flush_buffer(writer.fd, &format->header, error) &&
              write_batches(&writer, reader, error) &&
              file_write_all(writer.fd, format->trailer, format->trailer_size, error);
    for (size_t i = 0; chunks && i < 2 * writer.chunk_count; i++)
        buffer_release(&chunks[i].bytes);
    free(chunks);
    buffer_release(&format->header);
    file_close(writer.fd);
    return ok;
}
