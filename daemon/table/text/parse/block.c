#include "table/text/parse/block.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/text/parse/plain_number.h"
#include "table/unicode.h"

#include <ctype.h>

constexpr size_t MIN_ROW_GROWTH = 64;

bool type_statistics_allocate(type_statistics_t *statistics, size_t column_count, arena_t *arena)
{
    /* The extra 16 entries prevent false sharing with another thread's flags. */
    *statistics =
        (type_statistics_t){.cell_flags = ARENA_NEW_ARRAY(arena, unsigned, column_count + 16),
                            .examples = ARENA_NEW_ARRAY(arena, column_examples_t, column_count)};
    return !arena->failed;
}

static void merge_example(example_cell_t *example, const example_cell_t *other, size_t line_offset)
{
    if (example->line == 0 && other->line > 0) {
        *example = *other;
        example->line += line_offset;
    }
}

void type_statistics_merge(type_statistics_t *statistics, const type_statistics_t *other,
                           size_t column_count)
{
    for (size_t i = 0; i < column_count; i++) {
        statistics->cell_flags[i] |= other->cell_flags[i];
        merge_example(&statistics->examples[i].text, &other->examples[i].text,
                      statistics->line_count);
        merge_example(&statistics->examples[i].comma, &other->examples[i].comma,
                      statistics->line_count);
    }
    for (size_t i = 0; i < SKIPPED_KIND_COUNT; i++)
        statistics->skipped_counts[i] += other->skipped_counts[i];
    statistics->row_count += other->row_count;
    statistics->line_count += other->line_count;
}

static void record_example(example_cell_t *example, text_cell_t cell, size_t line)
{
    if (example->line > 0)
        return;
    size_t length = MIN(strcspn(cell.text, "\r\n"), MIN(cell.length, sizeof example->text - 1));
    while (length > 0 && (cell.text[length] & 0xc0) == 0x80)
        length--; /* avoids splitting a UTF-8 sequence */
    *example = (example_cell_t){.line = line};
    memcpy(example->text, cell.text, length);
}

static bool update_statistics(text_block_t *block, const text_dialect_t *dialect,
                              size_t column_index, text_cell_t cell)
{
    type_statistics_t *statistics = &block->statistics;
    unsigned flags = text_classify_cell(dialect, cell);
    statistics->cell_flags[column_index] |= flags;
    if (flags & (CELL_NEEDS_COMMA | CELL_AMBIGUOUS_COMMA))
        record_example(&statistics->examples[column_index].comma, cell, statistics->line_count + 1);
    if (!(flags & (CELL_TEXT | CELL_BOOLEAN)))
        return true;
    record_example(&statistics->examples[column_index].text, cell, statistics->line_count + 1);
    return (!memchr(cell.text, '\0', cell.length) && text_is_utf8(cell.text, cell.length)) ||
           fail_invalid_input(&block->error,
                              "has invalid UTF-8 in column %zu; save the file as UTF-8",
                              column_index + 1);
}

static bool check_row_shape(text_row_shape_t shape, size_t column_count, error_info_t *error)
{
    if (shape.terminator != TERMINATOR_NEWLINE)
        return fail_invalid_input(error, TEXT_UNCLOSED_QUOTE_MESSAGE);
    if (shape.cell_count < column_count || shape.filled_count > column_count)
        return fail_invalid_input(error, "has %zu cell%s, but the table has %zu column%s",
                                  shape.cell_count, shape.cell_count == 1 ? "" : "s", column_count,
                                  column_count == 1 ? "" : "s");
    return true;
}

/* The general path, for any cell. `column` is nullptr if the cell is not stored. */
static bool read_cell(text_block_t *block, text_scanner_t *scanner, size_t index, column_t *column)
{
    size_t column_count = scanner->dialect->column_count;
    text_cell_t cell;
    text_row_shape_t shape = {.cell_count = index + 1,
                              .terminator = text_scan_cell(scanner, &cell)};
    if (shape.terminator == TERMINATOR_DELIMITER && index + 1 == column_count) {
        shape = text_scan_row(scanner, nullptr);
        shape.cell_count += column_count;
        shape.filled_count += column_count;
    }
    const char *markers = scanner->dialect->text_markers;
    cell.quoted |= markers && cell_is_missing_marker(cell.text, cell.length) &&
                   !missing_markers_contain(markers, cell.text, cell.length);
    if ((shape.terminator != TERMINATOR_DELIMITER &&
         !check_row_shape(shape, column_count, &block->error)) ||
        !update_statistics(block, scanner->dialect, index, cell))
        block->status = shape.terminator == TERMINATOR_UNCLOSED_QUOTE ? TEXT_BLOCK_UNCLOSED_QUOTE
                                                                      : TEXT_BLOCK_INVALID_ROW;
    else if (column && !cell_store(cell, scanner->dialect->decimal, column,
                                   block->statistics.row_count, &block->error))
        block->status = TEXT_BLOCK_FAILED;
    return block->status == TEXT_BLOCK_OK;
}

/* The fast path for short, unquoted ASCII text. Returns the start of the following cell, or nullptr
 * if the general path is needed. */
