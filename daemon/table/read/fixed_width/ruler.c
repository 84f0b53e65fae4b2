/* A line of names, an optional line of units, and a ruler with one run of dashes per column:
 *
 *       name  ra   z
 *     ------ --- ---
 *     Obj 22 2.5 0.2
 *
 * This format is selected only if the runs contain all cells, and splitting at blanks would not
 * give the same cells. Other files with a ruler are delimited text. */
#include "table/read/fixed_width/ruler.h"

#include "common/macros.h"

typedef struct {
    text_cell_t names, units, ruler;
} ruler_header_t;

static bool is_ruler(text_cell_t line)
{
    return cell_skip(line, "-= ").length == 0 &&
           (cell_contains(line, "- -") || cell_contains(line, "= =") ||
            cell_contains(line, "-  ") || cell_contains(line, "=  "));
}

static bool scan_header(text_scanner_t *scanner, ruler_header_t *header)
{
    text_cell_t lines[2] = {};
    for (size_t count = 0; scanner->next < scanner->end;) {
        text_cell_t line = text_scan_line(scanner);
        if (count > 0 && is_ruler(line)) {
            *header = (ruler_header_t){lines[0], count > 1 ? lines[1] : (text_cell_t){"", 0, false},
                                       line};
            return true;
        }
        if (cell_skip(line, "-= \t").length == 0 || *line.text == '#')
            continue;
        if (count == ARRAY_SIZE(lines))
            return false;
        lines[count++] = line;
    }
    return false;
}

/* Sets `*field` to the next run of dashes after it. Returns false if there is none. */
static bool find_next_field(text_cell_t ruler, fixed_field_t *field)
{
    field->start = field->end + strspn(ruler.text + field->end, " ");
    field->end = field->start + strspn(ruler.text + field->start, "-=");
    return field->end > field->start;
}

static bool is_ruled_table(text_scanner_t scanner)
{
    text_scanner_t rows = scanner;
    ruler_header_t header;
    if (!scan_header(&rows, &header))
        return false;
    ARRAY(fixed_field_t) fields = {};
    for (fixed_field_t field = {}; find_next_field(header.ruler, &field);)
        ARRAY_PUSH(&fields, field);
    bool is_aligned = fields.count > 1, needs_widths = false;
    while (is_aligned && scanner.next < scanner.end) {
        text_cell_t line = text_scan_line(&scanner);
        if (cell_skip(line, "-= \t").length == 0 || *line.text == '#')
            continue;
        is_aligned = fixed_has_only_gaps(line, fields.items, fields.count, " ");
        for (size_t i = 0; !needs_widths && i < fields.count; i++) {
            text_cell_t cell = fixed_get_cell(line, fields.items[i]);
            needs_widths = cell.length == 0 || (cell_contains(cell, " ") && *cell.text != '"');
        }
    }
    ARRAY_RELEASE(&fields);
    return is_aligned && needs_widths;
}

static bool parse_ruler_header(text_scanner_t *scanner, fixed_layout_t *layout,
                               const table_read_options_t *options, error_info_t *error)
{
    ruler_header_t header;
    bool ok = scan_header(scanner, &header);
    layout->format = "text";
    layout->gap_characters = " ";
    layout->has_comments = true;
    for (fixed_field_t field = {}; ok && find_next_field(header.ruler, &field);) {
        layout->comments_end = header.names.text;
        ok = fixed_add_column(layout, field, fixed_get_cell(header.names, field),
                              fixed_get_cell(header.units, field), (text_cell_t){}, options, error);
    }
    return ok;
}

const fixed_format_t RULER_FORMAT = {is_ruled_table, parse_ruler_header};
