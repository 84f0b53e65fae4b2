#include "table/text/type_inference.h"

#include "table/read/schema.h"

/* One decimal mark applies to the whole file, and text columns are ignored. If the delimiter is a
 * comma and some numbers have a point, a quoted "1,5" is text and not a conflict. */
static bool infer_decimal_mark(text_layout_t *layout, const type_statistics_t *statistics,
                               error_info_t *error)
{
    unsigned flags = 0;
    const example_cell_t *comma_example = nullptr;
    for (size_t i = 0; i < layout->dialect.column_count; i++) {
        if ((statistics->cell_flags[i] | layout->declared_flags[i]) & CELL_TEXT)
            continue;
        flags |= statistics->cell_flags[i];
        if (!comma_example && statistics->examples[i].comma.line > 0)
            comma_example = &statistics->examples[i].comma;
    }
    bool is_comma_delimited = layout->dialect.delimiter == ',';
    bool has_point =
        (flags & CELL_NEEDS_POINT) || (is_comma_delimited && (flags & CELL_AMBIGUOUS_POINT));
    layout->dialect.decimal = (flags & CELL_NEEDS_COMMA) && !has_point ? ',' : '.';
    bool is_mixed = has_point && (flags & CELL_NEEDS_COMMA) && !is_comma_delimited;
    if (comma_example && (is_mixed || (!has_point && !(flags & CELL_NEEDS_COMMA))))
        return fail_invalid_field(error, "decimal",
                                  "\"%s\" on line %zu %s; set decimal=comma or decimal=point",
                                  comma_example->text, comma_example->line,
                                  is_mixed ? "has a decimal comma, but other numbers have a point"
                                           : "may have a decimal comma or a thousands separator");
    if (layout->dialect.decimal == ',')
        warning_list_add(&layout->schema->warnings, "decimal_comma",
                         "numbers were read with a decimal comma");
    return true;
}

/* Removes the unnamed, empty columns that trailing delimiters create. */
static void drop_trailing_columns(text_layout_t *layout, const type_statistics_t *statistics)
{
    table_t *schema = layout->schema;
    while (schema->column_count > 1 && !*schema->columns[schema->column_count - 1].name &&
           statistics->row_count > 0 &&
           statistics->cell_flags[schema->column_count - 1] == CELL_EMPTY)
        free(schema->columns[--schema->column_count].cells);
}

static const char *explain_text_type(unsigned flags, char decimal)
{
    if (flags & CELL_INT64_OVERFLOW)
        return "its integers do not fit in 64 bits";
    if (cell_infer_column_type(flags | CELL_DECLARED_NUMERIC, decimal) == COLUMN_TEXT)
        return "its numbers use the other decimal mark";
    if (!(flags & CELL_NUMBER))
        return "its numbers are quoted; set quoted=number to convert them";
    return flags & CELL_BARE_EXPONENT
               ? "a cell such as 0.5-100 may be a range"
               : "some integers have leading zeros, which a number would lose";
}

static void warn_about_type(const text_layout_t *layout, const type_statistics_t *statistics,
                            size_t index)
{
    table_t *schema = layout->schema;
    const column_t *column = &schema->columns[index];
    unsigned flags = statistics->cell_flags[index];
    const example_cell_t *text_example = &statistics->examples[index].text;
    unsigned separator_flag =
        layout->dialect.decimal == '.' ? CELL_AMBIGUOUS_COMMA : CELL_AMBIGUOUS_POINT;
    if (!(flags & (text_example->line > 0 ? CELL_NUMBER : CELL_NUMBER | CELL_QUOTED)) ||
        (layout->declared_flags[index] & CELL_TEXT))
        return;
    cell_warn_if_rounded(schema, column, flags);
    if (column->type != COLUMN_TEXT && (flags & (CELL_GROUPED | separator_flag)))
        warning_list_add(&schema->warnings, "thousands_separators",
                         "column \"%s\" was read with thousands separators", column->name);
    if (column->type == COLUMN_TEXT && text_example->line > 0)
        warning_list_add(&schema->warnings, "column_read_as_text",
                         "column \"%s\" was read as text because line %zu has \"%s\"", column->name,
                         text_example->line, text_example->text);
    else if (column->type == COLUMN_TEXT)
        warning_list_add(&schema->warnings, "column_read_as_text",
                         "column \"%s\" was read as text because %s", column->name,
                         explain_text_type(flags, layout->dialect.decimal));
}

