/* Blocks are split at line ends. If a split falls inside a quoted cell, the block ends before that
 * row and the following blocks are split again from there. Block boundaries therefore do not depend
 * on the number of threads. */
#include "table/text/parse/parallel_parser.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

constexpr size_t BLOCK_BYTES = 512 << 10;
constexpr size_t BLOCKS_PER_THREAD = 4;

bool text_parser_rewind(text_parser_t *parser, const table_t *schema, error_info_t *error)
{
    size_t thread_count = execution_get_thread_count(&parser->execution);
    size_t column_count = parser->layout->dialect.column_count;
    if (!parser->blocks) {
        parser->block_count = MIN(BLOCKS_PER_THREAD * thread_count, parser->size / BLOCK_BYTES + 1);
        parser->blocks = ARENA_NEW_ARRAY(&parser->arena, text_block_t, parser->block_count);
        parser->thread_buffers = ARENA_NEW_ARRAY(&parser->arena, buffer_t, thread_count);
        for (size_t i = 0; parser->blocks && i < parser->block_count; i++)
            type_statistics_allocate(&parser->blocks[i].statistics, column_count, &parser->arena);
    }
    if (!type_statistics_allocate(&parser->statistics, column_count, &parser->arena))
        return fail_no_memory(error);
    parser->statistics.line_count = parser->layout->header_line_count;
    parser->offset = parser->layout->data_offset;
    parser->block_size = BLOCK_BYTES;
    parser->parsed_block_count = 0;
    for (size_t i = 0; schema && i < parser->block_count; i++)
        if (!(parser->blocks[i].table = table_create_like(schema, error)))
            return false;
    return true;
}

void text_parser_release(text_parser_t *parser)
{
    for (size_t i = 0; parser->blocks && i < parser->block_count; i++)
        table_destroy(parser->blocks[i].table);
    for (size_t i = 0; parser->thread_buffers && i < execution_get_thread_count(&parser->execution);
         i++)
        buffer_release(&parser->thread_buffers[i]);
    arena_release(&parser->arena);
}

/* Advances `*offset` to the start of the next line, or to the end of the file. */
static bool advance_to_line(const text_parser_t *parser, size_t *offset, error_info_t *error)
{
    char text[1024];
    for (size_t start = *offset; *offset < parser->size; *offset += sizeof text - 1) {
        size_t size = MIN(sizeof text, parser->size - *offset);
        if (*offset - start > TEXT_MAX_ROW_BYTES)
            return fail_with_code(error, ERROR_TOO_LARGE,
                                  "the line at offset %zu exceeds the limit of 16 MB", start);
        if (!file_read_at(parser->fd, *offset, text, size, error))
            return false;
        for (size_t i = 0; i + 1 < size; i++) {
            if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
                *offset += i + 1;
                return true;
            }
        }
    }
    *offset = parser->size;
    return true;
}

static void parse_one_block(void *context, size_t block_index, size_t thread_index)
{
    text_parser_t *parser = context;
    text_parse_block(&parser->blocks[block_index], parser->layout, parser->fd,
                     &parser->thread_buffers[thread_index]);
}

bool text_parser_parse_blocks(text_parser_t *parser, error_info_t *error)
{
    size_t count = 0, max_count = parser->block_size > BLOCK_BYTES ? 1 : parser->block_count;
    for (size_t start = parser->offset, end; count < max_count && start < parser->size;
         start = end) {
        end = start + parser->block_size;
        if (!execution_check_cancellation(&parser->execution, error) ||
            !advance_to_line(parser, &end, error))
            return false;
        text_block_t *block = &parser->blocks[count++];
        block->offset = start;
        block->size = end - start;
        block->is_last = end == parser->size;
    }
    parallel_for(&parser->execution, count, parse_one_block, parser);
    for (parser->parsed_block_count = 0; parser->parsed_block_count < count;) {
        const text_block_t *block = &parser->blocks[parser->parsed_block_count++];
        bool may_continue_quote = block->status == TEXT_BLOCK_UNCLOSED_QUOTE && !block->is_last;
        if (block->status == TEXT_BLOCK_FAILED)
            return fail_with_code(error, block->error.code, "%s", block->error.message);
        size_t line_number = parser->statistics.line_count + block->statistics.line_count + 1;
        if (block->status != TEXT_BLOCK_OK && !may_continue_quote)
            return fail_with_code(error, block->error.code, "line %zu %s", line_number,
                                  block->error.message);
        type_statistics_merge(&parser->statistics, &block->statistics,
                              parser->layout->dialect.column_count);
        parser->offset += block->size;
        parser->block_size = may_continue_quote && block->statistics.row_count == 0
                                 ? 2 * parser->block_size
                                 : BLOCK_BYTES;
        if (may_continue_quote)
            break;
    }
    return true;
}
