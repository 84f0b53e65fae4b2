/* Splits delimited text into rows and cells. Lines end in LF, CRLF or CR. */
#pragma once

#include "compute/simd.h"
#include "table/read/options.h"
#include "table/text/parse/cell.h"

constexpr size_t TEXT_MAX_ROW_BYTES = 16 << 20;

/* These messages follow "line N". */
#define TEXT_UNCLOSED_QUOTE_MESSAGE "has a quote that is not closed at the end of its cell"
#define TEXT_SECOND_HEADER_MESSAGE                                                                 \
    "is a second header that differs from the first; upload the parts separately, since an "       \
    "append matches columns by name"

/* Returns nullptr if `comment` may be skipped, and otherwise a message that follows "line N". */
typedef const char *(*text_comment_check_fn)(text_cell_t header, text_cell_t comment);

typedef struct {
    char delimiter; /* ' ' means any run of spaces and tabs */
    char decimal;
    const char *missing;      /* as in table_read_options_t, or nullptr */
    size_t column_count;      /* cells per row; any additional cells must be empty */
    const char *text_markers; /* if not nullptr, the only missing-value markers in text columns */
    bool quotes_mark_text;    /* "123" is text, because other cells are not quoted */
    bool has_leading_bar;     /* a | at the start of a line is a border, not a delimiter */
    bool drop_empty_rows;
    bool allow_hash_rows; /* a line that starts with # is a row if it has `column_count` cells */
    text_cell_t header;   /* the header line, which is skipped where concatenated files repeat it */
    text_comment_check_fn check_comment; /* may be nullptr */
} text_dialect_t;

/* Skipped lines that the user may have intended as rows. */
typedef enum {
    SKIPPED_EMPTY_ROW,
    SKIPPED_HEADER,
    SKIPPED_COMMENTED_ROW,
    SKIPPED_KIND_COUNT
} skipped_line_kind_t;

/* `end` must be followed by FILE_PADDING readable bytes, starting with a NUL or a line end. */
typedef struct {
    const text_dialect_t *dialect;
    const char *next;
    const char *end;
    const char *blank_rows_end; /* if not nullptr, blank lines before it are rows */
    size_t line_count;          /* lines consumed so far */
    size_t skipped_counts[SKIPPED_KIND_COUNT];
    const char *rejection; /* the message of `check_comment`, if that stopped the scanner */
} text_scanner_t;

typedef enum {
    TERMINATOR_DELIMITER,
    TERMINATOR_NEWLINE,
    TERMINATOR_UNCLOSED_QUOTE, /* the text ended inside quotes */
    TERMINATOR_UNEXPECTED_QUOTE,
} cell_terminator_t;

/* Skips blank lines and comments. Returns false at the end of the text. */
bool text_find_next_row(text_scanner_t *scanner);

cell_terminator_t text_scan_cell(text_scanner_t *scanner, text_cell_t *cell);

/* Returns the rest of the current line without its terminator, and advances to the next line. */
text_cell_t text_scan_line(text_scanner_t *scanner);

typedef struct {
    size_t cell_count;
    size_t filled_count; /* cell count without trailing empty cells */
    cell_terminator_t terminator;
} text_row_shape_t;

/* Scans the rest of a row, and appends its cells to `cells` unless that is nullptr. */
text_row_shape_t text_scan_row(text_scanner_t *scanner, text_cell_list_t *cells);

/* As text_scan_row, for a `line` that ends at a line end or a NUL. */
text_row_shape_t text_split_line(text_cell_t line, char delimiter, text_cell_list_t *cells);

/* Returns whether `line` consists of dashes or equals signs, and delimiters. */
bool text_is_ruler(text_cell_t line);

/* As cell_classify, but applies `quotes_mark_text`. */
unsigned text_classify_cell(const text_dialect_t *dialect, text_cell_t cell);

ALWAYS_INLINE const char *text_skip_blanks(const char *next, char delimiter)
{
    while (*next == ' ' || (*next == '\t' && delimiter != '\t'))
        next++;
    return next;
}

/* Fast path for an unquoted cell that ends at `next`. Returns the start of the following cell or
 * row, or nullptr if the general path is needed. */
ALWAYS_INLINE const char *text_find_next_cell(const char *next, char delimiter, bool is_last_column)
{
    if (is_last_column) {
        next = text_skip_blanks(next, delimiter);
        next += *next == '\r';
        return *next == '\n' ? next + 1 : nullptr;
    }
    if (*next != delimiter)
        return nullptr;
    next = text_skip_blanks(next + 1, delimiter);
    return delimiter != ' ' || *next > '#' ? next : nullptr;
}