/* Fails if a line has column names in two columns of numbers. */
static bool reject_second_header(const table_t *schema, const type_statistics_t *statistics,
                                 error_info_t *error)
{
    const example_cell_t *previous = nullptr;
    for (size_t i = 0; i < schema->column_count; i++) {
        const example_cell_t *example = &statistics->examples[i].text;
        if (!(statistics->cell_flags[i] & CELL_NUMBER) || example->line == 0 ||
            table_find_column(schema, example->text) < 0)
            continue;
        if (previous && example->line == previous->line &&
            strcmp(example->text, previous->text) != 0)
            return fail_invalid_input(error, "line %zu " TEXT_SECOND_HEADER_MESSAGE, example->line);
        previous = example;
    }
    return true;
}

bool text_infer_types(text_layout_t *layout, const type_statistics_t *statistics,
                      const table_t *known_columns, error_info_t *error)
{
    table_t *schema = layout->schema;
    drop_trailing_columns(layout, statistics);
    if (!schema_finalize(schema, layout->format, error) ||
        !reject_second_header(schema, statistics, error))
        return false;
    for (size_t i = 0; i < schema->column_count; i++)
        layout->declared_flags[i] |= schema_get_known_flags(known_columns, schema->columns[i].name);
    if (!layout->dialect.decimal && !infer_decimal_mark(layout, statistics, error))
        return false;
    for (size_t i = 0; i < schema->column_count; i++) {
        column_type_t type = cell_infer_column_type(
            statistics->cell_flags[i] | layout->declared_flags[i], layout->dialect.decimal);
        if (!column_set_type(&schema->columns[i], type, error))
            return false;
        warn_about_type(layout, statistics, i);
    }
    static const char *const SKIPPED_LINES[] = {"only delimiters", "a repeated header",
                                                "a row commented out with #"};
    for (size_t i = 0, count; i < SKIPPED_KIND_COUNT; i++)
        if ((count = statistics->skipped_counts[i]) > 0)
            warning_list_add(&schema->warnings, "lines_skipped", "%zu line%s skipped: %s", count,
                             count == 1 ? " was" : "s were", SKIPPED_LINES[i]);
    return !schema->strings.failed || fail_no_memory(error);
}

bool text_can_infer_from_prefix(const text_layout_t *layout, const type_statistics_t *statistics)
{
    for (size_t i = 0; i < layout->dialect.column_count; i++)
        if ((statistics->examples[i].comma.line > 0 && !(statistics->cell_flags[i] & CELL_TEXT)) ||
            (statistics->cell_flags[i] & (CELL_INT64_OVERFLOW | CELL_REAL | CELL_TEXT)) ==
                CELL_INT64_OVERFLOW)
            return false;
    return layout->dialect.decimal != ',';
}

bool text_is_inference_valid(const text_layout_t *layout,
                             const type_statistics_t *prefix_statistics,
                             const type_statistics_t *statistics)
{
    for (size_t i = 0; i < layout->dialect.column_count; i++) {
        unsigned flags = prefix_statistics->cell_flags[i] | layout->declared_flags[i];
        flags = i < layout->schema->column_count ? cell_get_compatible_flags(flags) : flags;
        if (!(flags & CELL_TEXT) && (statistics->cell_flags[i] & ~flags))
            return false;
    }
    for (size_t i = 0; i < SKIPPED_KIND_COUNT; i++)
        if (statistics->skipped_counts[i] > prefix_statistics->skipped_counts[i])
            return false;
    return true;
}
