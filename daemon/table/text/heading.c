#include "table/text/heading.h"

#include "table/read/schema.h"
#include "table/units/column_name.h"

#include <stdio.h>

bool heading_is_bracketed(text_cell_t cell)
{
    return cell.length > 0 && strchr("[(", *cell.text) &&
           !cell_matches(cell, "\\[@([A-Z]?([a-z])|[am]|alpha|α)/@([HMCNO]|Fe|Mg)]*", 0);
}

static text_cell_t strip_brackets(text_cell_t cell)
{
    bool is_enclosed = heading_is_bracketed(cell) &&
                       memchr(cell.text, *cell.text == '[' ? ']' : ')', cell.length) ==
                           cell.text + cell.length - 1;
    return is_enclosed ? cell_slice(cell, 1, cell.length - 1) : cell;
}

unit_class_t heading_classify_unit(text_cell_t cell)
{
    char unit[100];
    if (cell.length == 0 || cell_matches(cell, "@(+(-)|#)", 0))
        return UNIT_PLACEHOLDER;
    if (heading_is_bracketed(cell) || cell_matches(cell, "@(msun*|mpc*|pc|yr|jy)", FNM_CASEFOLD))
        return DEFINITE_UNIT;
    snprintf(unit, sizeof unit, "%.*s", (int)cell.length, cell.text);
    if (*cell.text == '[' || cell_classify(cell) != CELL_TEXT || !unit_is_valid(unit))
        return NOT_A_UNIT;
    return cell_matches(cell, "@(?|??|mag|bin|count|pixel)", FNM_CASEFOLD) ? POSSIBLE_UNIT
                                                                           : DEFINITE_UNIT;
}

bool heading_has_identifiers(const text_cell_t *words, size_t count)
{
    static const char COMMON_NAMES[] = "@(ra|dec|id|name|mass|radius|redshift|mag|flux|weight|cz|"
                                       "sfr|v?|?vir|?max|?star|?halo|?gas)";
    size_t identifier_count = 0;
    for (const text_cell_t *word = words; word < words + count; word++)
        identifier_count += cell_contains(*word, "[") ||
                            (!cell_contains(*word, " ") &&
                             (cell_matches(*word, "@([b-zB-Z]|*[0-9_/]*|*[a-z][A-Z]*)", 0) ||
                              cell_matches(*word, COMMON_NAMES, FNM_CASEFOLD)));
    return 2 * identifier_count > count;
}

/* A name such as cz[km/s] states a unit. Brackets also hold indices and arguments, as in A[x] and
 * P(k). */
static text_cell_t find_unit_in_name(text_cell_t name)
{
    const char *bracket = memchr(name.text, '[', name.length);
    const char *start = bracket ? bracket : memchr(name.text, '(', name.length);
    if (!start || start == name.text)
        return (text_cell_t){};
    text_cell_t unit = strip_brackets(cell_slice(name, (size_t)(start - name.text), name.length));
    bool is_unit = unit.text != start &&
                   heading_classify_unit(unit) >= (bracket ? POSSIBLE_UNIT : DEFINITE_UNIT);
    return is_unit ? unit : (text_cell_t){};
}

static column_t create_column(text_heading_t heading, bool is_vizier, arena_t *strings)
{
    bool is_logarithm = is_vizier && cell_starts_with(heading.unit, "["); /* as in [Msun] */
    if (heading.name.length > 0 && heading.unit.length == 0)
        heading.unit = find_unit_in_name(heading.name);
    bool has_unit = heading_classify_unit(heading.unit) != UNIT_PLACEHOLDER;
    const char *name = cell_duplicate(heading.name, strings);
    const char *unit = has_unit ? cell_duplicate(strip_brackets(heading.unit), strings) : "";
    unit = unit_qualify_by_name(is_logarithm ? "log" : name, unit, &(unit_text_t){});
    if (heading.element_index > 0)
        name = arena_printf(strings, "%s_%zu", name, heading.element_index);
    return (column_t){name, arena_strdup(strings, unit),
                      cell_duplicate(heading.description, strings), .type = COLUMN_REAL};
}

bool heading_add_columns(text_head_t *head, const text_heading_list_t *headings,
                         error_info_t *error)
{
    table_t *schema = head->layout->schema;
    bool is_vizier = cell_contains(head->preamble, "VizieR");
    for (size_t i = 0; i < headings->count; i++) {
        column_t column = create_column(headings->items[i], is_vizier, &schema->strings);
        if (!schema_add_column(schema, &column, head->options, error))
            return false;
    }
    head->layout->declared_flags = ARENA_NEW_ARRAY(&schema->strings, unsigned, headings->count + 1);
    return (!headings->failed && !schema->strings.failed) || fail_no_memory(error);
}