ALWAYS_INLINE const char *read_plain_text(text_block_t *block, const char *text, char delimiter,
                                          bool is_last_column, column_t *column)
{
    size_t length = count_bytes_in_range(text, ' ', '~', delimiter);
    const char *next_cell = text_find_next_cell(text + length, delimiter, is_last_column);
    bool is_plain = next_cell && length > 0 && *text > '"' && text[length - 1] != ' ' &&
                    cell_classify((text_cell_t){text, length, false}) == CELL_TEXT;
    size_t row = block->statistics.row_count;
    return is_plain && (!column || (column->type == COLUMN_TEXT &&
                                    column_set_text(column, row, text, length, &block->error)))
               ? next_cell
               : nullptr;
}

VECTORISED static bool read_row(text_block_t *block, text_scanner_t *scanner, bool use_fast_path)
{
    const char delimiter = scanner->dialect->delimiter;
    const size_t column_count = scanner->dialect->column_count;
    const size_t stored_column_count = block->table ? block->table->column_count : 0;
    column_t *const columns = block->table ? block->table->columns : nullptr;
    const size_t row = block->statistics.row_count;
    unsigned *const cell_flags = block->statistics.cell_flags;
    const char *next = scanner->next;
    for (size_t i = 0; i < column_count; i++) {
        size_t length = plain_get_cell_length(next, delimiter);
        const char *next_cell =
            text_find_next_cell(next + length, delimiter, i + 1 == column_count);
        plain_number_t number;
        if (use_fast_path && next_cell && plain_scan_number(next, length, &number) &&
            (i >= stored_column_count || plain_store_number(&number, &columns[i], row))) {
            /* A short number adds no relevant flag to a column that is already real. */
            if ((~cell_flags[i] &
                 (CELL_REAL | CELL_NEEDS_POINT | plain_get_exponent_flag(&number))) ||
                number.integer_digit_count >= PLAIN_2_53_DIGITS)
                cell_flags[i] |= plain_classify_number(&number);
        } else {
            column_t *column = i < stored_column_count ? &columns[i] : nullptr;
            next_cell = (cell_flags[i] & CELL_TEXT) && !*scanner->dialect->missing
                            ? read_plain_text(block, next, delimiter, i + 1 == column_count, column)
                            : nullptr;
            scanner->next = next;
            if (!next_cell && !read_cell(block, scanner, i, column))
                return false;
        }
        if (next_cell && i + 1 == column_count)
            scanner->line_count++;
        next = next_cell ? next_cell : scanner->next;
    }
    scanner->next = next;
    return true;
}

static bool reserve_row(text_block_t *block)
{
    table_t *table = block->table;
    if (table && block->statistics.row_count == table->row_count &&
        !table_resize_rows(table, MAX(table->row_capacity, table->row_count + MIN_ROW_GROWTH),
                           &block->error))
        block->status = TEXT_BLOCK_FAILED;
    return block->status == TEXT_BLOCK_OK;
}

/* If empty rows are kept, a blank line in a one-column table is a missing cell, except at the end
 * of the file. */
static void read_rows(text_block_t *block, const text_dialect_t *dialect, const char *text)
{
    text_scanner_t scanner = {dialect, text, .end = text + block->size};
    if (dialect->column_count == 1 && !dialect->drop_empty_rows)
        for (scanner.blank_rows_end = scanner.end;
             block->is_last && scanner.blank_rows_end > text &&
             isspace((unsigned char)scanner.blank_rows_end[-1]);)
            scanner.blank_rows_end--;
    /* A marker such as -99.0 must not make a column of integers real. */
    const bool use_fast_path = dialect->decimal != ',' && !strpbrk(dialect->missing, ".eE");
    for (; text_find_next_row(&scanner); block->statistics.row_count++) {
        const char *start = scanner.next;
        block->statistics.line_count = scanner.line_count;
        bool is_valid = reserve_row(block) && read_row(block, &scanner, use_fast_path);
        if ((size_t)(scanner.next - start) > TEXT_MAX_ROW_BYTES) {
            block->status = TEXT_BLOCK_INVALID_ROW;
            is_valid = fail_with_code(&block->error, ERROR_TOO_LARGE, "exceeds the limit of 16 MB");
        }
        if (!is_valid) {
            block->size = (size_t)(start - text);
            break;
        }
    }
    if (block->status == TEXT_BLOCK_OK)
        block->statistics.line_count = scanner.line_count;
    if (scanner.rejection) {
        block->status = TEXT_BLOCK_INVALID_ROW;
        error_set(&block->error, ERROR_INVALID_INPUT, "%s", scanner.rejection);
    }
    memcpy(block->statistics.skipped_counts, scanner.skipped_counts, sizeof scanner.skipped_counts);
    if (block->table)
        block->table->row_count = block->statistics.row_count;
}

void text_parse_block(text_block_t *block, const text_layout_t *layout, int fd, buffer_t *scratch)
{
    type_statistics_t *statistics = &block->statistics;
    *statistics = (type_statistics_t){statistics->cell_flags, statistics->examples, .row_count = 0};
    memset(statistics->cell_flags, 0, layout->dialect.column_count * sizeof(unsigned));
    memset(statistics->examples, 0, layout->dialect.column_count * sizeof(column_examples_t));
    bool is_loaded = file_read_padded(fd, block->offset, block->size, scratch, &block->error) &&
                     (!block->table || table_resize_rows(block->table, 0, &block->error));
    block->status = is_loaded ? TEXT_BLOCK_OK : TEXT_BLOCK_FAILED;
    if (is_loaded)
        read_rows(block, &layout->dialect, scratch->data);
}
