/* The description has one entry per column, which may continue on the following lines:
 *
 *        Bytes Format Units  Label  Explanations
 *     --------------------------------------------------
 *       77- 80 F4.2   mag    AK     [0/9]?=-9.9 The K band extinction
 *
 * The rows follow the last ruler. */
#include "table/read/fixed_width/cds.h"

#include "common/macros.h"

#include <ctype.h>

static bool is_section_ruler(text_cell_t line)
{
    line = cell_slice(line, 0, line.length);
    return line.length >= 20 && cell_skip(line, "-=").length == 0;
}

static bool is_description_title(text_cell_t line)
{
    static const char TITLE[] = "Byte-by-byte Description";
    return strncasecmp(line.text, TITLE, strlen(TITLE)) == 0;
}

/* Advances past the title of the description, and returns false if there is none. */
static bool find_description(text_scanner_t *scanner)
{
    while (scanner->next < scanner->end)
        if (is_description_title(text_scan_line(scanner)))
            return true;
    return false;
}

static bool is_cds(text_scanner_t scanner)
{
    return find_description(&scanner);
}

static size_t take_number(text_cell_t *text)
{
    *text = cell_skip(*text, " ");
    size_t number = isdigit((unsigned char)*text->text) ? strtoul(text->text, nullptr, 10) : 0;
    *text = cell_skip(*text, "0123456789");
    return number;
}

/* Parses the byte range and the format. Returns false if `*entry` is a continuation line. */
static bool take_field(text_cell_t *entry, fixed_field_t *field)
{
    size_t first = take_number(entry), last = first;
    if (cell_starts_with(cell_skip(*entry, " "), "-")) {
        *entry = cell_skip(*entry, " -");
        last = take_number(entry);
    }
    text_cell_t format = cell_take_word(entry, " \t");
    if (first == 0 || last < first || format.length < 2 || !strchr("AIFED", *format.text) ||
        cell_skip(cell_slice(format, 1, format.length), "0123456789.").length > 0)
        return false;
    *field = (fixed_field_t){first - 1, last,
                             .flags = *format.text == 'A'   ? CELL_TEXT
                                      : *format.text == 'I' ? CELL_DECLARED_INTEGER
                                                            : CELL_DECLARED_REAL};
    return true;
}

/* Removes the prefix of an explanation: a note mark, limits in brackets, and "?=NULL". Returns the
 * null value. */
static text_cell_t take_null_value(text_cell_t *explanation)
{
    text_cell_t rest = cell_skip(*explanation, "* ");
    size_t limits_end = 1 + strcspn(rest.text + (rest.length > 0), "[]\r\n");
    if (limits_end < rest.length && strchr("[]", *rest.text))
        rest = cell_slice(rest, limits_end + 1, rest.length);
    if (!cell_starts_with(rest, "?"))
        return (text_cell_t){};
    bool has_value = cell_starts_with(rest, "?=");
    *explanation = has_value ? cell_slice(rest, 2, rest.length) : cell_skip(rest, "?+-= ");
    return has_value && rest.text[2] != ' ' ? cell_take_word(explanation, " \t") : (text_cell_t){};
}

static bool parse_entry(text_cell_t entry, fixed_layout_t *layout,
                        const table_read_options_t *options, error_info_t *error)
{
    fixed_field_t field;
    if (!take_field(&entry, &field))
        return true;
    text_cell_t unit = cell_take_word(&entry, " \t"), name = cell_take_word(&entry, " \t");
    unit.length *= cell_skip(unit, "-").length > 0;
    if (cell_equals(unit, "[-]") || cell_equals(unit, "[---]"))
        unit = (text_cell_t){"dex", 3, false};
    field.null = take_null_value(&entry);
    entry = cell_slice(entry, 0, entry.length);
    return fixed_add_column(layout, field, name, unit, entry, options, error);
}

static bool parse_cds_header(text_scanner_t *scanner, fixed_layout_t *layout,
                             const table_read_options_t *options, error_info_t *error)
{
    find_description(scanner);
    layout->format = "cds";
    size_t ruler_count = 0;
    bool is_readme = false, has_rows = false;
    for (text_scanner_t rest = *scanner; rest.next < rest.end;) {
        text_cell_t line = text_scan_line(&rest);
        if (ruler_count == 2 && !parse_entry(line, layout, options, error))
            return false;
        is_readme |= is_description_title(line);
        if (is_section_ruler(line)) {
            ruler_count++;
            *scanner = rest;
            has_rows = false;
        } else if (cell_skip(line, " \t").length > 0 && !cell_starts_with(line, "(End)")) {
            has_rows = true;
        }
    }
    layout->comments_end = scanner->next;
    if (ruler_count < 3 || layout->fields.count == 0)
        return fail_invalid_input(
            error, "the byte-by-byte description of this CDS or MRT table is incomplete");
    if (is_readme || !has_rows)
        return fail_invalid_input(error,
                                  "the file is a CDS ReadMe, which %s; upload the description of "
                                  "one table, a line of dashes, and its rows",
                                  is_readme ? "describes several tables" : "has no rows");
    return !cell_starts_with((text_cell_t){scanner->next, 4, false}, "Note") ||
           fail_invalid_input(error,
                              "line %zu starts the notes of this CDS or MRT table, but no line of "
                              "dashes ends them",
                              scanner->line_count + 1);
}

const fixed_format_t CDS_FORMAT = {is_cds, parse_cds_header};
