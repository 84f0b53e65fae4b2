/* Parses one block of delimited text: validates each row, collects type statistics, and converts
 * the cells if the types are known. */
#pragma once

#include "table/text/layout.h"

/* A cell that a warning or an error quotes. */
typedef struct {
    size_t line; /* 0 if unset */
    char text[40];
} example_cell_t;

typedef struct {
    example_cell_t text, comma; /* the first text cell, and the first number with a comma */
} column_examples_t;

typedef struct {
    unsigned *cell_flags; /* per column, the union of its cells' CELL_ flags */
    column_examples_t *examples;
    size_t skipped_counts[SKIPPED_KIND_COUNT];
    size_t row_count;
    size_t line_count;
} type_statistics_t;

bool type_statistics_allocate(type_statistics_t *statistics, size_t column_count, arena_t *arena);
/* Adds `other`, which must describe the lines that directly follow. */
void type_statistics_merge(type_statistics_t *statistics, const type_statistics_t *other,
                           size_t column_count);

typedef struct {
    size_t offset;
    bool is_last;   /* it ends at the end of the file */
    size_t size;    /* after a failure, the size of the preceding valid rows */
    table_t *table; /* receives the converted cells; nullptr when only scanning */
    type_statistics_t statistics;
    enum {
        TEXT_BLOCK_OK,
        TEXT_BLOCK_UNCLOSED_QUOTE, /* the last row may continue in the next block */
        TEXT_BLOCK_INVALID_ROW,    /* `error.message` needs the prefix "line N" */
        TEXT_BLOCK_FAILED
    } status;
    error_info_t error;
} text_block_t;

/* Sets `block->status`. `scratch` receives the block's text. */
void text_parse_block(text_block_t *block, const text_layout_t *layout, int fd, buffer_t *scratch);
