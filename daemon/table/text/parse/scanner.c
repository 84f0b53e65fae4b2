#include "table/text/parse/scanner.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/text/parse/plain_number.h"

#include <ctype.h>

static bool is_line_end(const text_scanner_t *scanner, const char *next)
{
    return next == scanner->end || *next == '\n' || *next == '\r';
}

text_cell_t text_scan_line(text_scanner_t *scanner)
{
    const char *next = MIN(scanner->next + strcspn(scanner->next, "\r\n"), scanner->end);
    while (!is_line_end(scanner, next)) /* continues past a NUL */
        next++;
    text_cell_t line = cell_from_range(scanner->next, next);
    next += next < scanner->end && *next == '\r';
    next += next < scanner->end && *next == '\n';
    scanner->next = next;
    scanner->line_count++;
    return line;
}

/* Consumes the delimiter or line end that follows `cell_end`. */
static cell_terminator_t scan_terminator(text_scanner_t *scanner, const char *cell_end)
{
    char delimiter = scanner->dialect->delimiter;
    const char *next = text_skip_blanks(cell_end, delimiter);
    scanner->next = next;
    bool is_trailing_comment =
        delimiter == ' ' && next > cell_end && next[0] == '#' && next[1] == ' ';
    if (is_line_end(scanner, next) || is_trailing_comment) {
        text_scan_line(scanner);
        return TERMINATOR_NEWLINE;
    }
    scanner->next += *next == delimiter;
    bool is_delimited = delimiter == ' ' ? next > cell_end : *next == delimiter;
    return is_delimited ? TERMINATOR_DELIMITER : TERMINATOR_UNEXPECTED_QUOTE;
}

static cell_terminator_t scan_quoted_cell(text_scanner_t *scanner, const char *start,
                                          text_cell_t *cell)
{
    const char *next = start;
    for (; next < scanner->end && (*next != '"' || next[1] == '"'); next++) {
        scanner->line_count += *next == '\n';
        next += *next == '"';
    }
    *cell = (text_cell_t){start, (size_t)(next - start), true};
    if (next < scanner->end)
        return scan_terminator(scanner, next + 1);
    scanner->next = scanner->end;
    return TERMINATOR_UNCLOSED_QUOTE;
}

static cell_terminator_t scan_unquoted_cell(text_scanner_t *scanner, const char *start,
                                            text_cell_t *cell)
{
    static const char NO_BREAK_SPACE[] = "\u00a0";
    char delimiter = scanner->dialect->delimiter;
    const char *next =
        MIN(start + plain_get_cell_length(start, delimiter), MAX(scanner->end, start));
    while (!is_line_end(scanner, next) && *next != delimiter && (delimiter != ' ' || *next != '\t'))
        next++;
    const char *end = next;
    while (end - start >= 2 && memcmp(start, NO_BREAK_SPACE, 2) == 0)
        start += 2;
    while (end > start && (isblank((unsigned char)end[-1]) ||
                           (end - start >= 2 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)))
        end -= isblank((unsigned char)end[-1]) ? 1 : 2;
    *cell = cell_from_range(start, end);
    return scan_terminator(scanner, next);
}

cell_terminator_t text_scan_cell(text_scanner_t *scanner, text_cell_t *cell)
{
    const char *start = text_skip_blanks(scanner->next, scanner->dialect->delimiter);
    cell_terminator_t terminator = *start == '"' ? scan_quoted_cell(scanner, start + 1, cell)
                                                 : scan_unquoted_cell(scanner, start, cell);
    const char *missing = scanner->dialect->missing;
    if (missing && *missing && missing_markers_contain(missing, cell->text, cell->length))
        *cell = (text_cell_t){cell->text, 0, true};
    return terminator;
}

text_row_shape_t text_scan_row(text_scanner_t *scanner, text_cell_list_t *cells)
{
    text_row_shape_t shape = {};
    do {
        text_cell_t cell;
        shape.terminator = text_scan_cell(scanner, &cell);
        shape.cell_count++;
        shape.filled_count = cell.length > 0 || cell.quoted ? shape.cell_count : shape.filled_count;
        if (cells)
            ARRAY_PUSH(cells, cell);
    } while (shape.terminator == TERMINATOR_DELIMITER);
    return shape;
}

