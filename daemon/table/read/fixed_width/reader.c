/* Reads in two passes: the first validates the rows and resolves the column types, and the second
 * converts. */
#include "table/read/fixed_width/reader.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "table/read/fixed_width/cds.h"
#include "table/read/fixed_width/ipac.h"
#include "table/read/fixed_width/ruler.h"
#include "table/read/schema.h"
#include "table/text/parse/plain_number.h"

constexpr size_t WINDOW_BYTES = 1 << 20;

typedef struct {
    batch_reader_t base;
    fixed_layout_t layout;
    table_read_options_t options;
    int fd;
    size_t size;
    buffer_t window;
    size_t next_offset;     /* of the first byte after the window */
    text_scanner_t scanner; /* the complete lines of the window that are not yet read */
    unsigned *cell_flags;   /* per column, the union of its cells' CELL_ flags */
} fixed_reader_t;

static const fixed_format_t *find_format(text_scanner_t head)
{
    static const fixed_format_t *const FORMATS[] = {&IPAC_FORMAT, &CDS_FORMAT, &RULER_FORMAT};
    for (size_t i = 0; i < ARRAY_SIZE(FORMATS); i++)
        if (FORMATS[i]->matches(head))
            return FORMATS[i];
    return nullptr;
}

bool table_is_fixed_width(text_scanner_t head)
{
    return find_format(head) != nullptr;
}

static bool load_window(fixed_reader_t *self, error_info_t *error)
{
    size_t size = WINDOW_BYTES;
    for (buffer_clear(&self->window); self->window.size == 0; size *= 4) {
        if (size > TEXT_MAX_ROW_BYTES)
            return fail_with_code(error, ERROR_TOO_LARGE, "line %zu exceeds the limit of 16 MB",
                                  self->scanner.line_count + 1);
        if (!table_read_lines(self->fd, self->next_offset, size, self->size, &self->window, error))
            return false;
    }
    self->next_offset += self->window.size;
    self->scanner.next = self->window.data;
    self->scanner.end = self->window.data + self->window.size;
    return true;
}

/* Sets `line->text` to nullptr at the end of the file. */
static bool read_line(fixed_reader_t *self, text_cell_t *line, error_info_t *error)
{
    const fixed_layout_t *layout = &self->layout;
    while (self->scanner.next < self->scanner.end || self->next_offset < self->size) {
        if (self->scanner.next == self->scanner.end && !load_window(self, error))
            return false;
        *line = text_scan_line(&self->scanner);
        if (cell_skip(*line, " \t").length > 0 &&
            !(layout->has_comments && (*line->text == '#' || text_is_ruler(*line))))
            return true;
    }
    *line = (text_cell_t){};
    return true;
}

/* Returns an empty cell for a missing value. In a declared text column, only the declared null
 * value is one. */
static text_cell_t get_cell(const fixed_reader_t *self, text_cell_t line, fixed_field_t field)
{
    text_cell_t cell = fixed_get_cell(line, field);
    double value = 0, null_value = 0;
    bool is_numeric = field.flags & CELL_DECLARED_NUMERIC;
    bool is_null = cell_is_same(cell, field.null) ||
                   missing_markers_contain(self->options.missing, cell.text, cell.length) ||
                   (field.flags != CELL_TEXT && cell_is_missing_marker(cell.text, cell.length)) ||
                   (is_numeric &&
                    (cell_skip(cell, "-").length == 0 ||
                     (number_parse_real(field.null.text, field.null.length, &null_value) &&
                      number_parse_real(cell.text, cell.length, &value) && value == null_value)));
    return is_null ? (text_cell_t){cell.text, 0, false} : cell;
}

static bool validate_row(fixed_reader_t *self, text_cell_t line, error_info_t *error)
{
    const fixed_layout_t *layout = &self->layout;
    size_t line_number = self->scanner.line_count;
    if (layout->gap_characters &&
        !fixed_has_only_gaps(line, layout->fields.items, layout->fields.count,
                             layout->gap_characters))
        return fail_invalid_input(
            error, "line %zu has characters outside the column widths that the header declares",
            line_number);
    for (size_t i = 0; i < layout->fields.count; i++) {
        fixed_field_t field = layout->fields.items[i];
        text_cell_t cell = get_cell(self, line, field);
        plain_number_t number;
        unsigned flags = plain_scan_number(cell.text, cell.length, &number)
                             ? plain_classify_number(&number)
                             : cell_classify(cell);
        self->cell_flags[i] |= flags;
        if (memchr(cell.text, '\0', cell.length) || !text_is_utf8(cell.text, cell.length))
            return fail_invalid_input(
                error, "line %zu has invalid UTF-8 in column %zu; save the file as UTF-8",
                line_number, i + 1);
        if ((field.flags & CELL_DECLARED_NUMERIC) &&
            (flags & (CELL_TEXT | CELL_GROUPED | CELL_NEEDS_COMMA | CELL_AMBIGUOUS_COMMA)))
            return fail_invalid_input(
                error, "column \"%s\" is declared numeric, but line %zu has \"%.*s\"",
                layout->schema->columns[i].name, line_number, (int)MIN(cell.length, 40), cell.text);
    }
    return true;
}

