#include "api/conditions/parser.h"

#include "common/macros.h"
#include "common/text/json.h"
#include "common/text/number.h"
#include "table/units/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *symbol;
    const char *mirrored_symbol; /* the equivalent operator with the operands swapped */
    const char *filter_suffix;
    const char *filter_list_suffix; /* replaces `filter_suffix` if the value is a list */
    const char *evidence_bound;
} comparison_operator_t;

/* The first match is used, so each symbol precedes its prefixes. */
static const comparison_operator_t OPERATORS[] = {
    {">=", "<=", "__ge", nullptr, "min"},        {"<=", ">=", "__le", nullptr, "max"},
    {"!=", nullptr, "__ne", "__notin", nullptr}, {"==", nullptr, "__eq", "__in", nullptr},
    {"=", nullptr, "__eq", "__in", nullptr},     {">", "<", "__gt", nullptr, "above"},
    {"<", ">", "__lt", nullptr, "below"},
};

typedef struct {
    char *column;
    const comparison_operator_t *relation;
    char *value;
} parsed_comparison_t;

/* Returns the operator at the start of `text`, or nullptr. */
static const comparison_operator_t *match_operator(const char *text)
{
    for (size_t i = 0; i < ARRAY_SIZE(OPERATORS); i++)
        if (strncmp(text, OPERATORS[i].symbol, strlen(OPERATORS[i].symbol)) == 0)
            return &OPERATORS[i];
    return nullptr;
}

/* Returns the position after the leading spaces of `text` and any quoted string that follows. */
static char *skip_quoted_string(char *text)
{
    text += strspn(text, " ");
    char *closing_quote = *text == '"' ? strchr(text + 1, '"') : nullptr;
    return closing_quote ? closing_quote + 1 : text;
}

static bool is_quoted(const char *text)
{
    size_t length = strlen(text);
    return length >= 2 && text[0] == '"' && text[length - 1] == '"';
}

/* Removes the enclosing quotes of `text`, if it has them, in place. */
static char *strip_quotes(char *text)
{
    if (!is_quoted(text))
        return text;
    text[strlen(text) - 1] = '\0';
    return text + 1;
}

static char *trim_spaces(char *text)
{
    text += strspn(text, " ");
    for (size_t end = strlen(text); end > 0 && text[end - 1] == ' '; end--)
        text[end - 1] = '\0';
    return text;
}

/* Returns the unit of `text`, "" if it is a bare number, or nullptr if it is not a quantity. */
static const char *find_quantity_unit(const char *text)
{
    double value = 0;
    const char *unit = nullptr;
    return unit_parse_quantity(text, &value, &unit) ? unit : nullptr;
}

/* Splits `text` in place at its first unquoted operator. If there is none, `relation` is nullptr.
 */
static parsed_comparison_t split_comparison(char *text)
{
    char *position = skip_quoted_string(text);
    for (; *position; position++) {
        const comparison_operator_t *relation = match_operator(position);
        if (relation) {
            *position = '\0';
            return (parsed_comparison_t){trim_spaces(text), relation,
                                         trim_spaces(position + strlen(relation->symbol))};
        }
    }
    return (parsed_comparison_t){text, nullptr, position};
}

/* Splits `value` in place if it is LOW..HIGH with at least one bound. Returns HIGH, or nullptr. */
static char *split_range(char *value)
{
    char *separator = strstr(value, "..");
    if (!separator || strlen(value) == 2)
        return nullptr;
    char *high = separator + 2;
    *separator = '\0';
    if ((!*value || find_quantity_unit(value)) && (!*high || find_quantity_unit(high)))
        return high;
    *separator = '.';
    return nullptr;
}

/* Takes ownership of `value`. Fails if `key` is present, so no condition is silently replaced. */
static bool insert_unique(json_t *object, const char *key, json_t *value, error_info_t *error)
{
    if (json_object_get(object, key)) {
        json_decref(value);
        return fail_invalid_input(error, "duplicates or contradicts an earlier condition");
    }
    return json_object_set_new(object, key, value) == 0 ||
           fail_invalid_input(error, "the text is not valid UTF-8");
}

static bool add_evidence_bound(json_t *evidence, const char *column, const char *bound_name,
                               const char *text, error_info_t *error)
{
    double number = 0;
    const char *unit = nullptr;
    if (!unit_parse_quantity(text, &number, &unit) || !isfinite(number))
        return fail_invalid_input(
            error, "the bound \"%.100s\" is not a finite number, with or without a unit", text);
    json_t *bound = *unit ? json_string(text) : json_real(number);
    json_t *range = json_object_get(evidence, column);
    if (json_is_object(range) && !json_object_get(range, "in"))
        return insert_unique(range, bound_name, bound, error);
    return insert_unique(evidence, column, json_pack("{so}", bound_name, bound), error);
}

/* Converts `text` to a number or a boolean if it is one and is not quoted, or else to a string. */
static json_t *parse_evidence_value(char *text)
{
    int64_t integer = 0;
    double real = 0;
    if (number_parse_integer(text, strlen(text), &integer))
        return json_create_exact_integer(integer);
    if (number_parse_real(text, strlen(text), &real) && isfinite(real))
        return json_real(real);
    if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0)
        return json_boolean(*text == 't');
    return json_string(strip_quotes(text));
}

