#include "api/json_reader.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

json_reader_t json_reader_init(const json_t *object, const char *path)
{
    json_reader_t reader = {.object = json_is_object(object) ? object : nullptr, .path = path};
    if (object && !json_is_null(object) && !reader.object) {
        error_set(&reader.error, ERROR_INVALID_INPUT, "\"%s\" must be an object",
                  path ? path : "the body");
        error_set_field(&reader.error, path);
    }
    return reader;
}

static void set_error_field(const json_reader_t *reader, const char *name, error_info_t *error)
{
    error_set_field(error, name);
    if (reader->path)
        error_prefix_field(error, reader->path);
}

static bool is_known_name(const json_reader_t *reader, const char *name)
{
    for (size_t i = 0; i < reader->known_count; i++)
        if (strcmp(reader->known_names[i], name) == 0)
            return true;
    return false;
}

bool json_reader_finish(json_reader_t *reader, error_info_t *error)
{
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)reader->object, key, value) {
        if (reader->is_query || is_known_name(reader, key))
            continue;
        lookup_name(reader->known_names, reader->known_count, sizeof *reader->known_names, key,
                    "field", error);
        if (reader->path)
            error_add_context(error, "in \"%s\"", reader->path);
        set_error_field(reader, key, error);
        return false;
    }
    if (reader->error.code != ERROR_NONE)
        *error = reader->error;
    return reader->error.code == ERROR_NONE;
}

void json_reader_reject(json_reader_t *reader, const char *name, const char *format, ...)
{
    if (reader->error.code != ERROR_NONE)
        return;
    char reason[sizeof reader->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    error_set(&reader->error, ERROR_INVALID_INPUT, "\"%s%s%s\" %s",
              reader->path ? reader->path : "", reader->path ? "." : "", name, reason);
    set_error_field(reader, name, &reader->error);
}

const json_t *json_read_value(json_reader_t *reader, const char *name)
{
    if (!is_known_name(reader, name)) {
        assert(reader->known_count < ARRAY_SIZE(reader->known_names));
        reader->known_names[reader->known_count++] = name;
    }
    const json_t *value = json_object_get(reader->object, name);
    return json_is_null(value) ? nullptr : value;
}

void json_reader_require(json_reader_t *reader, const char *name)
{
    if (!json_read_value(reader, name))
        json_reader_reject(reader, name, "is required");
}

static const json_t *read_typed_value(json_reader_t *reader, const char *name, json_type type,
                                      const char *type_name)
{
    const json_t *value = json_read_value(reader, name);
    if (!value || json_typeof(value) == type)
        return value;
    json_reader_reject(reader, name, "must be %s", type_name);
    return nullptr;
}

const json_t *json_read_object(json_reader_t *reader, const char *name)
{
    return read_typed_value(reader, name, JSON_OBJECT, "an object");
}

const json_t *json_read_array(json_reader_t *reader, const char *name)
{
    return read_typed_value(reader, name, JSON_ARRAY, "a list");
}

const char *json_read_string(json_reader_t *reader, const char *name, const char *default_value)
{
    const json_t *value = read_typed_value(reader, name, JSON_STRING, "a string");
    return value ? json_string_value(value) : default_value;
}

const char *json_read_required_string(json_reader_t *reader, const char *name)
{
    json_reader_require(reader, name);
    return json_read_string(reader, name, "");
}

/* Rejects the field `name` with the message "must be `expected`, not `value`". */
static void reject_value(json_reader_t *reader, const char *name, const char *expected,
                         const json_t *value)
{
    if (json_is_string(value))
        json_reader_reject(reader, name, "must be %s, not \"%.100s\"", expected,
                           json_string_value(value));
    else if (json_is_integer(value))
        json_reader_reject(reader, name, "must be %s, not %lld", expected,
                           (long long)json_integer_value(value));
    else if (json_is_real(value))
        json_reader_reject(reader, name, "must be %s, not %.15g", expected, json_real_value(value));
    else
        json_reader_reject(reader, name, "must be %s, not %s", expected,
                           json_is_object(value)    ? "an object"
                           : json_is_array(value)   ? "an array"
                           : json_is_boolean(value) ? "a boolean"
                                                    : "null");
}

bool json_read_bool(json_reader_t *reader, const char *name, bool default_value)
{
    const json_t *value = json_read_value(reader, name);
    if (!value || json_is_boolean(value))
        return value ? json_is_true(value) : default_value;
    const char *text = reader->is_query ? json_string_value(value) : "neither";
    if (!*text || strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0)
        return true;
    if (strcmp(text, "0") != 0 && strcasecmp(text, "false") != 0)
        reject_value(reader, name, "true or false", value);
    return false;
}

/* Returns NaN if `value` is not a number or, with `accepts_string`, the text of a finite one. */
static double parse_real(const json_t *value, bool accepts_string)
{
    double number = NAN;
    if (json_is_number(value))
        return json_number_value(value);
    if (accepts_string && json_is_string(value) &&
        number_parse_real(json_string_value(value), json_string_length(value), &number))
        return isfinite(number) ? number : NAN;
    return NAN;
}

double json_read_real(json_reader_t *reader, const char *name, double default_value, double min,
                      double max)
{
    const json_t *value = json_read_value(reader, name);
    double number = parse_real(value, reader->is_query);
    if (!value || (number >= min && number <= max))
        return value ? number : default_value;
    if (isnan(number))
        reject_value(reader, name, "a number", value);
    else
        json_reader_reject(reader, name, "must be at %s %g, not %g",
                           number < min ? "least" : "most", number < min ? min : max, number);
    return default_value;
}

static bool parse_integer(const json_t *value, int64_t *integer)
{
    *integer = json_integer_value(value);
    if (json_is_integer(value) ||
        (json_is_string(value) &&
         number_parse_integer(json_string_value(value), json_string_length(value), integer)))
        return true;
    double number = parse_real(value, true);
    bool is_integral = fabs(number) <= 0x1p53 && number == floor(number);
    *integer = is_integral ? (int64_t)number : 0;
    return is_integral;
}

int64_t json_read_integer(json_reader_t *reader, const char *name, int64_t default_value,
                          int64_t min, int64_t max)
{
    const json_t *value = json_read_value(reader, name);
    int64_t integer = 0;
    if (!value)
        return default_value;
    if (parse_integer(value, &integer) && integer >= min && integer <= max)
        return integer;
    char expected[80];
    snprintf(expected, sizeof expected, "an integer from %lld to %lld", (long long)min,
             (long long)max);
    reject_value(reader, name, expected, value);
    return default_value;
}

uint64_t json_read_seed(json_reader_t *reader, uint64_t default_value)
{
    return (uint64_t)json_read_integer(reader, "seed", (int64_t)default_value, 0, INT64_MAX);
}

int json_read_choice(json_reader_t *reader, const char *name, int default_value, const void *rows,
                     size_t count, size_t row_size)
{
    const char *text = json_read_string(reader, name, nullptr);
    error_info_t error;
    int index = text ? lookup_name(rows, count, row_size, text, "value", &error) : default_value;
    if (!text || index >= 0)
        return index;
    buffer_t choices = {};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&choices, "%s%s", i ? ", " : "",
                      *(const char *const *)((const char *)rows + i * row_size));
    json_reader_reject(reader, name, "has an %s (valid values: %s)", error.message,
                       buffer_get_text(&choices));
    buffer_release(&choices);
    return default_value;
}