text_row_shape_t text_split_line(text_cell_t line, char delimiter, text_cell_list_t *cells)
{
    static const char PADDED_EMPTY_LINE[FILE_PADDING] = "";
    const char *text = line.length > 0 ? line.text : PADDED_EMPTY_LINE;
    text_dialect_t dialect = {.delimiter = delimiter};
    return text_scan_row(&(text_scanner_t){&dialect, text, .end = text + line.length}, cells);
}

bool text_is_ruler(text_cell_t line)
{
    return cell_skip(line, "-=+|,;: \t").length == 0 &&
           (cell_contains(line, "---") || cell_contains(line, "==="));
}

unsigned text_classify_cell(const text_dialect_t *dialect, text_cell_t cell)
{
    unsigned flags = cell_classify(cell);
    if (!cell.quoted || !dialect->quotes_mark_text || flags == CELL_EMPTY ||
        memchr(cell.text, dialect->delimiter, cell.length))
        return flags;
    return flags & (CELL_TEXT | CELL_BOOLEAN) ? CELL_TEXT : (flags & ~CELL_NUMBER) | CELL_QUOTED;
}

/* A spreadsheet's error value, such as #DIV/0!, is a cell and not a comment. */
static bool skip_comment(text_scanner_t *scanner, text_cell_t line)
{
    const text_dialect_t *dialect = scanner->dialect;
    if (dialect->check_comment &&
        (scanner->rejection = dialect->check_comment(dialect->header, line)))
        return false;
    text_cell_t row = cell_skip(line, "#"), rest = line;
    bool is_error_value = cell_matches(cell_take_word(&rest, ",;|\t"), "#@(N/A|+([A-Z/0])[?!])", 0);
    if (text_split_line(row, dialect->delimiter, nullptr).cell_count != dialect->column_count)
        return true;
    if (dialect->delimiter != ' ' && (dialect->allow_hash_rows || is_error_value))
        return false;
    scanner->skipped_counts[SKIPPED_COMMENTED_ROW] +=
        (dialect->delimiter != ' ' && dialect->column_count > 1) ||
        isdigit((unsigned char)*cell_skip(row, " -").text);
    return true;
}

/* Returns whether `line` is skipped instead of being read as a row, and counts it if so. A ruler is
 * a border of the table, unless its dashes could be cells. */
static bool skip_non_row(text_scanner_t *scanner, text_cell_t line)
{
    const text_dialect_t *dialect = scanner->dialect;
    if (line.length == 0)
        return !scanner->blank_rows_end || line.text >= scanner->blank_rows_end;
    if (cell_is_same(line, dialect->header))
        return ++scanner->skipped_counts[SKIPPED_HEADER];
    if (*line.text == '#')
        return skip_comment(scanner, line);
    if (dialect->column_count > 1 && strchr(" |", dialect->delimiter) && text_is_ruler(line))
        return true;
    if (cell_skip(line, " \t").length == 0 &&
        text_split_line(line, dialect->delimiter, nullptr).cell_count != dialect->column_count)
        return true;
    const char separators[] = {dialect->delimiter, ' ', '\0'};
    return dialect->drop_empty_rows && cell_skip(line, separators).length == 0 &&
           ++scanner->skipped_counts[SKIPPED_EMPTY_ROW];
}

bool text_find_next_row(text_scanner_t *scanner)
{
    const text_dialect_t *dialect = scanner->dialect;
    while (scanner->next < scanner->end) {
        const char *next = scanner->next = text_skip_blanks(scanner->next, dialect->delimiter);
        bool may_be_header = dialect->header.length > 0 && *next == *dialect->header.text;
        if (isdigit((unsigned char)next[*next == '-']) ||
            (isalpha((unsigned char)*next) && !may_be_header))
            return true;
        scanner->next += dialect->has_leading_bar && *next == '|';
        text_scanner_t lookahead = *scanner;
        if (!skip_non_row(scanner, text_scan_line(&lookahead)))
            return !scanner->rejection;
        scanner->next = lookahead.next;
        scanner->line_count = lookahead.line_count;
    }
    return false;
}