/* Returns the trimmed first item of the comma-separated `*list`, which is split in place. Advances
 * `*list` to the next item, or to nullptr after the last. */
static char *split_list_item(char **list)
{
    char *item = *list;
    char *comma = strchr(skip_quoted_string(item), ',');
    if (comma)
        *comma = '\0';
    *list = comma ? comma + 1 : nullptr;
    return trim_spaces(item);
}

static bool add_evidence_values(json_t *evidence, const char *column, char *list,
                                error_info_t *error)
{
    json_t *values = json_array();
    while (list)
        json_append_element(&values, parse_evidence_value(split_list_item(&list)));
    json_t *value = json_array_size(values) == 1 ? json_incref(json_array_get(values, 0))
                                                 : json_pack("{sO}", "in", values);
    json_decref(values);
    return insert_unique(evidence, column, value, error);
}

static bool add_evidence(json_t *evidence, parsed_comparison_t comparison, error_info_t *error)
{
    const comparison_operator_t *relation = comparison.relation;
    if (relation->evidence_bound)
        return add_evidence_bound(evidence, comparison.column, relation->evidence_bound,
                                  comparison.value, error);
    if (*relation->symbol == '!')
        return fail_invalid_input(
            error, "evidence does not support !=; list the allowed values, as in type=1,2");
    return add_evidence_values(evidence, comparison.column, comparison.value, error);
}

/* Appends the items of `list` to `text` without their quotes and surrounding spaces. */
static bool append_filter_list(buffer_t *text, char *list, error_info_t *error)
{
    while (list) {
        const char *item = strip_quotes(split_list_item(&list));
        if (strchr(item, ','))
            return fail_invalid_input(error, "the list item \"%.100s\" must not contain a comma",
                                      item);
        buffer_printf(text, "%s%s", item, list ? "," : "");
    }
    return true;
}

static bool add_filter_condition(json_t *filter, parsed_comparison_t comparison,
                                 error_info_t *error)
{
    const comparison_operator_t *relation = comparison.relation;
    bool has_suffix = *relation->symbol == '=' && strstr(comparison.column, "__");
    bool is_list =
        relation->filter_list_suffix && strchr(skip_quoted_string(comparison.value), ',') &&
        (!has_suffix || strstr(comparison.column, "__in") || strstr(comparison.column, "__notin"));
    buffer_t key = {};
    buffer_append_text(&key, comparison.column);
    if (!has_suffix)
        buffer_append_text(&key, is_list ? relation->filter_list_suffix : relation->filter_suffix);
    buffer_t value = {};
    if (!is_list)
        buffer_append_text(&value, strip_quotes(comparison.value));
    bool ok =
        (!is_list || append_filter_list(&value, comparison.value, error)) &&
        (!(key.failed || value.failed) || fail_no_memory(error)) &&
        insert_unique(filter, buffer_get_text(&key), json_string(buffer_get_text(&value)), error);
    buffer_release(&value);
    buffer_release(&key);
    return ok;
}

static bool add_comparison(json_t *object, parsed_comparison_t comparison,
                           conditions_format_t format, error_info_t *error)
{
    return format == CONDITIONS_EVIDENCE ? add_evidence(object, comparison, error)
                                         : add_filter_condition(object, comparison, error);
}

/* Adds the bounds of a range, except one whose value is "". A unit that only one of them states
 * applies to both, as in 1e11..1e12 Msun. */
static bool add_range(json_t *object, parsed_comparison_t bounds[2], conditions_format_t format,
                      error_info_t *error)
{
    const char *units[] = {find_quantity_unit(bounds[0].value),
                           find_quantity_unit(bounds[1].value)};
    bool ok = true;
    for (size_t i = 0; ok && i < 2; i++) {
        if (!*bounds[i].value)
            continue;
        buffer_t value = {};
        buffer_append_text(&value, bounds[i].value);
        /* The unit of "10^12 Msun" includes its number, which is not shared. */
        const char *shared_unit = units[1 - i] == bounds[1 - i].value
                                      ? units[1 - i] + strcspn(units[1 - i], " ")
                                      : units[1 - i];
        if (units[i] && !*units[i] && shared_unit && *shared_unit)
            buffer_printf(&value, " %s", shared_unit);
        parsed_comparison_t bound = {bounds[i].column, bounds[i].relation, value.data};
        ok = value.failed ? fail_no_memory(error) : add_comparison(object, bound, format, error);
        buffer_release(&value);
    }
    return ok;
}

