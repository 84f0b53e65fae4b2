/* The sender may have been corrupted by the file that it parsed, so the receiver validates every
 * size and offset. */
#include "table/ipc.h"

#include "common/system/file_descriptor.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int POLL_MILLISECONDS = 100;
constexpr size_t MAX_PAYLOAD_BYTES = (size_t)1 << 31;

typedef struct {
    enum : uint32_t {
        FRAME_INVALID,
        FRAME_SCHEMA,
        FRAME_BATCH,
        FRAME_END,
        FRAME_ERROR
    } kind;
    uint32_t column_count;
    size_t row_count;
    size_t metadata_count;
    size_t payload_size; /* of a schema frame: columns, then metadata, then warnings */
} ipc_frame_t;

static void append_string(buffer_t *output, const char *text)
{
    buffer_append(output, text, strlen(text) + 1);
}

bool table_ipc_send_schema(int fd, const batch_reader_t *reader, error_info_t *error)
{
    const table_t *schema = reader->schema;
    buffer_t payload = {};
    for (size_t i = 0; i < schema->column_count; i++) {
        buffer_append(&payload, &(char){(char)schema->columns[i].type}, 1);
        buffer_append(&payload, &(char){(char)schema->columns[i].is_single_precision}, 1);
        append_string(&payload, schema->columns[i].name);
        append_string(&payload, schema->columns[i].unit);
        append_string(&payload, schema->columns[i].description);
    }
    for (size_t i = 0; i < schema->metadata_count; i++) {
        append_string(&payload, schema->metadata[i].key);
        append_string(&payload, schema->metadata[i].value);
    }
    for (size_t i = 0; i < schema->warnings.count; i++) {
        append_string(&payload, schema->warnings.items[i].code);
        append_string(&payload, schema->warnings.items[i].message);
    }
    ipc_frame_t frame = {FRAME_SCHEMA, (uint32_t)schema->column_count, reader->row_count,
                         schema->metadata_count, payload.size};
    bool ok = ((!payload.failed && !schema->warnings.failed) || fail_no_memory(error)) &&
              file_write_all(fd, &frame, sizeof frame, error) &&
              file_flush_buffer(fd, &payload, error);
    buffer_release(&payload);
    return ok;
}

bool table_ipc_send_batch(int fd, const table_t *batch, error_info_t *error)
{
    ipc_frame_t frame = {.kind = batch ? FRAME_BATCH : FRAME_END,
                         .row_count = batch ? batch->row_count : 0};
    bool ok = file_write_all(fd, &frame, sizeof frame, error);
    for (size_t i = 0; ok && batch && i < batch->column_count; i++) {
        const column_t *column = &batch->columns[i];
        ok = file_write_all(fd, column->cells, batch->row_count * sizeof(double), error);
        if (ok && column->type == COLUMN_TEXT)
            ok = file_write_all(fd, &column->text.size, sizeof(size_t), error) &&
                 file_write_all(fd, column->text.data, column->text.size, error);
    }
    return ok;
}

void table_ipc_send_error(int fd, const error_info_t *sent_error)
{
    error_info_t error;
    if (file_write_all(fd, &(ipc_frame_t){.kind = FRAME_ERROR}, sizeof(ipc_frame_t), &error))
        (void)file_write_all(fd, sent_error, sizeof *sent_error, &error);
}

typedef struct {
    batch_reader_t base;
    int fd;
    execution_context_t execution;
    table_t *table;
    bool is_finished;
} ipc_reader_t;

#define fail_malformed_stream(error, format, ...)                                                  \
    fail_with_code(error, ERROR_REMOTE, "the serialised table is truncated or malformed: " format, \
                   __VA_ARGS__)

