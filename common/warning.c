#include "common/warning.h"

#include "common/text/json.h"

#include <stdio.h>
#include <string.h>

static bool contains_warning(const warning_list_t *list, const char *code, const char *message)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].message, message) == 0 && strcmp(list->items[i].code, code) == 0)
            return true;
    return false;
}

static void append_warning(warning_list_t *list, const char *code, const char *message)
{
    if (list->count > MAX_WARNING_COUNT || contains_warning(list, code, message))
        return;
    if (list->count == MAX_WARNING_COUNT) {
        code = "too_many_warnings";
        message = "further warnings were omitted";
    }
    warning_t warning = {strdup(code), strdup(message)};
    if (!warning.code || !warning.message || !ARRAY_PUSH(list, warning)) {
        free(warning.code);
        free(warning.message);
        list->failed = true;
    }
}

void warning_list_vadd(warning_list_t *list, const char *code, const char *format,
                       va_list arguments)
{
    char message[sizeof(error_info_t){}.message];
    vsnprintf(message, sizeof message, format, arguments);
    append_warning(list, code, message);
}

void warning_list_add(warning_list_t *list, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    warning_list_vadd(list, code, format, arguments);
    va_end(arguments);
}

void warning_list_extend(warning_list_t *list, const warning_list_t *source)
{
    for (size_t i = 0; i < source->count; i++)
        append_warning(list, source->items[i].code, source->items[i].message);
    list->failed |= source->failed;
}

void warning_list_extend_from_json(warning_list_t *list, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *warning = json_array_get(array, i);
        const char *code = json_string_value(json_object_get(warning, "code"));
        const char *message = json_string_value(json_object_get(warning, "message"));
        if (code && message)
            append_warning(list, code, message);
    }
}

json_t *warning_list_to_json(const warning_list_t *list)
{
    json_t *array = list->failed ? nullptr : json_array();
    for (size_t i = 0; i < list->count; i++)
        json_append_element(&array,
                            json_pack("{so so}", "code", json_create_string(list->items[i].code),
                                      "message", json_create_string(list->items[i].message)));
    return array;
}

void warning_list_release(warning_list_t *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].code);
        free(list->items[i].message);
    }
    ARRAY_RELEASE(list);
}
