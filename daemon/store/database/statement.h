/* Runs SQL statements with typed parameters on one connection. Private to the store. */
#pragma once

#include "common/error.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int type; /* an SQLite datatype code; 0 terminates the list */
    int64_t integer;
    double real;
    const void *bytes;
    size_t size;
} sql_value_t;

typedef struct {
    const char *text;
    sql_value_t values[20];
} sql_statement_t;

#define SQL(statement, ...) (&(sql_statement_t){.text = (statement), .values = {__VA_ARGS__}})
#define SQL_INTEGER(value) {.type = SQLITE_INTEGER, .integer = (int64_t)(value)}
#define SQL_REAL(value) {.type = SQLITE_FLOAT, .real = (value)}
#define SQL_TEXT(value) {.type = SQLITE_TEXT, .bytes = (value)} /* nullptr binds NULL */
#define SQL_BLOB(value, length) {.type = SQLITE_BLOB, .bytes = (value), .size = (length)}

typedef bool (*sql_row_fn)(void *context, sqlite3_stmt *row, error_info_t *error);

/* Finalizes the connection's cached statements and closes it. Accepts nullptr. */
void sql_disconnect(sqlite3 *connection);

/* Runs statements that have no parameters, and ignores their rows. */
[[nodiscard]] bool sql_run_script(sqlite3 *connection, const char *script, error_info_t *error);
/* Like sql_run_script, but fails with ERROR_CORRUPT at the first row, which describes the
 * corruption. */
[[nodiscard]] bool sql_run_checks(sqlite3 *connection, const char *script, error_info_t *error);

[[nodiscard]] bool sql_execute(sqlite3 *connection, const sql_statement_t *sql,
                               error_info_t *error);
[[nodiscard]] bool sql_for_each_row(sqlite3 *connection, const sql_statement_t *sql,
                                    sql_row_fn on_row, void *context, error_info_t *error);
/* Sets `*value` to the first column of the last row; leaves it unchanged if there is no row. */
[[nodiscard]] bool sql_query_integer(sqlite3 *connection, const sql_statement_t *sql,
                                     int64_t *value, error_info_t *error);
/* Returns a text column, or "" for NULL. */
const char *sql_get_text(sqlite3_stmt *row, int column);
/* Sets `error` from the connection's last error, and returns false. */
[[nodiscard]] bool sql_set_error(sqlite3 *connection, error_info_t *error);
/* Returns whether the connection's last error is an I/O error other than a lack of space. */
bool sql_is_disk_failure(sqlite3 *connection);
