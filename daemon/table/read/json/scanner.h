/* A streaming tokeniser for JSON rows. Rows are objects or arrays: in a top-level array, in a
 * member of an envelope object such as an API page, or concatenated as in JSON Lines.
 *
 * It accepts RFC 8259, and also NaN, Infinity and -Infinity, which Python's json module writes.
 * bench/table/codecs.c compares it with yajl. */
#pragma once

#include "table/text/parse/cell.h"

typedef struct {
    enum {
        JSON_TOKEN_BARE, /* a number or a literal */
        JSON_TOKEN_STRING,
        JSON_TOKEN_NESTED /* a complete array or object */
    } kind;
    text_cell_t text; /* for a string: without the quotes, and not yet unescaped */
} json_token_t;

typedef struct {
    int fd;
    size_t size;
    buffer_t window;
    size_t window_offset;
    const char *next;
    size_t row_count;    /* including the current row */
    size_t member_count; /* scanned in the current row */
    char row_closing_bracket;
    size_t row_offset;            /* of the current row */
    const char *closing_brackets; /* the characters that close the document after the last row */
    const char *group;            /* the name of the member with the rows; nullptr to detect it */
    json_t *envelope; /* the other members scanned so far; nullptr without an envelope */
} json_scanner_t;

/* Positions the scanner at the start of the file. The caller sets `fd`, `size` and `group` first,
 * and releases `window` and `envelope`. */
[[nodiscard]] bool json_scanner_start(json_scanner_t *scanner, error_info_t *error);

/* Both set `*found` to false at the end. For an element of an array, `key->text.text` is nullptr.
 * Tokens are valid until the next row. */
[[nodiscard]] bool json_scanner_read_next_row(json_scanner_t *scanner, bool *found,
                                              error_info_t *error);
[[nodiscard]] bool json_scanner_read_next_member(json_scanner_t *scanner, json_token_t *key,
                                                 json_token_t *value, bool *found,
                                                 error_info_t *error);

/* Replaces the contents of `output` with the unescaped text of `token`. */
[[nodiscard]] bool json_scanner_decode(const json_scanner_t *scanner, json_token_t token,
                                       buffer_t *output, error_info_t *error);