static bool resolve_types(fixed_reader_t *self, const table_input_t *input, error_info_t *error)
{
    table_t *schema = self->layout.schema;
    self->base.row_count = 0;
    for (text_cell_t line;; self->base.row_count++) {
        if (!execution_check_cancellation(input->execution, error) ||
            !read_line(self, &line, error) || (line.text && !validate_row(self, line, error)))
            return false;
        if (!line.text)
            break;
    }
    for (size_t i = 0; i < schema->column_count; i++) {
        column_t *column = &schema->columns[i];
        unsigned declared_flags = self->layout.fields.items[i].flags, flags = self->cell_flags[i];
        if (!column_set_type(column, cell_infer_column_type(flags | declared_flags, '.'), error))
            return false;
        cell_warn_if_rounded(schema, column, flags);
        if (column->type == COLUMN_TEXT && (flags & CELL_NUMBER) && declared_flags != CELL_TEXT)
            warning_list_add(
                &schema->warnings, "column_read_as_text",
                "column \"%s\" was read as text because not all its values are 64-bit numbers",
                column->name);
    }
    return true;
}

static bool store_row(fixed_reader_t *self, text_cell_t line, error_info_t *error)
{
    table_t *table = self->layout.schema;
    size_t row = table->row_count;
    bool ok = table_resize_rows(table, row + 1, error);
    for (size_t i = 0; ok && i < table->column_count; i++) {
        column_t *column = &table->columns[i];
        text_cell_t cell = get_cell(self, line, self->layout.fields.items[i]);
        plain_number_t number;
        if (column->type == COLUMN_TEXT)
            ok = column_set_text(column, row, cell.text, cell.length, error);
        else if (!plain_scan_number(cell.text, cell.length, &number) ||
                 !plain_store_number(&number, column, row))
            ok = cell_store(cell, '.', column, row, error);
    }
    return ok;
}

/* A batch ends with its window, which bounds its text. */
static bool read_fixed_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    fixed_reader_t *self = (fixed_reader_t *)reader;
    table_t *table = self->layout.schema;
    size_t offset = self->next_offset;
    text_cell_t line = {.text = ""};
    bool ok = table_resize_rows(table, 0, error);
    while (ok && line.text && self->next_offset == offset &&
           table->row_count < table_get_batch_row_count(table))
        ok = read_line(self, &line, error) && (!line.text || store_row(self, line, error));
    *batch = table->row_count > 0 ? table : nullptr;
    return ok;
}

static void close_fixed_reader(batch_reader_t *reader)
{
    fixed_reader_t *self = (fixed_reader_t *)reader;
    table_destroy(self->layout.schema);
    ARRAY_RELEASE(&self->layout.fields);
    buffer_release(&self->window);
    file_close(self->fd);
    free(self);
}

static bool read_schema(fixed_reader_t *self, const table_input_t *input, error_info_t *error)
{
    fixed_layout_t *layout = &self->layout;
    text_scanner_t head;
    if (!table_read_head(input, TABLE_HEAD_BYTES, &self->window, &head, error))
        return false;
    const char *start = head.next;
    const fixed_format_t *format = find_format(head);
    if (!format)
        return fail_invalid_input(error, "the file has no header that declares column widths");
    if (!format->parse_header(&head, layout, input->options, error) ||
        !schema_store_comments(layout->schema, start, (size_t)(layout->comments_end - start),
                               error) ||
        !schema_finalize(layout->schema, layout->format, error))
        return false;
    for (size_t i = 0; i < layout->fields.count; i++)
        if (!layout->fields.items[i].flags)
            layout->fields.items[i].flags = schema_get_known_flags(self->options.known_columns,
                                                                   layout->schema->columns[i].name);
    if (!(self->cell_flags =
              ARENA_NEW_ARRAY(&layout->schema->strings, unsigned, layout->fields.count)))
        return fail_no_memory(error);
    size_t data_offset = self->next_offset = (size_t)(head.next - self->window.data);
    self->scanner.line_count = head.line_count;
    if (!resolve_types(self, input, error))
        return false;
    self->next_offset = data_offset;
    return true;
}

batch_reader_t *table_open_fixed_width(const table_input_t *input, error_info_t *error)
{
    fixed_reader_t *self =
        batch_reader_allocate(sizeof *self, read_fixed_batch, close_fixed_reader, error);
    if (!self)
        return nullptr;
    self->options = *input->options;
    self->size = input->size;
    self->fd = file_duplicate(input->fd, error);
    self->base.schema = self->layout.schema = self->fd < 0 ? nullptr : table_create(error);
    return batch_reader_close_unless(self->layout.schema && read_schema(self, input, error),
                                     &self->base);
}
