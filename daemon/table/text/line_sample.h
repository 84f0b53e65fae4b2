/* The first lines of a text file, split into cells with the best-scoring delimiter. */
#pragma once

#include "table/text/parse/scanner.h"

constexpr size_t TEXT_SAMPLE_MAX_LINES = 48;

typedef struct {
    text_cell_t text;
    size_t number;              /* 1-based, in the file */
    text_scanner_t start, rest; /* positioned at this line and at the next */
    const text_cell_t *cells;
    text_row_shape_t shape;
    bool is_ruler;      /* a line of dashes under the header */
    bool has_row_width; /* it has the most frequent cell count, ignoring trailing empty cells */
} text_line_t;

typedef struct {
    text_dialect_t dialect;  /* `column_count` is the most frequent cell count */
    size_t max_filled_count; /* the largest `filled_count` of the lines with that cell count */
    text_line_t lines[TEXT_SAMPLE_MAX_LINES]; /* excludes comments and blank lines */
    size_t line_count;
    text_cell_list_t cells; /* the caller releases it */
} text_sample_t;

/* Samples lines from the position of `start`. Detects the delimiter if its dialect has none. An
 * allocation failure sets `cells.failed`. */
void text_sample_read_lines(text_sample_t *sample, const text_scanner_t *start);

/* Returns an empty cell if `line` is nullptr or has no cell at `index`. */
text_cell_t text_line_get_cell(const text_line_t *line, size_t index);
