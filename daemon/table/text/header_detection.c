/* A header line is one that has text in columns that are numeric in later lines. */
#include "table/text/header_detection.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "table/read/schema.h"
#include "table/text/comment_header.h"

#define AMBIGUOUS_LINE "line %zu may be a row or the column names; set header=false or header=true"
#define PROSE_PATTERN "*[ #]@(@(the|this|of|*ed by|for|with|and) *|catalog?(ue)?(s)|list|table)"
#define TWO_HEADERS "lines %zu and %zu both look like column names; set skip=%zu or header=%zu"

typedef struct {
    text_head_t *head;
    const text_sample_t *sample;
    bool *is_numeric; /* per column, estimated from the sample */
    const text_line_t *first_row, *end;
    const text_line_t *names, *units; /* nullptr if absent */
    text_comment_header_t comments;
    bool has_numeric_column;
    bool has_row_names; /* `names` omits the first column, as R writes it */
} header_detector_t;

typedef enum {
    LINE_TITLE,
    LINE_HEADER,
    LINE_UNITS,
    LINE_ROW,
    LINE_AMBIGUOUS
} line_role_t;

/* A limit such as <0.01 is a value and not a name, although its column is text. */
static unsigned classify_cell(const header_detector_t *self, const text_line_t *line, size_t index)
{
    text_cell_t cell = text_line_get_cell(line, index);
    unsigned flags = text_classify_cell(&self->head->layout->dialect, cell);
    bool is_limit = flags == CELL_TEXT && (cell_classify(cell_skip(cell, "<>=~≤≥ ")) & CELL_NUMBER);
    return is_limit || flags == CELL_BOOLEAN ? CELL_NUMBER
           : flags & CELL_QUOTED             ? CELL_TEXT
                                             : flags;
}

/* Quotes mark text unless the writer quotes every cell, as the first two full lines show. */
static bool has_unquoted_cell(const text_sample_t *sample)
{
    for (size_t i = 0, line_count = 0; i < sample->line_count && line_count < 2; i++) {
        const text_line_t *line = &sample->lines[i];
        bool is_full = !line->is_ruler && 2 * line->shape.filled_count > sample->max_filled_count;
        for (size_t j = 0; is_full && j < line->shape.filled_count; j++)
            if (!line->cells[j].quoted && (cell_classify(line->cells[j]) & ~CELL_MISSING))
                return true;
        line_count += is_full;
    }
    return false;
}

/* Uses the second half of the sample, which has no header lines. The last line breaks ties. */
static bool is_numeric_column(const header_detector_t *self, size_t index)
{
    int score = 0;
    for (size_t i = self->sample->line_count; i-- > self->sample->line_count / 2 && score < 2;) {
        const text_line_t *line = &self->sample->lines[i];
        unsigned flags = line->has_row_width ? classify_cell(self, line, index) : 0;
        score += flags == CELL_TEXT ? -1 : flags & CELL_NUMBER ? 1 + (line + 1 == self->end) : 0;
    }
    return score > 0;
}

/* Only numeric columns count, since a label such as "A" is also a unit. */
static bool has_units(const header_detector_t *self, const text_line_t *line)
{
    size_t counts[UNIT_CLASS_COUNT] = {}, label_count = 0;
    for (size_t i = 0; i < line->shape.filled_count; i++) {
        unit_class_t kind = heading_classify_unit(line->cells[i]);
        *(self->is_numeric[i] ? &counts[kind] : &label_count) += kind != UNIT_PLACEHOLDER;
    }
    if (!self->names)
        return self->comments.headings.count > 0 && counts[DEFINITE_UNIT] > counts[NOT_A_UNIT];
    return counts[DEFINITE_UNIT] > 0 || (line + 1 < self->end && line[1].is_ruler) ||
           (counts[NOT_A_UNIT] == 0 && (counts[POSSIBLE_UNIT] > 0 || label_count == 0));
}

