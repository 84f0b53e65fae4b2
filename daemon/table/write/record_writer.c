#include "table/write/record_writer.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/ipc.h"
#include "table/unicode.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static size_t get_encoded_size(const char *text, bool use_utf32)
{
    size_t size = 0;
    for (; *text; text++)
        size += !use_utf32 ? 1 : (*text & 0xc0) == 0x80 ? 0 : 4;
    return size;
}

static void measure_batch(record_writer_t *writer, const table_t *batch)
{
    for (size_t i = 0; i < batch->column_count; i++) {
        const column_t *column = &batch->columns[i];
        record_column_t layout = writer->columns[i];
        for (size_t row = 0; column->type == COLUMN_TEXT && row < batch->row_count; row++) {
            size_t size =
                get_encoded_size(column_get_text(column, row), writer->encoding.use_utf32);
            layout.size = MAX(layout.size, size);
        }
        for (size_t row = 0; column->type == COLUMN_INTEGER && row < batch->row_count; row++) {
            int64_t value = column->integers[row];
            layout.has_missing |= value == INTEGER_MISSING;
            layout.exceeds_2_53 |= value != INTEGER_MISSING && llabs(value) > INT64_C(1) << 53;
        }
        writer->columns[i] = layout;
    }
}

static bool spool_rows(record_writer_t *writer, batch_reader_t *reader, const char *path,
                       const execution_context_t *execution, error_info_t *error)
{
    int fd = file_create_temporary_sibling(path, error);
    size_t row_count = 0;
    const table_t *batch = nullptr;
    bool ok = fd >= 0 && table_ipc_send_schema(fd, reader, error);
    do {
        ok = ok && execution_check_cancellation(execution, error) &&
             disk_check_free_space(path, 0, error) && reader->read_batch(reader, &batch, error) &&
             table_ipc_send_batch(fd, batch, error);
        if (ok && batch) {
            measure_batch(writer, batch);
            row_count += batch->row_count;
        }
    } while (ok && batch);
    if (!ok || !file_seek(fd, 0, error)) {
        file_close(fd);
        return false;
    }
    writer->reader = writer->spool_reader = table_ipc_open_reader(fd, execution, error);
    if (writer->reader)
        writer->reader->row_count = row_count;
    return writer->reader != nullptr;
}

bool record_writer_init(record_writer_t *writer, record_encoding_t encoding, batch_reader_t *reader,
                        const char *path, const execution_context_t *execution, error_info_t *error)
{
    const table_t *schema = reader->schema;
    *writer = (record_writer_t){
        encoding, reader, .columns = calloc(schema->column_count + 1, sizeof(record_column_t))};
    if (!writer->columns)
        return fail_no_memory(error);
    if (schema->column_count == 0)
        return fail_invalid_input(error, "the table has no columns");
    bool is_layout_known = reader->row_count != ROW_COUNT_UNKNOWN;
    for (size_t i = 0; i < schema->column_count; i++)
        is_layout_known &=
            schema->columns[i].type == COLUMN_REAL ||
            (schema->columns[i].type == COLUMN_INTEGER && reader->has_no_missing_integers);
    if (!is_layout_known && !spool_rows(writer, reader, path, execution, error))
        return false;
    for (size_t i = 0; i < schema->column_count; i++) {
        record_column_t *column = &writer->columns[i];
        bool write_as_real =
            encoding.has_no_integer_null && column->has_missing && !column->exceeds_2_53;
        column->type = write_as_real ? COLUMN_REAL : schema->columns[i].type;
        column->size =
            column->type != COLUMN_TEXT ? 8 : MAX(column->size, encoding.use_utf32 ? 4 : 1);
        column->offset = writer->record_size;
        writer->record_size += column->size;
    }
    return disk_check_free_space(path, writer->reader->row_count * writer->record_size, error);
}

void record_writer_release(record_writer_t *writer)
{
    batch_reader_close(writer->spool_reader);
    free(writer->columns);
}

static bool encode_text(const char *text, bool use_utf32, char *destination, size_t size)
{
    if (!use_utf32) {
        strncpy(destination, text, size);
        return true;
    }
    buffer_t converted = {};
    bool ok = text_convert_encoding("UTF-32LE", "UTF-8", text, strlen(text), &converted);
    memset(destination, 0, size);
    memcpy(destination, buffer_get_text(&converted), MIN(converted.size, size));
    buffer_release(&converted);
    return ok;
}

static void encode_numbers(const column_t *column, size_t first_row, size_t end_row,
                           bool write_as_real, record_encoding_t encoding, char *destination,
                           size_t stride)
{
    const column_t cells = *column;
    for (size_t row = first_row; row < end_row; row++, destination += stride) {
        uint64_t bits = 0;
        if (write_as_real) {
            double value = column_get_number(&cells, row);
            value = encoding.missing_real != 0 && isnan(value) ? encoding.missing_real : value;
            memcpy(&bits, &value, sizeof bits);
        } else {
            bits = (uint64_t)cells.integers[row];
        }
        bits = encoding.big_endian ? htobe64(bits) : htole64(bits);
        memcpy(destination, &bits, sizeof bits);
    }
}

static void encode_rows(const void *context, const table_t *batch, size_t first_row, size_t end_row,
                        buffer_t *output)
{
    const record_writer_t *writer = context;
    size_t stride = writer->record_size;
    char *records = buffer_reserve(output, (end_row - first_row) * stride);
    if (!records)
        return;
    for (size_t i = 0; i < batch->column_count; i++) {
        const column_t *column = &batch->columns[i];
        const record_column_t *layout = &writer->columns[i];
        char *destination = records + layout->offset;
        if (layout->type != COLUMN_TEXT)
            encode_numbers(column, first_row, end_row, layout->type == COLUMN_REAL,
                           writer->encoding, destination, stride);
        else
            for (size_t row = first_row; row < end_row; row++, destination += stride)
                output->failed |=
                    !encode_text(column_get_text(column, row), writer->encoding.use_utf32,
                                 destination, layout->size);
    }
    buffer_commit(output, (end_row - first_row) * stride);
}

bool record_writer_write_file(const record_writer_t *writer, row_format_t *format, const char *path,
                              const execution_context_t *execution, error_info_t *error)
{
    format->encode_row_range = encode_rows;
    format->context = writer;
    format->row_size = writer->record_size;
    return table_write_rows(writer->reader, format, path, execution, error);
}
