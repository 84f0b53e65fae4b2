/* Terminal output without control characters, progress bars on standard error, and SIGINT. */
#pragma once

#include "common/buffer.h"

#include <stdio.h>

/* Call once. `quiet` suppresses progress and notes. */
void terminal_init(bool quiet);

/* Makes the first SIGINT set terminal_is_interrupted. A second SIGINT ends the process. */
void terminal_catch_interrupt(void);
bool terminal_is_interrupted(void);

/* Returns the width of `stream` in columns, or 0 if it is not a terminal. */
size_t terminal_get_width(FILE *stream);

/* Appends `text` with "?" for each control character or invalid byte, truncated with "…" to
 * `max_width` columns. Returns the width. Keeps newlines and tabs only if `keep_newlines`. */
size_t terminal_append_sanitized(buffer_t *line, const char *text, size_t length, size_t max_width,
                                 bool keep_newlines);

/* If `stream` is a terminal, these replace control characters other than newline and tab. */
void terminal_write(FILE *stream, const char *text, size_t length);
PRINTF_LIKE(2) void terminal_print(FILE *stream, const char *format, ...);

/* Prints an informational line to standard error, unless --quiet was given. */
PRINTF_LIKE(1) void terminal_print_note(const char *format, ...);

/* Append text such as "1.5 GiB" and "3 min 20 s". */
void append_byte_count(buffer_t *text, double byte_count);
void append_duration(buffer_t *text, double seconds);

/* Replaces the previous progress display with a bar (omitted if `fraction` is negative) and `text`,
 * which may have several lines. Does nothing unless progress_is_visible. */
void progress_show(double fraction, const char *text);
void progress_show_bytes(const char *verb, double byte_count, double total_byte_count);
void progress_clear(void);
bool progress_is_visible(void);