static line_role_t classify_line(const header_detector_t *self, const text_line_t *line)
{
    size_t text_count = 0, mismatch_count = 0, number_count = 0;
    size_t width = self->sample->max_filled_count, filled_count = line->shape.filled_count;
    for (size_t i = 0; line->has_row_width && i < filled_count; i++) {
        unsigned flags = classify_cell(self, line, i);
        text_count += flags == CELL_TEXT;
        mismatch_count += flags == CELL_TEXT && self->is_numeric[i];
        number_count += (flags & CELL_NUMBER) != 0;
    }
    if (!line->has_row_width || (text_count == 1 && filled_count == 1 && width > 1))
        return LINE_TITLE; /* a spreadsheet pads a title with delimiters */
    /* pandas writes an unnamed index column, which may be the only numeric column. */
    bool has_index = line == self->sample->lines && line + 1 < self->end && number_count == 0 &&
                     line->cells->length == 0 && cell_equals(*line[1].cells, "0");
    if (text_count > 0 && (!self->has_numeric_column || has_index))
        return LINE_HEADER;
    if (mismatch_count == 0)
        return number_count > 0 || text_count == 0 ? LINE_ROW : LINE_TITLE;
    if (number_count == 0)
        return !self->units && has_units(self, line) ? LINE_UNITS : LINE_HEADER;
    if (self->names || self->comments.has_identifiers)
        return LINE_ROW;
    return text_count > number_count || 2 * filled_count <= width + 1 ? LINE_HEADER
                                                                      : LINE_AMBIGUOUS;
}

/* Returns whether the first line is 0, 1, 2, ..., which is pandas' default header. */
static bool is_index_sequence(const text_line_t *line)
{
    int64_t index = 0, value = 0;
    for (const text_cell_t *cell = line->cells; cell < line->cells + line->shape.filled_count;
         cell++)
        if ((index > 0 || cell->length > 0) &&
            (!number_parse_integer(cell->text, cell->length, &value) || value != index++))
            return false;
    return index > 0;
}

/* A header line replaces an earlier one that has far fewer cells, which was a line of metadata. If
 * all columns are text and the comments name them, a header line must repeat one of those names. */
static bool find_header_lines(header_detector_t *self, error_info_t *error)
{
    const text_line_t *line = self->sample->lines;
    for (; line < self->end && (self->has_numeric_column || !self->names); line++) {
        line_role_t role = classify_line(self, line);
        const text_line_t *previous = self->names;
        if (role == LINE_ROW)
            break;
        if (role == LINE_TITLE)
            continue;
        if (role == LINE_AMBIGUOUS)
            return fail_invalid_field(error, "header", AMBIGUOUS_LINE, line->number);
        bool is_replacement =
            previous && (cell_is_same(previous->text, line->text) ||
                         previous->shape.filled_count + 1 < line->shape.filled_count);
        if (role == LINE_HEADER && previous && !is_replacement)
            return fail_invalid_field(error, "skip", TWO_HEADERS, previous->number, line->number,
                                      previous->number, previous->number);
        *(role == LINE_UNITS && !is_replacement ? &self->units : &self->names) = line;
        self->first_row = line + 1;
    }
    const text_heading_list_t *headings = &self->comments.headings;
    line = self->names ? self->names : self->sample->lines;
    bool is_ambiguous = self->sample->line_count > 1 && !self->head->options->header_line &&
                        (headings->count > 0 ? self->names && !self->has_numeric_column
                                             : !self->names && is_index_sequence(line));
    for (size_t i = 0; is_ambiguous && i < headings->count; i++)
        is_ambiguous = !cell_is_same(text_line_get_cell(line, i), headings->items[i].name);
    return !is_ambiguous || fail_invalid_field(error, "header", AMBIGUOUS_LINE, line->number);
}

