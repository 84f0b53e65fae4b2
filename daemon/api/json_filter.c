/* Converts the JSON form of a row filter to a table_filter_t. */
#include "api/json_reader.h"

#include "api/conditions/parser.h"
#include "common/text/json.h"
#include "common/text/suggestion.h"

#include <string.h>

constexpr size_t MAX_CONDITIONS = 256;

static bool append_scalar(buffer_t *text, const json_t *value)
{
    if (json_is_string(value))
        buffer_append_text(text, json_string_value(value));
    else
        buffer_append_json(text, value);
    return json_is_string(value) || json_is_number(value) || json_is_boolean(value);
}

static bool append_list(buffer_t *text, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        buffer_append(text, ",", i > 0);
        if (!append_scalar(text, item) ||
            (json_is_string(item) && strchr(json_string_value(item), ',')))
            return false;
    }
    return true;
}

static bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

static bool add_condition(table_filter_t *filter, const char *column, const char *suffix,
                          const json_t *value, error_info_t *error)
{
    buffer_t key = {};
    buffer_t text = {};
    buffer_printf(&key, "%s%s", column, suffix);
    bool expects_list =
        ends_with(buffer_get_text(&key), "__in") || ends_with(buffer_get_text(&key), "__notin");
    bool ok = expects_list && json_is_array(value) ? append_list(&text, value)
                                                   : append_scalar(&text, value);
    if (!ok)
        error_set(error, ERROR_INVALID_INPUT, "\"%.100s\" must be compared with %s", column,
                  expects_list ? "a list of numbers, or of strings that have no commas"
                               : "a number or a string");
    else if (key.failed || text.failed)
        ok = fail_no_memory(error);
    else
        table_filter_add_condition(filter, key.data, buffer_get_text(&text));
    buffer_release(&key);
    buffer_release(&text);
    return ok;
}

static bool add_conditions(table_filter_t *filter, const char *column, const json_t *value,
                           error_info_t *error)
{
    static const struct {
        const char *name;
        const char *suffix;
    } BOUNDS[] = {
        {"min", "__ge"}, {"max", "__le"}, {"above", "__gt"}, {"below", "__lt"}, {"in", "__in"}};
    if (!json_is_object(value))
        return add_condition(filter, column, "", value, error);
    const char *key = nullptr;
    json_t *bound = nullptr;
    json_object_foreach ((json_t *)value, key, bound) {
        int index = LOOKUP_NAME(BOUNDS, key, "bound", error);
        if (index < 0 || !add_condition(filter, column, BOUNDS[index].suffix, bound, error))
            return false;
    }
    return true;
}

void json_read_filter(json_reader_t *reader, const char *name, table_filter_t *filter)
{
    json_t *conditions = conditions_read_field(reader, name, CONDITIONS_FILTER);
    if (json_object_size(conditions) > MAX_CONDITIONS) {
        json_reader_reject(reader, name, "may have at most %zu conditions, not %zu", MAX_CONDITIONS,
                           json_object_size(conditions));
        json_decref(conditions);
        return;
    }
    filter->field = arena_printf(&filter->strings, "%s%s%s", reader->path ? reader->path : "",
                                 reader->path ? "." : "", name);
    const char *key = nullptr;
    json_t *value = nullptr;
    error_info_t error;
    json_object_foreach (conditions, key, value) {
        if (!add_conditions(filter, key, value, &error))
            json_reader_reject(reader, name, "is invalid: %s", error.message);
    }
    json_decref(conditions);
}