/* Returns a new reference to the field as an array, or nullptr if it is absent or has more than
 * `max_count` items. */
static json_t *read_list_items(json_reader_t *reader, const char *name, size_t max_count)
{
    json_t *value = (json_t *)json_read_value(reader, name);
    if (!value)
        return nullptr;
    json_t *items = json_is_array(value) ? json_incref(value) : json_array();
    if (reader->is_query) {
        for (const char *text = json_string_value(value);; text++) {
            size_t length = strcspn(text, ",");
            json_array_append_new(items, json_stringn(text, length));
            if (!*(text += length))
                break;
        }
    } else if (items != value) {
        json_array_append(items, value);
    }
    if (json_array_size(items) <= max_count)
        return items;
    json_reader_reject(reader, name, "may have at most %zu items, not %zu", max_count,
                       json_array_size(items));
    json_decref(items);
    return nullptr;
}

/* Releases `items` and returns `values`. If the reader has an error, returns nullptr and a count of
 * 0. */
static void *finish_list(json_reader_t *reader, json_t *items, void *values, const arena_t *arena,
                         size_t *count)
{
    if (arena->failed)
        error_set_no_memory(&reader->error);
    bool ok = reader->error.code == ERROR_NONE;
    *count = ok ? json_array_size(items) : 0;
    json_decref(items);
    return ok ? values : nullptr;
}

const char **json_read_strings(json_reader_t *reader, const char *name, size_t max_count,
                               arena_t *arena, size_t *count)
{
    json_t *items = read_list_items(reader, name, max_count);
    const char **strings =
        items ? ARENA_NEW_ARRAY(arena, const char *, json_array_size(items)) : nullptr;
    for (size_t i = 0; strings && i < json_array_size(items); i++) {
        const char *text = json_string_value(json_array_get(items, i));
        if (text)
            strings[i] = arena_strdup(arena, text);
        else
            json_reader_reject(reader, name,
                               "must be a list of strings; element %zu is not a string", i);
    }
    return finish_list(reader, items, strings, arena, count);
}

double *json_read_reals(json_reader_t *reader, const char *name, size_t max_count, arena_t *arena,
                        size_t *count)
{
    json_t *items = read_list_items(reader, name, max_count);
    double *reals = items ? ARENA_NEW_ARRAY(arena, double, json_array_size(items)) : nullptr;
    for (size_t i = 0; reals && i < json_array_size(items); i++)
        if (isnan(reals[i] = parse_real(json_array_get(items, i), reader->is_query)))
            json_reader_reject(reader, name,
                               "must be a list of numbers; element %zu is not a finite number", i);
    return finish_list(reader, items, reals, arena, count);
}
