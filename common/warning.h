/* Warnings about the user's data, as a list of {code, message}. Initialise a list with `{}`. It is
 * not thread safe. An allocation failure sets `failed`. */
#pragma once

#include "common/array.h"
#include "common/error.h"

#include <jansson.h>
#include <stdarg.h>

/* The warning after this many is replaced by one with the code "too_many_warnings", and later ones
 * are discarded. */
constexpr size_t MAX_WARNING_COUNT = 100;

typedef struct {
    char *code; /* snake_case; part of the API */
    char *message;
} warning_t;

typedef ARRAY(warning_t) warning_list_t;

/* Appends a warning, unless the list has one with the same code and message. */
PRINTF_LIKE(3) void warning_list_add(warning_list_t *list, const char *code, const char *format,
                                     ...);
__attribute__((format(printf, 3, 0))) void warning_list_vadd(warning_list_t *list, const char *code,
                                                             const char *format, va_list arguments);

/* Adds each warning of `source`, and propagates its `failed`. */
void warning_list_extend(warning_list_t *list, const warning_list_t *source);

/* Adds each {"code", "message"} object of `array`, which may be nullptr. */
void warning_list_extend_from_json(warning_list_t *list, const json_t *array);

/* Returns a new JSON array of {"code", "message"} objects, or nullptr if an allocation failed. */
json_t *warning_list_to_json(const warning_list_t *list);

void warning_list_release(warning_list_t *list);