static bool receive_bytes(const ipc_reader_t *self, void *bytes, size_t size, error_info_t *error)
{
    for (size_t received_size = 0; received_size < size;) {
        if (poll(&(struct pollfd){self->fd, POLLIN, 0}, 1, POLL_MILLISECONDS) <= 0) {
            if (!execution_check_cancellation(&self->execution, error))
                return false;
            continue;
        }
        ssize_t count = read(self->fd, (char *)bytes + received_size, size - received_size);
        if (count == 0)
            return fail_malformed_stream(error, "expected %zu bytes, read %zu", size,
                                         received_size);
        if (count < 0 && errno != EINTR)
            return fail_with_errno(error, "cannot read the serialised table");
        received_size += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static bool receive_buffer(const ipc_reader_t *self, buffer_t *buffer, size_t size,
                           error_info_t *error)
{
    if (size > MAX_PAYLOAD_BYTES)
        return fail_malformed_stream(error, "a payload has %zu bytes; the limit is %zu", size,
                                     MAX_PAYLOAD_BYTES);
    buffer_clear(buffer);
    if (!buffer_reserve(buffer, size))
        return fail_no_memory(error);
    buffer_commit(buffer, size);
    return receive_bytes(self, buffer->data, size, error);
}

static bool receive_frame(const ipc_reader_t *self, ipc_frame_t *frame, error_info_t *error)
{
    error_info_t sent_error = {};
    if (!receive_bytes(self, frame, sizeof *frame, error))
        return false;
    if (frame->kind != FRAME_ERROR)
        return true;
    if (!receive_bytes(self, &sent_error, sizeof sent_error, error))
        return false;
    error_set(error, sent_error.code <= ERROR_INTERNAL ? sent_error.code : ERROR_INTERNAL, "%.*s",
              (int)sizeof sent_error.message - 1, sent_error.message);
    sent_error.field[sizeof sent_error.field - 1] = '\0';
    error_set_field(error, sent_error.field);
    return false;
}

static const char *read_string(cursor_t *cursor)
{
    const char *text = cursor_advance(cursor, strnlen(cursor->next, cursor->remaining_size) + 1);
    return text ? text : "";
}

static bool parse_schema(cursor_t cursor, const ipc_frame_t *frame, table_t *table,
                         error_info_t *error)
{
    for (size_t i = 0; i < frame->column_count; i++) {
        unsigned char type = 0, is_single_precision = 0;
        cursor_read(&cursor, &type, 1);
        cursor_read(&cursor, &is_single_precision, 1);
        column_t column = {.type = type, .is_single_precision = is_single_precision};
        column.name = read_string(&cursor);
        column.unit = read_string(&cursor);
        column.description = read_string(&cursor);
        if (cursor.failed || type > COLUMN_TEXT)
            return fail_malformed_stream(
                error, "column %zu (type %d) is incomplete or has an unknown type", i + 1, type);
        if (!table_add_column(table, &column, error))
            return false;
    }
    for (size_t i = 0; i < frame->metadata_count && !cursor.failed; i++) {
        const char *key = read_string(&cursor);
        if (!table_set_metadata(table, key, read_string(&cursor), error))
            return false;
    }
    while (cursor.remaining_size > 0 && !cursor.failed) {
        const char *code = read_string(&cursor);
        warning_list_add(&table->warnings, code, "%s", read_string(&cursor));
    }
    return !cursor.failed ||
           fail_malformed_stream(error, "the metadata or warnings exceed the payload of %zu bytes",
                                 (size_t)frame->payload_size);
}

static bool receive_schema(ipc_reader_t *self, error_info_t *error)
{
    ipc_frame_t frame = {};
    buffer_t payload = {};
    bool ok =
        receive_frame(self, &frame, error) &&
        (frame.kind == FRAME_SCHEMA ||
         fail_malformed_stream(error, "the first frame has kind %d; expected %d", (int)frame.kind,
                               (int)FRAME_SCHEMA)) &&
        receive_buffer(self, &payload, frame.payload_size, error) &&
        parse_schema((cursor_t){payload.data, payload.size, false}, &frame, self->table, error);
    self->base.row_count = frame.row_count;
    buffer_release(&payload);
    return ok;
}

static bool receive_column(const ipc_reader_t *self, column_t *column, size_t row_count,
                           error_info_t *error)
{
    size_t size = 0;
    if (!receive_bytes(self, column->cells, row_count * sizeof(double), error))
        return false;
    if (column->type != COLUMN_TEXT)
        return true;
    if (!receive_bytes(self, &size, sizeof size, error) ||
        !receive_buffer(self, &column->text, size, error))
        return false;
    for (size_t row = 0; row < row_count; row++)
        if (column->text_offsets[row] >= size)
            return fail_malformed_stream(error, "text offset %zu is outside a buffer of %zu bytes",
                                         (size_t)column->text_offsets[row], size);
    return true;
}

static bool read_ipc_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    ipc_reader_t *self = (ipc_reader_t *)reader;
    ipc_frame_t frame = {.kind = FRAME_END};
    *batch = nullptr;
    if (!self->is_finished && !receive_frame(self, &frame, error))
        return false;
    self->is_finished = frame.kind == FRAME_END;
    if (self->is_finished)
        return true;
    if (frame.kind != FRAME_BATCH || frame.row_count - 1 >= MAX_PAYLOAD_BYTES / sizeof(double))
        return fail_malformed_stream(
            error, "a frame has kind %d and %zu rows; expected kind %d and 1 to %zu rows",
            (int)frame.kind, (size_t)frame.row_count, (int)FRAME_BATCH,
            MAX_PAYLOAD_BYTES / sizeof(double));
    bool ok = table_resize_rows(self->table, frame.row_count, error);
    for (size_t i = 0; ok && i < self->table->column_count; i++)
        ok = receive_column(self, &self->table->columns[i], frame.row_count, error);
    *batch = self->table;
    return ok;
}

static void close_ipc_reader(batch_reader_t *reader)
{
    ipc_reader_t *self = (ipc_reader_t *)reader;
    table_destroy(self->table);
    close(self->fd);
    free(self);
}

batch_reader_t *table_ipc_open_reader(int fd, const execution_context_t *execution,
                                      error_info_t *error)
{
    ipc_reader_t *self =
        batch_reader_allocate(sizeof *self, read_ipc_batch, close_ipc_reader, error);
    if (!self) {
        close(fd);
        return nullptr;
    }
    self->fd = fd;
    self->execution = execution ? *execution : (execution_context_t){};
    self->base.schema = self->table = table_create(error);
    return batch_reader_close_unless(self->table && receive_schema(self, error), &self->base);
}
