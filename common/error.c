#include "common/error.h"

#include "common/macros.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* These names are part of the API, and are stored in job records. */
static const char *const CODE_NAMES[] = {
    [ERROR_NONE] = "none",
    [ERROR_INVALID_INPUT] = "invalid_input",
    [ERROR_UNAUTHENTICATED] = "unauthenticated",
    [ERROR_FORBIDDEN] = "forbidden",
    [ERROR_NOT_FOUND] = "not_found",
    [ERROR_CONFLICT] = "conflict",
    [ERROR_TOO_LARGE] = "too_large",
    [ERROR_QUOTA_EXCEEDED] = "quota_exceeded",
    [ERROR_BUSY] = "busy",
    [ERROR_NO_MEMORY] = "no_memory",
    [ERROR_NO_SPACE] = "no_space",
    [ERROR_CANCELLED] = "cancelled",
    [ERROR_REMOTE] = "remote",
    [ERROR_PRECONDITION_FAILED] = "precondition_failed",
    [ERROR_CORRUPT] = "corrupt",
    [ERROR_INTERNAL] = "internal",
};

/* Declares `text` and formats the variadic arguments into it. The copy lets an argument point into
 * the error that is being modified. */
#define FORMAT_ARGUMENTS(text, format)                                                             \
    char text[sizeof(error_info_t){}.message];                                                     \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, sizeof(text), format, arguments);                                              \
    va_end(arguments)

const char *error_code_name(error_code_t code)
{
    return CODE_NAMES[code < ARRAY_SIZE(CODE_NAMES) ? code : ERROR_INTERNAL];
}

error_code_t error_parse_code(const char *name)
{
    for (size_t code = ERROR_NONE + 1; name && code < ARRAY_SIZE(CODE_NAMES); code++)
        if (strcmp(name, CODE_NAMES[code]) == 0)
            return (error_code_t)code;
    return ERROR_INTERNAL;
}

/* Appends `text` to the string in `destination`, truncated to `capacity` bytes with the NUL. */
static void append_truncated(char *destination, size_t capacity, const char *text)
{
    size_t length = strlen(destination);
    size_t text_length = strnlen(text, capacity - 1 - length);
    memcpy(destination + length, text, text_length);
    destination[length + text_length] = '\0';
}

void error_set(error_info_t *error, error_code_t code, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, format);
    error->code = code;
    error->field[0] = '\0';
    memcpy(error->message, message, strlen(message) + 1);
}

static error_code_t classify_errno(int number)
{
    if (number == ENOSPC || number == EDQUOT || number == EFBIG)
        return ERROR_NO_SPACE;
    return number == ENOMEM ? ERROR_NO_MEMORY : ERROR_INTERNAL;
}

void error_set_errno(error_info_t *error, const char *format, ...)
{
    int number = errno;
    char description[128];
    FORMAT_ARGUMENTS(operation, format);
    error_set(error, classify_errno(number), "%s: %s", operation,
              strerror_r(number, description, sizeof description));
}

void error_set_no_memory(error_info_t *error)
{
    error_set(error, ERROR_NO_MEMORY, "out of memory");
}

void error_set_field(error_info_t *error, const char *field)
{
    size_t length = field ? strnlen(field, sizeof error->field - 1) : 0;
    memmove(error->field, field ? field : "", length);
    error->field[length] = '\0';
}

void error_prefix_field(error_info_t *error, const char *parent)
{
    char path[2 * sizeof error->field + 1];
    snprintf(path, sizeof path, "%.*s%s%s", (int)sizeof error->field, parent,
             error->field[0] ? "." : "", error->field);
    error_set_field(error, path);
}

void error_add_context(error_info_t *error, const char *format, ...)
{
    FORMAT_ARGUMENTS(message, format);
    append_truncated(message, sizeof message, ": ");
    append_truncated(message, sizeof message, error->message);
    memcpy(error->message, message, strlen(message) + 1);
}

void error_append_message(error_info_t *error, const char *format, ...)
{
    FORMAT_ARGUMENTS(suffix, format);
    append_truncated(error->message, sizeof error->message, suffix);
}