static bool locate_names(header_detector_t *self, error_info_t *error)
{
    const table_read_options_t *options = self->head->options;
    const text_line_t *first = self->sample->lines, *line = first;
    text_scanner_t comments = self->head->start, rest = comments;
    while (line + 1 < self->end && classify_line(self, line) == LINE_TITLE)
        line++;
    text_scan_line(&rest);
    comments.end = options->header_line ? rest.next : line < self->end ? line->text.text : rest.end;
    self->comments = text_parse_comment_header(comments, self->sample);
    self->has_row_names =
        options->header != HEADER_ABSENT && first + 1 < self->end &&
        first[1].shape.filled_count == first->shape.cell_count + 1 && first->cells->quoted &&
        first->cells[first->shape.cell_count - 1].quoted && first[1].cells->quoted;
    if (first < self->end && (options->header == HEADER_PRESENT ||
                              options->header_line == first->number || self->has_row_names))
        self->names = self->first_row++;
    else if (options->header_line && self->comments.headings.count == 0)
        return fail_invalid_field(error, "header", "line %zu does not name every column",
                                  options->header_line);
    return self->names || options->header == HEADER_ABSENT || find_header_lines(self, error);
}

static bool fail_cell_count(const text_sample_t *sample, const text_line_t *line,
                            error_info_t *error)
{
    if (line->shape.terminator != TERMINATOR_NEWLINE)
        return fail_invalid_input(error, "line %zu " TEXT_UNCLOSED_QUOTE_MESSAGE, line->number);
    size_t count = line->shape.cell_count;
    return fail_invalid_field(error, "skip",
                              "line %zu has %zu cell%s but most lines have %zu; set skip=%zu if it "
                              "is a title, or set the delimiter if the cells are split incorrectly",
                              line->number, count, count == 1 ? "" : "s",
                              sample->dialect.column_count, line->rest.line_count);
}

/* Without a later name line, a line with the wrong cell count may be the header of a ragged table.
 * It is a title only if it has one cell: text, or a count as in consistent-trees. */
static bool is_single_cell_title(const header_detector_t *self, const text_line_t *line)
{
    if (line->shape.filled_count != 1 || line->shape.terminator != TERMINATOR_NEWLINE)
        return false;
    if (line->has_row_width)
        return classify_line(self, line) == LINE_TITLE &&
               (*self->is_numeric || self->comments.line_number > line->number);
    return self->sample->dialect.column_count > 2 &&
           (classify_cell(self, line, 0) == CELL_TEXT || self->comments.headings.count > 0);
}

/* Advances the head's `data` past the titles and the header lines. */
static bool skip_header(header_detector_t *self, error_info_t *error)
{
    text_head_t *head = self->head;
    warning_list_t *warnings = &head->layout->schema->warnings;
    bool has_header = self->names || self->units;
    const text_line_t *row = self->first_row;
    while (row < self->end && (row->is_ruler || (!has_header && is_single_cell_title(self, row))))
        row++;
    if (row < self->end && !has_header && !row->has_row_width)
        return fail_cell_count(self->sample, row, error);
    for (const text_line_t *line = self->sample->lines; line < row; line++) {
        head->data = has_header || row == self->end ? line->rest : row->start;
        if (line == self->names || line == self->units || line->is_ruler)
            continue;
        if (!self->has_numeric_column && line->shape.filled_count > 1)
            return fail_cell_count(self->sample, line, error);
        head->preamble = cell_from_range(head->start.next, line->rest.next);
        warning_list_add(warnings, "title_line", "line %zu was read as a title", line->number);
    }
    return true;
}

/* The names of a header line replace those of the comments. */
static void collect_names(header_detector_t *self)
{
    text_comment_header_t *comments = &self->comments;
    const text_line_t *line = self->names;
    bool is_prose = !comments->has_identifiers && !self->head->options->header_line &&
                    cell_matches(comments->text, PROSE_PATTERN, FNM_CASEFOLD);
    size_t count = MAX(self->sample->dialect.column_count, comments->headings.count);
    if (line)
        count = self->has_row_names +
                MAX(MIN(self->sample->dialect.column_count, line->shape.cell_count),
                    line->shape.filled_count);
    else if (comments->rival_line_number)
        warning_list_add(&self->head->layout->schema->warnings, "ambiguous_header",
                         "lines %zu and %zu could both have the column names, so neither was used; "
                         "set header to the number of one",
                         comments->line_number, comments->rival_line_number);
    if (line || is_prose || comments->rival_line_number)
        comments->headings.count = 0;
    for (size_t i = comments->headings.count; i < count; i++)
        ARRAY_PUSH(&comments->headings,
                   (text_heading_t){.name = text_line_get_cell(line, i - self->has_row_names)});
}

