#include "common/text/json.h"

#include "common/text/number.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

json_t *json_create_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

void json_append_element(json_t **array, json_t *value)
{
    if (json_array_append_new(*array, value) != 0) {
        json_decref(*array);
        *array = nullptr;
    }
}

void json_set_member(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = nullptr;
    }
}

json_t *json_create_number_array(const double *values, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_append_element(&array, json_create_number(values[i]));
    return array;
}

json_t *json_create_exact_integer(int64_t value)
{
    const int64_t max_exact_integer = INT64_C(1) << 53;
    if (value >= -max_exact_integer && value <= max_exact_integer)
        return json_integer(value);
    char digits[NUMBER_TEXT_SIZE];
    return json_stringn(digits, number_format_integer(value, digits));
}

json_t *json_create_string(const char *text)
{
    json_t *value = text ? json_string(text) : json_null();
    char *ascii = value || !text ? nullptr : strdup(text);
    if (!ascii)
        return value;
    for (char *byte = ascii; *byte; byte++)
        if ((unsigned char)*byte > 127)
            *byte = '?';
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *json_create_date(double seconds)
{
    time_t integer_seconds = (time_t)seconds;
    struct tm parts;
    char date[32];
    if (integer_seconds == 0 || !gmtime_r(&integer_seconds, &parts))
        return json_null();
    strftime(date, sizeof date, "%FT%T", &parts);
    return json_sprintf("%s.%03dZ", date, (int)(1000 * (seconds - (double)integer_seconds)));
}

void buffer_append_json_string(buffer_t *buffer, const char *text, size_t length)
{
    buffer_append(buffer, "\"", 1);
    size_t unescaped_start = 0;
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)text[i];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_append(buffer, text + unescaped_start, i - unescaped_start);
        buffer_printf(buffer, byte < ' ' ? "\\u%04x" : "\\%c", byte);
        unescaped_start = i + 1;
    }
    buffer_append(buffer, text + unescaped_start, length - unescaped_start);
    buffer_append(buffer, "\"", 1);
}

static void append_number(buffer_t *buffer, const json_t *value)
{
    char text[NUMBER_TEXT_SIZE];
    if (json_is_integer(value)) {
        buffer_append(buffer, text, number_format_integer(json_integer_value(value), text));
        return;
    }
    buffer_append(buffer, text, number_format_real(json_real_value(value), text));
    if (!strpbrk(text, ".e"))
        buffer_append_text(buffer, ".0"); /* so that it reads back as a real */
}

static void append_array(buffer_t *buffer, const json_t *array)
{
    buffer_append(buffer, "[", 1);
    for (size_t i = 0; i < json_array_size(array); i++) {
        buffer_append(buffer, ",", i > 0);
        buffer_append_json(buffer, json_array_get(array, i));
    }
    buffer_append(buffer, "]", 1);
}

static void append_object(buffer_t *buffer, const json_t *object)
{
    const char *key = nullptr;
    json_t *member = nullptr;
    bool is_first = true;
    buffer_append(buffer, "{", 1);
    json_object_foreach ((json_t *)object, key, member) {
        buffer_append(buffer, ",", !is_first);
        buffer_append_json_string(buffer, key, strlen(key));
        buffer_append(buffer, ":", 1);
        buffer_append_json(buffer, member);
        is_first = false;
    }
    buffer_append(buffer, "}", 1);
}

void buffer_append_json(buffer_t *buffer, const json_t *value)
{
    if (!value)
        buffer->failed = true;
    else if (json_is_object(value))
        append_object(buffer, value);
    else if (json_is_array(value))
        append_array(buffer, value);
    else if (json_is_string(value))
        buffer_append_json_string(buffer, json_string_value(value), json_string_length(value));
    else if (json_is_number(value))
        append_number(buffer, value);
    else if (json_is_boolean(value))
        buffer_append_text(buffer, json_is_true(value) ? "true" : "false");
    else
        buffer_append_text(buffer, "null");
}
