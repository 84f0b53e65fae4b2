/* The columns of a text table whose header declares their byte ranges. */
#pragma once

#include "table/read/options.h"
#include "table/text/parse/scanner.h"

typedef struct {
    size_t start, end;
    text_cell_t null; /* the declared missing value; may be empty */
    unsigned flags;   /* the CELL_ flags of the declared type, or 0 */
} fixed_field_t;

typedef struct {
    table_t *schema;
    ARRAY(fixed_field_t) fields; /* one per column */
    const char *format;
    const char *gap_characters; /* what may lie between the fields; nullptr allows anything */
    bool has_comments;          /* comments and rulers may lie between the rows */
    const char *comments_end;   /* the lines before this become the comments of the schema */
} fixed_layout_t;

/* Each format has a function that recognises the start of a file, and one that parses its header
 * and advances `scanner` to the first row. */
typedef struct {
    bool (*matches)(text_scanner_t scanner);
    bool (*parse_header)(text_scanner_t *scanner, fixed_layout_t *layout,
                         const table_read_options_t *options, error_info_t *error);
} fixed_format_t;

/* Returns the bytes of `line` in the range of `field`, without padding. */
text_cell_t fixed_get_cell(text_cell_t line, fixed_field_t field);

/* Returns whether every byte of `line` that is in no field is one of `characters`. */
bool fixed_has_only_gaps(text_cell_t line, const fixed_field_t *fields, size_t field_count,
                         const char *characters);

/* Adds a field and its column. */
[[nodiscard]] bool fixed_add_column(fixed_layout_t *layout, fixed_field_t field, text_cell_t name,
                                    text_cell_t unit, text_cell_t description,
                                    const table_read_options_t *options, error_info_t *error);
