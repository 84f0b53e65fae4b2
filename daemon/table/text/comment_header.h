/* Finds column names in the comments above the data in a text file. */
#pragma once

#include "table/text/heading.h"

typedef struct {
    text_heading_list_t headings; /* empty unless the comments name every column */
    text_cell_t text;             /* the comment, or all comments if they are a numbered list */
    bool has_identifiers;         /* the names are not prose */
    size_t line_number;
    size_t rival_line_number; /* of a different comment that is as likely to have the names, or 0 */
} text_comment_header_t;

/* Searches the lines of `scanner` for names that match the width of `sample`, or of any width if it
 * has no lines. An allocation failure sets `headings.failed`. The caller releases `headings`. */
text_comment_header_t text_parse_comment_header(text_scanner_t scanner,
                                                const text_sample_t *sample);

/* If `comment` has a unit for each of `headings`, stores the units and returns true. */
bool text_parse_unit_comment(text_cell_t comment, char delimiter, text_heading_list_t *headings);

/* A text_comment_check_fn that rejects a second header that differs from the first. */
const char *text_check_header_comment(text_cell_t header, text_cell_t comment);
