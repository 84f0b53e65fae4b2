/* RFC 4180 CSV: a header line, then the rows, with missing cells empty. */
#include "table/write/csv.h"

#include "table/text/parse/cell.h"
#include "table/write/row_writer.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* Returns whether a reader could mistake unquoted `text` for a delimiter, padding, a comment,
 * markup, a number, a boolean, a missing value or a totals label. */
static bool needs_quotes(const char *text, size_t length)
{
    static const bool IS_SPECIAL[UCHAR_MAX + 1] = {[','] = true,  [';'] = true, ['|'] = true,
                                                   ['\t'] = true, ['"'] = true, ['\r'] = true,
                                                   ['\n'] = true, [' '] = true};
    unsigned combined_bits = 0;
    for (size_t i = 0; i < length; i++) {
        if (IS_SPECIAL[(unsigned char)text[i]])
            return true;
        combined_bits |= (unsigned char)text[i];
    }
    return (combined_bits > SCHAR_MAX && strstr(text, "\u00a0")) || *text == '#' || *text == '[' ||
           *text == '{' || *text == '<' ||
           cell_classify((text_cell_t){text, length, false}) != CELL_TEXT ||
           cell_is_totals_label(text, length);
}

/* Writes at most 2 * `length` + 3 bytes to `output`, and returns their end. */
static char *write_text_cell(char *output, const char *text, size_t length, bool escapes_formulas)
{
    if (length == 0)
        return output;
    bool is_formula =
        escapes_formulas && !isalnum((unsigned char)*text) && cell_is_formula(text, length);
    if (!is_formula && !needs_quotes(text, length))
        return mempcpy(output, text, length);
    *output++ = '"';
    if (is_formula)
        *output++ = '\'';
    const char *end = text + length;
    for (const char *quote; (quote = strchr(text, '"')); text = quote + 1) {
        output = mempcpy(output, text, (size_t)(quote + 1 - text));
        *output++ = '"';
    }
    output = mempcpy(output, text, (size_t)(end - text));
    *output++ = '"';
    return output;
}

static void append_text_cell(buffer_t *output, const char *text, bool escapes_formulas)
{
    size_t length = strlen(text);
    char *start = buffer_reserve(output, 2 * length + 3);
    if (start)
        buffer_commit(output,
                      (size_t)(write_text_cell(start, text, length, escapes_formulas) - start));
}

/* Reserves space for all numbers at once. A text cell commits what precedes it, and reserves
 * again. */
static void encode_row(const void *escapes_formulas, text_row_t row, buffer_t *output)
{
    const column_t *columns = row.batch->columns;
    const size_t column_count = row.batch->column_count, row_offset = output->size;
    const size_t max_numbers_size = column_count * (REAL_TEXT_MAX_LENGTH + 1) + 3;
    char *next = buffer_reserve(output, max_numbers_size);
    if (!next)
        return;
    for (size_t i = 0; i < column_count; i++) {
        if (i > 0)
            *next++ = ',';
        if (columns[i].type != COLUMN_TEXT) {
            const number_text_t *number = &row.numbers[i * row.number_stride];
            memcpy(next, number->text, REAL_TEXT_MAX_LENGTH);
            next += number->length;
            continue;
        }
        const char *text = column_get_text(&columns[i], row.index);
        size_t length = strlen(text);
        buffer_commit(output, (size_t)(next - output->data) - output->size);
        next = buffer_reserve(output, 2 * length + max_numbers_size);
        if (!next)
            return;
        next = write_text_cell(next, text, length, *(const bool *)escapes_formulas);
    }
    bool is_empty_row = (size_t)(next - output->data) - row_offset + 1 == column_count;
    if (is_empty_row)
        next = stpcpy(next, "\"\"");
    *next++ = '\n';
    buffer_commit(output, (size_t)(next - output->data) - output->size);
}

bool table_write_csv_rows(batch_reader_t *reader, buffer_t header, bool escapes_formulas,
                          const char *path, const execution_context_t *execution,
                          error_info_t *error)
{
    const table_t *schema = reader->schema;
    row_format_t format = {header, encode_row, .context = &escapes_formulas};
    for (size_t i = 0; i < schema->column_count; i++) {
        append_text_cell(&format.header, schema->columns[i].name, escapes_formulas);
        buffer_append_text(&format.header, i + 1 < schema->column_count ? "," : "\n");
    }
    return table_write_rows(reader, &format, path, execution, error);
}

bool table_write_csv(batch_reader_t *reader, const char *path, const execution_context_t *execution,
                     error_info_t *error)
{
    return table_write_csv_rows(reader, (buffer_t){}, true, path, execution, error);
}
