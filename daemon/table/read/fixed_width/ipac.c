/* Keywords and comments start with a backslash. One to four lines between bars follow: the names,
 * types, units and null values. Each cell of a row lies between the bars of its column. */
#include "table/read/fixed_width/ipac.h"

#include "common/macros.h"

enum {
    NAME_LINE,
    TYPE_LINE,
    UNIT_LINE,
    NULL_LINE,
    MAX_HEADER_LINES
};

/* Returns the first line that is not blank, a keyword or a comment. */
static text_cell_t skip_keywords(text_scanner_t *scanner)
{
    text_cell_t line;
    do
        line = text_scan_line(scanner);
    while (scanner->next < scanner->end &&
           (*line.text == '\\' || cell_skip(line, " \t").length == 0));
    return cell_slice(line, 0, line.length);
}

/* A type may be abbreviated, and "d" is double rather than date. Returns 0 if it is unknown. */
static unsigned parse_type(text_cell_t type)
{
    static const struct {
        const char *name;
        unsigned flags;
    } TYPES[] = {{"double", CELL_DECLARED_REAL},
                 {"float", CELL_DECLARED_REAL},
                 {"real", CELL_DECLARED_REAL},
                 {"integer", CELL_DECLARED_INTEGER},
                 {"long", CELL_DECLARED_INTEGER},
                 {"char", CELL_TEXT},
                 {"date", CELL_TEXT}};
    for (size_t i = 0; type.length > 0 && i < ARRAY_SIZE(TYPES); i++)
        if (strncasecmp(type.text, TYPES[i].name, type.length) == 0)
            return TYPES[i].flags;
    return 0;
}

/* Dashes may pad a name or a type. */
static text_cell_t strip_dashes(text_cell_t cell)
{
    while (cell.length > 0 && strchr("- ", cell.text[cell.length - 1]))
        cell.length--;
    return cell_skip(cell, "- ");
}

/* Removes the first cell of `*line`, which starts with a bar, and returns it. */
static text_cell_t take_cell(text_cell_t *line)
{
    const char *bar = line->length > 1 ? memchr(line->text + 1, '|', line->length - 1) : nullptr;
    if (!bar)
        return (text_cell_t){"", 0, false};
    text_cell_t cell = cell_slice(*line, 1, (size_t)(bar - line->text));
    *line = (text_cell_t){bar, line->length - (size_t)(bar - line->text), false};
    return cell;
}

/* Other tables between bars also have bars in their rows, and have no line of types. */
static bool is_ipac(text_scanner_t scanner)
{
    text_cell_t names = skip_keywords(&scanner), next_line = text_scan_line(&scanner);
    if (names.length < 3 || *names.text != '|' || names.text[names.length - 1] != '|')
        return false;
    if (*next_line.text != '|')
        return !cell_contains(next_line, "|") && !text_is_ruler(next_line);
    bool has_types = true;
    for (text_cell_t types = cell_slice(next_line, 0, next_line.length);
         has_types && types.length > 1;)
        has_types = parse_type(strip_dashes(take_cell(&types))) != 0;
    return has_types;
}

static bool parse_ipac_header(text_scanner_t *scanner, fixed_layout_t *layout,
                              const table_read_options_t *options, error_info_t *error)
{
    text_cell_t lines[MAX_HEADER_LINES] = {skip_keywords(scanner)};
    const char *start = layout->comments_end = lines[NAME_LINE].text;
    for (size_t i = 1; i < MAX_HEADER_LINES && *scanner->next == '|'; i++)
        lines[i] = text_scan_line(scanner);
    layout->format = "ipac";
    layout->gap_characters = " \t";
    while (lines[NAME_LINE].length > 1) {
        fixed_field_t field = {.start = (size_t)(lines[NAME_LINE].text - start) + 1};
        text_cell_t name = strip_dashes(take_cell(&lines[NAME_LINE]));
        field.end = (size_t)(lines[NAME_LINE].text - start);
        field.flags = parse_type(strip_dashes(take_cell(&lines[TYPE_LINE])));
        field.null = take_cell(&lines[NULL_LINE]);
        if (!fixed_add_column(layout, field, name, take_cell(&lines[UNIT_LINE]), (text_cell_t){},
                              options, error))
            return false;
    }
    return true;
}

const fixed_format_t IPAC_FORMAT = {is_ipac, parse_ipac_header};
