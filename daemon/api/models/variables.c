#include "api/models/variables.h"

#include "api/conditions/parser.h"
#include "common/macros.h"
#include "common/text/json.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"

#include <string.h>

static constexpr size_t MAX_SET_SIZE = 10000;
static constexpr size_t MAX_RANGES = 16;

unit_context_t api_read_unit_context(json_reader_t *reader)
{
    return (unit_context_t){.h = json_read_real(reader, "h", NAN, 0.1, 2),
                            .a = json_read_real(reader, "a", NAN, 1e-4, 100)};
}

static bool parse_quantity(const spn_variable_t *variable, const char *text, unit_context_t context,
                           double *value, error_info_t *error)
{
    const char *unit = "";
    unit_conversion_t conversion;
    if (!(number_parse_real(text, strlen(text), value) ||
          unit_parse_quantity(text, value, &unit)) ||
        isnan(*value))
        return fail_invalid_input(
            error, "expected a number, with or without a known unit, not \"%.100s\"", text);
    if (!unit_find_conversion(unit, variable->unit, context, &conversion, error))
        return false;
    *value = unit_convert_value(&conversion, *value);
    return !isnan(*value) ||
           fail_invalid_input(error, "\"%.100s\" has no value in the model's unit \"%s\"", text,
                              variable->unit);
}

/* Records `error`, which concerns `variable` in the field `name`. */
static void reject_value(json_reader_t *reader, const char *name, const spn_variable_t *variable,
                         const error_info_t *error)
{
    if (strcmp(error->field, "h") == 0 || strcmp(error->field, "a") == 0)
        json_reader_reject(reader, error->field, "is required for \"%s\": %s", variable->name,
                           error->message);
    else
        json_reader_reject(reader, name, "is invalid for \"%s\": %s", variable->name,
                           error->message);
}

/* Parses a quantity or, for a text variable, a label, whose index becomes `*value`. */
static bool parse_variable_value(const spn_variable_t *variable, const json_t *json,
                                 unit_context_t context, double *value, error_info_t *error)
{
    char digits[NUMBER_TEXT_SIZE];
    const char *text = json_string_value(json);
    *value = json_is_boolean(json) ? json_is_true(json) : json_number_value(json);
    if (!text && !json_is_number(json) && !json_is_boolean(json))
        return fail_invalid_input(error, "expected a value, {\"min\", \"max\"} or {\"in\": [...]}");
    if (!variable->labels)
        return !text || parse_quantity(variable, text, context, value, error);
    number_format_real(*value, digits);
    if (!text)
        text = !json_is_boolean(json) ? digits : json_is_true(json) ? "true" : "false";
    *value = lookup_name(variable->labels, variable->level_count, sizeof *variable->labels, text,
                         "category", error);
    if (*value < 0)
        error_add_context(error, "the value has probability zero");
    return *value >= 0;
}

double api_read_quantity(json_reader_t *reader, const char *name, const spn_variable_t *variable,
                         const json_t *json)
{
    error_info_t error;
    double value = NAN;
    if (parse_variable_value(variable, json, api_read_unit_context(reader), &value, &error))
        return value;
    reject_value(reader, name, variable, &error);
    return NAN;
}

void api_add_unit(json_t **object, const spn_variable_t *variable)
{
    if (*variable->unit)
        json_set_member(object, "unit", json_create_string(variable->unit));
}

void api_add_units(json_t **object, const spn_model_t *model, variable_list_t variables)
{
    json_t *units = json_object();
    for (size_t i = 0; i < variables.count; i++) {
        const spn_variable_t *variable = &model->variables[variables.indices[i]];
        if (*variable->unit)
            json_set_member(&units, variable->name, json_create_string(variable->unit));
    }
    if (units && json_object_size(units) == 0)
        json_decref(units);
    else
        json_set_member(object, "units", units);
}

json_t *api_encode_variable_value(const spn_variable_t *variable, double value)
{
    if (variable->labels && !isnan(value))
        return json_create_string(variable->labels[(size_t)value]);
    bool is_integer =
        variable->type == COLUMN_INTEGER && value == floor(value) && fabs(value) < 0x1p62;
    return is_integer ? json_create_exact_integer((int64_t)value) : json_create_number(value);
}

json_t *api_describe_levels(const spn_variable_t *variable)
{
    json_t *levels = json_array();
    for (size_t level = 0; level < variable->level_count; level++)
        json_append_element(&levels, api_encode_variable_value(variable, variable->levels[level]));
    return levels;
}

/* `values` is an array or a single value. */
static bool read_value_set(const spn_variable_t *variable, const json_t *values,
                           unit_context_t context, spn_condition_t *condition, arena_t *arena,
                           error_info_t *error)
{
    size_t count = json_is_array(values) ? json_array_size(values) : 1;
    if (count > MAX_SET_SIZE)
        return fail_invalid_input(error, "\"in\" has %zu values; the limit is %zu", count,
                                  MAX_SET_SIZE);
    double *numbers = ARENA_NEW_ARRAY(arena, double, count);
    if (!numbers)
        return fail_no_memory(error);
    *condition =
        (spn_condition_t){.kind = SPN_CONDITION_SET, .value_count = count, .values = numbers};
    for (size_t i = 0; i < count; i++)
        if (!parse_variable_value(variable,
                                  json_is_array(values) ? json_array_get(values, i) : values,
                                  context, &numbers[i], error))
            return false;
    return true;
}

