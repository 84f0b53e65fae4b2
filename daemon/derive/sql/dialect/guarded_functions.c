#include "derive/sql/dialect/guarded_functions.h"

#include "common/macros.h"

#include <stdlib.h>
#include <string.h>

/* The product of the lengths of a text and of what is searched for in it. */
constexpr int64_t MAX_SEARCH_COST = 1 << 26;

typedef struct {
    const char *name;
    int argument_count; /* -1 for any */
    bool (*is_bounded)(int argument_count, sqlite3_value **arguments);
} guard_descriptor_t;

typedef struct {
    const guard_descriptor_t *descriptor;
    sql_query_state_t *state;
    sqlite3 *database;       /* opened by the first call */
    sqlite3_stmt *statement; /* calls the original */
} guarded_function_t;

static bool is_search_bounded(int, sqlite3_value **arguments)
{
    return (int64_t)sqlite3_value_bytes(arguments[0]) * sqlite3_value_bytes(arguments[1]) <=
           MAX_SEARCH_COST;
}

/* Checks each width and precision, whether it is in the format or is an argument. */
static bool is_format_bounded(int argument_count, sqlite3_value **arguments)
{
    const char *format =
        argument_count > 0 ? (const char *)sqlite3_value_text(arguments[0]) : nullptr;
    for (int index = 1; format && (format = strchr(format, '%'));) {
        size_t length = strspn(++format, "-+ #!,.*l0123456789");
        for (const char *end = format + length; format < end; format++) {
            double size = *format == '*' && index < argument_count
                              ? (double)sqlite3_value_int64(arguments[index++])
                              : (double)strtoll(format, nullptr, 10);
            if (fabs(size) > SQL_MAX_TEXT_BYTES)
                return false;
        }
        index += *format != '%' && *format != 'n';
        format += *format != '\0';
    }
    return true;
}

static bool prepare_original(guarded_function_t *function, int argument_count)
{
    if (function->statement && sqlite3_bind_parameter_count(function->statement) == argument_count)
        return true;
    sqlite3_finalize(function->statement);
    function->statement = nullptr;
    if (!function->database &&
        sqlite3_open_v2(":memory:", &function->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                        nullptr) != SQLITE_OK)
        return false;
    sqlite3_limit(function->database, SQLITE_LIMIT_LENGTH, SQL_MAX_TEXT_BYTES);
    buffer_t text = {};
    buffer_printf(&text, "SELECT %s(", function->descriptor->name);
    for (int i = 0; i < argument_count; i++)
        buffer_append_text(&text, i > 0 ? ",?" : "?");
    buffer_append_text(&text, ")");
    bool ok = !text.failed && sqlite3_prepare_v2(function->database, text.data, -1,
                                                 &function->statement, nullptr) == SQLITE_OK;
    buffer_release(&text);
    return ok;
}

static void call_original(sqlite3_context *context, int argument_count, sqlite3_value **arguments)
{
    guarded_function_t *function = sqlite3_user_data(context);
    int status = prepare_original(function, argument_count) ? SQLITE_OK : SQLITE_NOMEM;
    for (int i = 0; status == SQLITE_OK && i < argument_count; i++)
        status = sqlite3_bind_value(function->statement, i + 1, arguments[i]);
    if (status == SQLITE_OK)
        status = sqlite3_step(function->statement);
    if (status == SQLITE_ROW)
        sqlite3_result_value(context, sqlite3_column_value(function->statement, 0));
    else
        sqlite3_result_error_code(context, status);
    sqlite3_reset(function->statement);
}

static void call_guarded(sqlite3_context *context, int argument_count, sqlite3_value **arguments)
{
    const guarded_function_t *function = sqlite3_user_data(context);
    bool ok = sql_check_interruption(function->state) &&
              (function->descriptor->is_bounded(argument_count, arguments) ||
               fail_with_code(
                   &function->state->error, ERROR_TOO_LARGE,
                   "the arguments of %s() exceed a limit: %d for a width or a precision, "
                   "and %lld for the product of the lengths of two texts",
                   function->descriptor->name, SQL_MAX_TEXT_BYTES, (long long)MAX_SEARCH_COST));
    if (ok)
        call_original(context, argument_count, arguments);
    else
        sqlite3_result_error_code(context, SQLITE_INTERRUPT);
}

static void destroy_function(void *context)
{
    guarded_function_t *function = context;
    sqlite3_finalize(function->statement);
    sqlite3_close(function->database);
    free(function);
}

int sql_register_guarded_functions(sqlite3 *database, sql_query_state_t *state)
{
    static const guard_descriptor_t DESCRIPTORS[] = {
        {"printf", -1, is_format_bounded}, {"format", -1, is_format_bounded},
        {"instr", 2, is_search_bounded},   {"replace", 3, is_search_bounded},
        {"trim", 2, is_search_bounded},    {"ltrim", 2, is_search_bounded},
        {"rtrim", 2, is_search_bounded},
    };
    int status = SQLITE_OK;
    for (size_t i = 0; status == SQLITE_OK && i < ARRAY_SIZE(DESCRIPTORS); i++) {
        guarded_function_t *function = malloc(sizeof *function);
        if (!function)
            return SQLITE_NOMEM;
        *function = (guarded_function_t){.descriptor = &DESCRIPTORS[i], .state = state};
        status =
            sqlite3_create_function_v2(database, DESCRIPTORS[i].name, DESCRIPTORS[i].argument_count,
                                       SQLITE_UTF8 | SQLITE_DETERMINISTIC, function, call_guarded,
                                       nullptr, nullptr, destroy_function);
    }
    return status;
}
