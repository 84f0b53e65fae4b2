/* Error reporting. A function that can fail returns false or nullptr and fills the error_info_t
 * that is its last parameter. Programs branch on `code` and `field`; `message` is only displayed.
 */
#pragma once

#include <stdint.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef enum : uint8_t {
    ERROR_NONE,
    ERROR_INVALID_INPUT, /* the message names the field, column or line */
    ERROR_UNAUTHENTICATED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_TOO_LARGE, /* the input exceeds a documented limit */
    ERROR_QUOTA_EXCEEDED,
    ERROR_BUSY,
    ERROR_NO_MEMORY,
    ERROR_NO_SPACE,
    ERROR_CANCELLED,
    ERROR_REMOTE,              /* a request to another server failed */
    ERROR_PRECONDITION_FAILED, /* a resource does not have the expected version */
    ERROR_CORRUPT,             /* stored data does not match its checksum */
    ERROR_INTERNAL,
} error_code_t;

typedef struct {
    error_code_t code;
    /* The request field or query parameter that is invalid, or that would resolve the error, as a
     * dotted path such as "tracers.redshift_unit". Empty if there is none. */
    char field[95];
    char message[640];
} error_info_t;

/* Returns the name of `code` in the API, such as "not_found". */
const char *error_code_name(error_code_t code);
/* Inverts error_code_name. Returns ERROR_INTERNAL if `name` is nullptr or unknown. */
error_code_t error_parse_code(const char *name);

/* Sets the code and the message, and clears the field. An argument may be `error->message`. */
PRINTF_LIKE(3) void error_set(error_info_t *error, error_code_t code, const char *format, ...);

/* Sets the message to the formatted text followed by strerror(errno). ENOSPC, EDQUOT and EFBIG map
 * to ERROR_NO_SPACE, ENOMEM to ERROR_NO_MEMORY, and other values to ERROR_INTERNAL. */
PRINTF_LIKE(2) void error_set_errno(error_info_t *error, const char *format, ...);

void error_set_no_memory(error_info_t *error);

/* Sets the field of an error that is already set. A nullptr `field` clears it. */
void error_set_field(error_info_t *error, const char *field);

/* Prepends "`parent`." to the field, or sets the field to `parent` if it is empty. */
void error_prefix_field(error_info_t *error, const char *parent);

/* Prepends the formatted text and ": " to the message. Keeps the code and the field. */
PRINTF_LIKE(2) void error_add_context(error_info_t *error, const char *format, ...);

/* Appends the formatted text to the message. Keeps the code and the field. */
PRINTF_LIKE(2) void error_append_message(error_info_t *error, const char *format, ...);

/* These set `error` and evaluate to false, for use in a return statement. */
#define fail_with_code(error, ...) (error_set(error, __VA_ARGS__), false)
#define fail_invalid_input(error, ...) fail_with_code(error, ERROR_INVALID_INPUT, __VA_ARGS__)
#define fail_invalid_field(error, field, ...)                                                      \
    (error_set(error, ERROR_INVALID_INPUT, __VA_ARGS__), error_set_field(error, field), false)
#define fail_with_errno(error, ...) (error_set_errno(error, __VA_ARGS__), false)
#define fail_no_memory(error) (error_set_no_memory(error), false)
