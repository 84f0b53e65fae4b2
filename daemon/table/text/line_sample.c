/* A delimiter scores well if it gives all lines the same cell count and leaves no other delimiter
 * inside the cells. Split at commas, "1,5;2,5" also has a constant count, but has the cell
 * "5;2". */
#include "table/text/line_sample.h"

#include "common/macros.h"

/* In order of preference. */
static const char DELIMITERS[] = "\t;|, ";

text_cell_t text_line_get_cell(const text_line_t *line, size_t index)
{
    return line && index < line->shape.cell_count ? line->cells[index]
                                                  : (text_cell_t){"", 0, false};
}

/* A line with an invalid quote counts as one cell, since it may be a title. */
static void add_line(text_sample_t *sample, text_scanner_t *scanner)
{
    text_line_t line = {.number = scanner->line_count + 1, .start = *scanner, .rest = *scanner};
    line.text = text_scan_line(&line.rest);
    line.start.next -= sample->dialect.has_leading_bar;
    line.is_ruler = text_is_ruler(line.text);
    line.shape = text_scan_row(scanner, &sample->cells);
    if (line.shape.terminator != TERMINATOR_NEWLINE) {
        sample->cells.count -= sample->cells.failed ? 0 : line.shape.cell_count - 1;
        line.shape.cell_count = line.shape.filled_count = 1;
        *scanner = line.rest;
    }
    line.rest = *scanner;
    sample->lines[sample->line_count++] = line;
}

static void split_lines(text_sample_t *sample, text_scanner_t scanner, text_dialect_t dialect)
{
    *sample = (text_sample_t){.dialect = dialect, .cells = sample->cells};
    sample->cells.count = 0;
    scanner.dialect = &sample->dialect;
    while (sample->line_count < TEXT_SAMPLE_MAX_LINES && text_find_next_row(&scanner))
        add_line(sample, &scanner);
    sample->line_count = sample->cells.failed ? 0 : sample->line_count;
    text_line_t *end = sample->lines + sample->line_count;
    for (size_t i = 0, max_frequency = 0; i < sample->line_count; i++) {
        size_t cell_count = sample->lines[i].shape.cell_count, frequency = 0, filled_count = 0;
        for (const text_line_t *line = sample->lines; line < end; line++) {
            bool is_same = line->shape.cell_count == cell_count && !line->is_ruler;
            frequency += is_same;
            filled_count = MAX(filled_count, is_same ? line->shape.filled_count : 0);
        }
        if (frequency > max_frequency) {
            max_frequency = frequency;
            sample->dialect.column_count = cell_count;
            sample->max_filled_count = filled_count;
        }
    }
    for (text_line_t *line = sample->lines; line < end; line++) {
        line->cells =
            line > sample->lines ? line[-1].cells + line[-1].shape.cell_count : sample->cells.items;
        line->has_row_width = !line->is_ruler &&
                              line->shape.cell_count >= sample->max_filled_count &&
                              line->shape.filled_count <= sample->dialect.column_count;
    }
}

/* Scores 2, or 1 if a cell contains another delimiter. The fraction of numeric cells breaks
 * ties. */
static double score_line(const text_line_t *line)
{
    bool is_clean = true;
    size_t number_count = 0;
    for (size_t i = 0; i < line->shape.filled_count; i++) {
        text_cell_t cell = line->cells[i];
        unsigned flags = cell_classify(cell);
        number_count += (flags & CELL_NUMBER) != 0;
        is_clean &=
            flags != CELL_TEXT || cell.quoted || strcspn(cell.text, "\t;|,\r\n") >= cell.length;
    }
    return 1 + is_clean + 0.01 * (double)number_count / (double)MAX(line->shape.filled_count, 1);
}

/* Returns a comma if no delimiter splits the lines. */
static char detect_delimiter(text_sample_t *sample, const text_scanner_t *start,
                             text_dialect_t dialect)
{
    char best = ',';
    double best_score = 0;
    for (const char *delimiter = DELIMITERS; (dialect.delimiter = *delimiter); delimiter++) {
        size_t size = (size_t)(start->end - start->next);
        if (!memchr(start->next, *delimiter, size) &&
            (*delimiter != ' ' || !memchr(start->next, '\t', size)))
            continue;
        split_lines(sample, *start, dialect);
        double score = 0;
        for (size_t i = 0; sample->dialect.column_count > 1 && i < sample->line_count; i++)
            if (sample->lines[i].has_row_width)
                score += score_line(&sample->lines[i]) / (double)sample->line_count;
        if (score > best_score + 1e-9) {
            best = *delimiter;
            best_score = score;
        }
    }
    return best;
}

void text_sample_read_lines(text_sample_t *sample, const text_scanner_t *start)
{
    text_dialect_t dialect = {.missing = start->dialect->missing, .drop_empty_rows = true};
    dialect.delimiter = start->dialect->delimiter ? start->dialect->delimiter
                                                  : detect_delimiter(sample, start, dialect);
    split_lines(sample, *start, dialect);
    dialect.has_leading_bar = dialect.delimiter == '|';
    for (size_t i = 0; i < sample->line_count; i++)
        dialect.has_leading_bar &=
            !sample->lines[i].has_row_width || *sample->lines[i].text.text == '|';
    if (dialect.has_leading_bar)
        split_lines(sample, *start, dialect);
}