/* Reads the members of a range, of which any may be absent, as inclusive bounds. */
static bool read_bounds(json_reader_t *reader, const spn_variable_t *variable,
                        unit_context_t context, double *low, double *high, error_info_t *error)
{
    static const char *const NAMES[] = {"min", "max", "above", "below"};
    double bounds[] = {-INFINITY, INFINITY, NAN, NAN};
    for (size_t i = 0; i < ARRAY_SIZE(NAMES); i++) {
        const json_t *json = json_read_value(reader, NAMES[i]);
        if (json && variable->labels)
            return fail_invalid_input(
                error, "a text column takes a category or {\"in\": [...]}, not a range");
        if (json && !parse_variable_value(variable, json, context, &bounds[i], error))
            return false;
    }
    *low = fmax(bounds[0], spn_get_adjacent_value(variable, bounds[2], 1)); /* ignores a NaN */
    *high = fmin(bounds[1], spn_get_adjacent_value(variable, bounds[3], -1));
    return true;
}

static bool read_condition(const spn_variable_t *variable, const json_t *json,
                           unit_context_t context, spn_condition_t *condition, arena_t *arena,
                           error_info_t *error)
{
    if (json_is_array(json))
        return fail_invalid_input(error,
                                  "expected {\"in\": [...]} or {\"min\", \"max\"}, not an array");
    if (!json_is_object(json))
        return json_is_null(json) ||
               read_value_set(variable, json, context, condition, arena, error);
    json_reader_t reader = json_reader_init(json, nullptr);
    double low = 0;
    double high = 0;
    if (!read_bounds(&reader, variable, context, &low, &high, error))
        return false;
    const json_t *set = json_read_array(&reader, "in");
    bool has_bound = isfinite(low) || isfinite(high);
    if (!json_reader_finish(&reader, error))
        return false;
    if (has_bound == (set != nullptr))
        return fail_invalid_input(error, "expected either bounds (\"min\", \"max\") or \"in\"");
    if (set)
        return read_value_set(variable, set, context, condition, arena, error);
    if (low > high)
        return fail_invalid_input(error, "\"min\" (%g) is above \"max\" (%g)", low, high);
    *condition = (spn_condition_t){.kind = SPN_CONDITION_RANGE, .low = low, .high = high};
    return true;
}

spn_condition_t *api_read_evidence(json_reader_t *reader, const char *name,
                                   const spn_model_t *model, arena_t *arena)
{
    json_t *object = conditions_read_field(reader, name, CONDITIONS_EVIDENCE);
    spn_condition_t *evidence = ARENA_NEW_ARRAY(arena, spn_condition_t, model->variable_count);
    const char *key = nullptr;
    json_t *value = nullptr;
    size_t range_count = 0;
    unit_context_t context = api_read_unit_context(reader);
    json_object_foreach (evidence ? object : nullptr, key, value) {
        error_info_t error;
        int variable = spn_model_require_variable(model, key, &error);
        if (variable < 0)
            json_reader_reject(reader, name, "is invalid: %s", error.message);
        else if (!read_condition(&model->variables[variable], value, context, &evidence[variable],
                                 arena, &error))
            reject_value(reader, name, &model->variables[variable], &error);
        else
            range_count += evidence[variable].kind == SPN_CONDITION_RANGE;
    }
    json_decref(object);
    if (range_count > MAX_RANGES)
        json_reader_reject(reader, name, "has %zu ranges; the limit is %zu", range_count,
                           MAX_RANGES);
    return evidence;
}

variable_list_t api_read_variable_list(json_reader_t *reader, const char *name,
                                       const spn_model_t *model, arena_t *arena)
{
    size_t count = 0;
    const char **names = json_read_strings(reader, name, SPN_MAX_VARIABLES, arena, &count);
    variable_list_t variables = {0, ARENA_NEW_ARRAY(arena, size_t, model->variable_count)};
    if (names && count == 0)
        json_reader_reject(reader, name, "must list at least one column");
    for (size_t i = 0; names && variables.indices && i < count; i++) {
        error_info_t error;
        int variable = spn_model_require_variable(model, names[i], &error);
        size_t position = 0;
        while (position < variables.count && (int)variables.indices[position] != variable)
            position++;
        if (variable < 0)
            json_reader_reject(reader, name, "is invalid: %s", error.message);
        else if (position < variables.count)
            json_reader_reject(reader, name, "lists \"%s\" twice", names[i]);
        else
            variables.indices[variables.count++] = variable;
    }
    return variables;
}

json_t *api_describe_atom_masses(const spn_marginal_t *marginal)
{
    const spn_variable_t *variable = marginal->variable;
    json_t *levels = json_object();
    for (size_t level = 0; level < variable->level_count; level++) {
        char digits[NUMBER_TEXT_SIZE];
        number_format_real(variable->levels[level], digits);
        json_set_member(&levels, variable->labels ? variable->labels[level] : digits,
                        json_create_number(fmin(marginal->level_masses[level], 1)));
    }
    return levels;
}

json_t *api_describe_variable_names(const spn_model_t *model, variable_list_t variables)
{
    json_t *names = json_array();
    for (size_t i = 0; i < variables.count; i++)
        json_append_element(&names,
                            json_create_string(model->variables[variables.indices[i]].name));
    return names;
}