/* The units may be in a comment below the names. If that has names, the line may be a title. */
static bool collect_units(header_detector_t *self, error_info_t *error)
{
    text_head_t *head = self->head;
    text_heading_list_t *headings = &self->comments.headings;
    const text_line_t *line = self->names;
    size_t line_number = self->units ? self->units->number : 0;
    for (size_t i = 0; self->units && i < headings->count; i++)
        headings->items[i].unit = text_line_get_cell(self->units, i);
    if (line && !self->units && self->has_numeric_column) {
        text_scanner_t scanner = line->rest, rest = scanner;
        text_cell_t comment = cell_skip(text_scan_line(&rest), " \t");
        scanner.end = rest.next;
        text_comment_header_t rival = text_parse_comment_header(scanner, self->sample);
        bool is_rival = rival.headings.count > 1 && !head->options->header &&
                        !head->options->header_line &&
                        (rival.has_identifiers ||
                         !heading_has_identifiers(line->cells, line->shape.filled_count));
        ARRAY_RELEASE(&rival.headings);
        if (*comment.text == '#' &&
            text_parse_unit_comment(comment, self->sample->dialect.delimiter, headings))
            line_number = rest.line_count;
        else if (is_rival)
            return fail_invalid_field(error, "skip", TWO_HEADERS, line->number, rest.line_count,
                                      line->number, line->number);
        head->data = line_number > head->data.line_count ? rest : head->data;
    }
    if (line_number > 0)
        warning_list_add(&head->layout->schema->warnings, "units_line",
                         "line %zu was read as the column units", line_number);
    return true;
}

bool text_detect_header(text_head_t *head, error_info_t *error)
{
    const text_sample_t *sample = &head->sample;
    text_dialect_t *dialect = &head->layout->dialect;
    table_t *schema = head->layout->schema;
    size_t width = sample->dialect.column_count;
    head->layout->format = "text";
    dialect->delimiter = sample->dialect.delimiter;
    dialect->has_leading_bar = sample->dialect.has_leading_bar;
    dialect->quotes_mark_text =
        head->options->quoted ? head->options->quoted == QUOTED_TEXT : has_unquoted_cell(sample);
    header_detector_t self = {head, sample, ARENA_NEW_ARRAY(&schema->strings, bool, width + 1),
                              sample->lines, .end = sample->lines + sample->line_count};
    for (size_t i = 0; self.is_numeric && i < width; i++)
        self.has_numeric_column |= self.is_numeric[i] = is_numeric_column(&self, i);
    bool ok = (self.is_numeric || fail_no_memory(error)) && locate_names(&self, error) &&
              skip_header(&self, error);
    if (self.names ? self.has_numeric_column : self.comments.headings.count > 0)
        dialect->header = self.names ? self.names->text : self.comments.text;
    dialect->check_comment = text_check_header_comment;
    dialect->allow_hash_rows = self.names && !*self.is_numeric && width > 1;
    collect_names(&self);
    ok = ok && collect_units(&self, error) &&
         heading_add_columns(head, &self.comments.headings, error);
    if (ok && self.names && !*schema->columns->name && strncmp(head->data.next, "\"1\"", 3) == 0)
        *head->layout->declared_flags = CELL_DECLARED_NUMERIC; /* R quotes its row numbers */
    schema_adopt_known_columns(schema, sample->max_filled_count, head->options);
    ARRAY_RELEASE(&self.comments.headings);
    return ok;
}