/* Adds the one or two comparisons of the condition `text`, which is modified. */
static bool add_condition(json_t *object, char *text, conditions_format_t format,
                          error_info_t *error)
{
    parsed_comparison_t first = split_comparison(text);
    if (!first.relation || !*first.column || !*first.value)
        return fail_invalid_input(error, "expected a column, an operator and a value, as in "
                                         "M200=1e12, M200>=1e12, M200=1e11..1e12 or type=1,2");
    /* In "2m>5", 2m is a column and not a quantity. */
    const char *unit = find_quantity_unit(first.column);
    if (first.relation->mirrored_symbol && unit && (!*unit || !find_quantity_unit(first.value))) {
        parsed_comparison_t second = split_comparison(first.value);
        second.column = strip_quotes(second.column);
        if (second.relation && !*second.value)
            return fail_invalid_input(error, "expected a value after %s", second.relation->symbol);
        parsed_comparison_t mirrored = {
            second.column, match_operator(first.relation->mirrored_symbol), first.column};
        return add_range(object, (parsed_comparison_t[]){mirrored, second}, format, error);
    }
    first.column = strip_quotes(first.column);
    char *high = *first.relation->symbol == '=' ? split_range(first.value) : nullptr;
    if (!high)
        return add_comparison(object, first, format, error);
    return add_range(object,
                     (parsed_comparison_t[]){{first.column, match_operator(">="), first.value},
                                             {first.column, match_operator("<="), high}},
                     format, error);
}

/* Returns the first unquoted comma or the end of `text`. Sets `*has_operator` if an unquoted
 * operator precedes that position. */
static char *find_segment_end(char *text, bool *has_operator)
{
    text = skip_quoted_string(text);
    while (*text && *text != ',') {
        const comparison_operator_t *relation = match_operator(text);
        *has_operator |= relation != nullptr;
        text = relation ? skip_quoted_string(text + strlen(relation->symbol)) : text + 1;
    }
    return text;
}

/* Returns the comma that ends the first condition of `text`, or the end of `text`. A trailing comma
 * also ends the condition. */
static char *find_condition_end(char *text)
{
    bool has_operator = false;
    char *end = find_segment_end(text, &has_operator);
    while (*end) {
        bool next_has_operator = false;
        char *next_end = find_segment_end(end + 1, &next_has_operator);
        if ((has_operator && next_has_operator) || !end[1 + strspn(end + 1, " ")])
            break;
        has_operator |= next_has_operator;
        end = next_end;
    }
    return end;
}

static bool add_text(json_t *object, const char *text, conditions_format_t format,
                     error_info_t *error)
{
    char *copy = strdup(text);
    if (!copy)
        return fail_no_memory(error);
    bool ok = true;
    for (char *start = copy; ok && *(start += strspn(start, " "));) {
        char *end = find_condition_end(start);
        char *next = *end ? end + 1 : end;
        *end = '\0';
        ok = add_condition(object, start, format, error);
        if (!ok)
            error_add_context(error, "condition \"%.*s\"", (int)MIN(end - start, 100),
                              text + (start - copy));
        start = next;
    }
    free(copy);
    return ok;
}

/* Merges a copy of `overrides` into `object`, recursively. */
static bool merge_object(json_t *object, const json_t *overrides, error_info_t *error)
{
    json_t *copy = json_deep_copy(overrides);
    bool ok = json_object_update_recursive(object, copy) == 0 || fail_no_memory(error);
    json_decref(copy);
    return ok;
}

/* Adds one item of an array. `pending` accumulates the current run of texts. */
static bool add_item(json_t *object, json_t *pending, const json_t *item,
                     conditions_format_t format, error_info_t *error)
{
    if (json_is_string(item))
        return add_text(pending, json_string_value(item), format, error);
    if (!json_is_object(item))
        return fail_invalid_input(
            error, "expected an object, a string such as \"M200>1e12\", or an array of those");
    bool ok = merge_object(object, pending, error) && merge_object(object, item, error);
    json_object_clear(pending);
    return ok;
}

json_t *conditions_parse(const json_t *value, conditions_format_t format, error_info_t *error)
{
    if (json_is_object(value))
        return json_incref((json_t *)value);
    json_t *object = json_object();
    json_t *pending = json_object();
    bool ok = (object && pending) || fail_no_memory(error);
    size_t item_count = json_is_array(value) ? json_array_size(value) : 1;
    for (size_t i = 0; ok && i < item_count; i++)
        ok = add_item(object, pending, json_is_array(value) ? json_array_get(value, i) : value,
                      format, error);
    ok = ok && merge_object(object, pending, error);
    json_decref(pending);
    if (ok)
        return object;
    json_decref(object);
    return nullptr;
}

json_t *conditions_read_field(json_reader_t *reader, const char *name, conditions_format_t format)
{
    const json_t *value = json_read_value(reader, name);
    if (!value)
        return nullptr;
    error_info_t error;
    json_t *object = conditions_parse(value, format, &error);
    if (!object)
        json_reader_reject(reader, name, "is invalid: %s", error.message);
    return object;
}

bool conditions_add_to_filter(table_filter_t *filter, const char *text, error_info_t *error)
{
    json_t *object = json_object();
    bool ok = object ? add_text(object, text, CONDITIONS_FILTER, error) : fail_no_memory(error);
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach (ok ? object : nullptr, key, value)
        table_filter_add_condition(filter, key, json_string_value(value));
    json_decref(object);
    return ok;
}
