#include "common/buffer.h"

#include "common/macros.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(buffer_t *buffer, size_t byte_count)
{
    if (byte_count > PTRDIFF_MAX / 2 - buffer->size)
        buffer->failed = true;
    if (buffer->failed)
        return nullptr;
    if (buffer->size + byte_count >= buffer->capacity) {
        size_t capacity = MAX(buffer->size + byte_count + 64, 2 * buffer->capacity);
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return nullptr;
        }
        data[buffer->size] = '\0';
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

void buffer_commit(buffer_t *buffer, size_t byte_count)
{
    buffer->size += byte_count;
    buffer->data[buffer->size] = '\0';
}

void buffer_append(buffer_t *buffer, const void *bytes, size_t size)
{
    char *end = size > 0 ? buffer_reserve(buffer, size) : nullptr;
    if (end) {
        memcpy(end, bytes, size);
        buffer_commit(buffer, size);
    }
}

void buffer_append_text(buffer_t *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_append_shell_word(buffer_t *buffer, const char *word)
{
    buffer_append_text(buffer, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_text(buffer, "'\\''");
        else
            buffer_append(buffer, word, 1);
    }
    buffer_append_text(buffer, "'");
}

void buffer_vprintf(buffer_t *buffer, const char *format, va_list arguments)
{
    char *text = nullptr;
    int length = vasprintf(&text, format, arguments);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    buffer_append(buffer, text, (size_t)length);
    free(text);
}

void buffer_printf(buffer_t *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_get_text(const buffer_t *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_clear(buffer_t *buffer)
{
    buffer->size = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

void buffer_release(buffer_t *buffer)
{
    free(buffer->data);
    *buffer = (buffer_t){};
}

const void *cursor_advance(cursor_t *cursor, size_t size)
{
    if (size > cursor->remaining_size)
        cursor->failed = true;
    if (cursor->failed)
        return nullptr;
    const char *start = cursor->next;
    cursor->next += size;
    cursor->remaining_size -= size;
    return start;
}

void cursor_read(cursor_t *cursor, void *bytes, size_t size)
{
    if (size == 0)
        return;
    const void *start = cursor_advance(cursor, size);
    if (start)
        memcpy(bytes, start, size);
    else
        memset(bytes, 0, size);
}
