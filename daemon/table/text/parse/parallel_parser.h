/* Parses the rows of a text file in parallel, several blocks per call. */
#pragma once

#include "compute/execution.h"
#include "table/text/parse/block.h"

typedef struct {
    const text_layout_t *layout;
    int fd;
    size_t size;
    execution_context_t execution;

    type_statistics_t statistics; /* of all rows parsed so far */
    size_t offset;                /* of the first unparsed row; equals `size` at the end */
    text_block_t *blocks;
    size_t parsed_block_count; /* in the last call of text_parser_parse_blocks */

    size_t block_count;
    size_t block_size;
    buffer_t *thread_buffers; /* scratch space, one per thread */
    arena_t arena;
} text_parser_t;

/* Moves to the first row, with new `statistics`. Blocks are then converted into tables like
 * `schema` unless it is nullptr. The caller first sets the first four members and zeroes the
 * others. */
[[nodiscard]] bool text_parser_rewind(text_parser_t *parser, const table_t *schema,
                                      error_info_t *error);
[[nodiscard]] bool text_parser_parse_blocks(text_parser_t *parser, error_info_t *error);
void text_parser_release(text_parser_t *parser);
