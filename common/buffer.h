/* A dynamic byte buffer, and a cursor for reading bytes. In both, `failed` stays set after an
 * error, so a caller can write or read a complete record and check once. Initialise with `{}`. */
#pragma once

#include "common/error.h"

#include <stdarg.h>
#include <stddef.h>

typedef struct {
    char *data; /* nullptr while empty; otherwise followed by a NUL that `size` does not count */
    size_t size;
    size_t capacity;
    bool failed;
} buffer_t;

/* Returns space for `byte_count` more bytes, or nullptr. Call buffer_commit with the number of
 * bytes written there. */
char *buffer_reserve(buffer_t *buffer, size_t byte_count);
void buffer_commit(buffer_t *buffer, size_t byte_count);

void buffer_append(buffer_t *buffer, const void *bytes, size_t size);
void buffer_append_text(buffer_t *buffer, const char *text);
/* Appends `word` in single quotes, escaped so that a POSIX shell reads it as one literal word. */
void buffer_append_shell_word(buffer_t *buffer, const char *word);
PRINTF_LIKE(2) void buffer_printf(buffer_t *buffer, const char *format, ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(buffer_t *buffer, const char *format,
                                                          va_list arguments);

/* Returns the contents as a NUL-terminated string, "" if the buffer is empty. */
const char *buffer_get_text(const buffer_t *buffer);
void buffer_clear(buffer_t *buffer);
void buffer_release(buffer_t *buffer);

typedef struct {
    const char *next;
    size_t remaining_size;
    bool failed; /* a read went past the end */
} cursor_t;

/* Advances by `size` bytes and returns the previous position, or nullptr if fewer remain. */
const void *cursor_advance(cursor_t *cursor, size_t size);

/* Copies the next `size` bytes to `bytes`, or zero-fills it if fewer remain. */
void cursor_read(cursor_t *cursor, void *bytes, size_t size);
