#include "api/catalogues/row_conditions.h"

#include "api/conditions/parser.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "table/condition.h"

#include <string.h>

static bool is_listed(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names != nullptr;
}

/* An unknown key may be a misspelt column or a misspelt parameter of the route. */
static bool fail_unknown_key(const char *key, const table_t *schema,
                             const char *const *route_parameters, error_info_t *error)
{
    suggestion_t suggestion = {.input = key};
    for (size_t i = 0; i < schema->column_count; i++)
        suggestion_add_candidate(&suggestion, schema->columns[i].name);
    for (; *route_parameters; route_parameters++)
        suggestion_add_candidate(&suggestion, *route_parameters);
    suggestion_set_error(&suggestion, "column or parameter", error);
    return false;
}

static bool tests_text_column(const table_t *schema, const char *key)
{
    const column_t *column = table_condition_find_column(schema, key);
    return column && column->type == COLUMN_TEXT;
}

/* Adds the conditions of `where=`. Those on text are taken from its literal value, in which "3E 12"
 * has not become a number. */
static bool add_where_parameter(table_filter_t *filter, http_parameter_t parameter,
                                const table_t *schema, error_info_t *error)
{
    size_t first_index = filter->conditions.count;
    table_filter_t literal = {};
    if (!conditions_add_to_filter(filter, parameter.value, error))
        return false;
    bool has_literal =
        conditions_add_to_filter(&literal, parameter.literal_value, &(error_info_t){}) &&
        !literal.strings.failed && !filter->strings.failed;
    for (size_t i = first_index; has_literal && i < filter->conditions.count; i++) {
        table_filter_term_t *term = &filter->conditions.items[i];
        bool is_text = tests_text_column(schema, term->key);
        for (size_t j = 0; is_text && j < literal.conditions.count; j++)
            if (strcmp(literal.conditions.items[j].key, term->key) == 0)
                term->value = arena_strdup(&filter->strings, literal.conditions.items[j].value);
    }
    table_filter_release(&literal);
    return true;
}

static bool add_parameter(table_filter_t *filter, http_parameter_t parameter, const table_t *schema,
                          const char *const *route_parameters, error_info_t *error)
{
    bool is_column = table_find_column(schema, parameter.key) >= 0;
    /* If a column is named "where", `where=VALUE` without an operator tests that column. */
    if (strcmp(parameter.key, "where") == 0 && (!is_column || strpbrk(parameter.value, "<=>")))
        return add_where_parameter(filter, parameter, schema, error);
    if (!is_column && !strstr(parameter.key, "__"))
        return fail_unknown_key(parameter.key, schema, route_parameters, error);
    bool is_text = tests_text_column(schema, parameter.key);
    table_filter_add_condition(filter, parameter.key,
                               is_text ? parameter.literal_value : parameter.value);
    return true;
}

static bool validate_conditions(const table_filter_t *filter, size_t first_index,
                                const table_t *schema, error_info_t *error)
{
    arena_t arena = {};
    bool ok = !filter->strings.failed || fail_no_memory(error);
    for (size_t i = first_index; ok && i < filter->conditions.count; i++) {
        table_filter_term_t term = filter->conditions.items[i];
        ok = table_condition_parse(&(table_condition_t){}, schema, term.key, term.value,
                                   filter->unit_context, &arena, error);
    }
    arena_release(&arena);
    return ok;
}

/* Parses a list such as "M200=Msun/h,x=kpc". A column's name may contain commas. */
static bool parse_units(table_filter_t *filter, const char *list, const table_t *schema,
                        error_info_t *error)
{
    for (char *remaining = arena_strdup(&filter->strings, list); remaining;) {
        const char *name = strsep(&remaining, "=");
        const char *unit = strsep(&remaining, ",");
        if (!unit || !*unit)
            return fail_invalid_input(
                error, "\"units\" must be a list of COLUMN=UNIT; got \"%.100s\"", list);
        int index = table_require_column(schema, name, error);
        if (index < 0)
            return false;
        const column_t *column = &schema->columns[index];
        if (!*column->unit)
            return fail_invalid_input(error, "column \"%s\" has no unit to convert to \"%.100s\"",
                                      name, unit);
        if (!unit_find_conversion(column->unit, unit,
                                  unit_complete_context(filter->unit_context, schema),
                                  &(unit_conversion_t){}, error)) {
            error_add_context(error, "column \"%s\"", name);
            return false;
        }
        table_filter_request_unit(filter, name, unit);
    }
    return true;
}

/* A column takes precedence over a parameter of its name, except that `h` and `a` are parameters
 * beside `units`. */
static bool is_unit_parameter(const request_context_t *context, const table_t *schema,
                              const char *key)
{
    static const char *const NAMES[] = {"units", "h", "a", nullptr};
    return is_listed(NAMES, key) &&
           (table_find_column(schema, key) < 0 || (http_get_parameter(context->request, "units") &&
                                                   table_find_column(schema, "units") < 0));
}

static bool parse_cosmology_parameter(const request_context_t *context, const table_t *schema,
                                      const char *key, double min, double max, double *value,
                                      error_info_t *error)
{
    const char *text = http_get_parameter(context->request, key);
    return !text || !is_unit_parameter(context, schema, key) ||
           (number_parse_real(text, strlen(text), value) && *value >= min && *value <= max) ||
           fail_invalid_field(error, key, "\"%s\" must be a number from %g to %g; got \"%.100s\"",
                              key, min, max, text);
}

bool api_parse_row_conditions(const request_context_t *context, const table_t *schema,
                              const char *const *route_parameters, table_filter_t *filter,
                              error_info_t *error)
{
    unit_context_t *unit_context = &filter->unit_context;
    if (!parse_cosmology_parameter(context, schema, "h", 0.1, 2, &unit_context->h, error) ||
        !parse_cosmology_parameter(context, schema, "a", 1e-4, 100, &unit_context->a, error))
        return false;
    for (size_t i = 0; i < context->request->parameter_count; i++) {
        http_parameter_t parameter = context->request->parameters[i];
        if (is_listed(route_parameters, parameter.key))
            continue;
        size_t first_index = filter->conditions.count;
        bool ok = is_unit_parameter(context, schema, parameter.key)
                      ? strcmp(parameter.key, "units") != 0 ||
                            parse_units(filter, parameter.value, schema, error)
                      : add_parameter(filter, parameter, schema, route_parameters, error) &&
                            validate_conditions(filter, first_index, schema, error);
        if (!ok) {
            if (!*error->field)
                error_set_field(error, parameter.key);
            return false;
        }
    }
    return true;
}
