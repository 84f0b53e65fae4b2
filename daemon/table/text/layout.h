/* Determines the dialect, the columns and the first row from the start of a text file. */
#pragma once

#include "table/read/input.h"
#include "table/text/line_sample.h"

typedef struct {
    text_dialect_t dialect;      /* `decimal` is set only if it is declared or an option */
    table_t *schema;             /* column types are not inferred yet */
    unsigned *declared_flags;    /* per column, the CELL_ flags that the header declares */
    const char **declared_types; /* per column, the type in ECSV; nullptr for other formats */
    size_t data_offset, header_line_count;
    const char *format;
} text_layout_t;

/* The input of the functions that parse a header into `layout`. */
typedef struct {
    text_layout_t *layout;
    const table_read_options_t *options;
    text_sample_t sample;
    text_scanner_t start; /* after the byte-order mark and the skipped lines */
    text_scanner_t data;  /* after `preamble`; parsing the header advances it to the first row */
    text_cell_t preamble; /* the leading comments; parsing the header adds the titles */
} text_head_t;

/* The caller destroys `layout->schema`, which owns the layout's memory, even after a failure. */
[[nodiscard]] bool text_detect_layout(text_layout_t *layout, const table_input_t *input,
                                      error_info_t *error);
