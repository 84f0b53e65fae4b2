#include "store/database/statement.h"

#include <errno.h>
#include <string.h>

/* Returns whether the last error on a file of `connection` is other than a limit on its size.
 * `operation` is the file control that gets the file. */
static bool has_file_failed(sqlite3 *connection, int operation)
{
    sqlite3_file *file = nullptr;
    int error_number = 0;
    sqlite3_file_control(connection, "main", operation, (void *)&file);
    if (file && file->pMethods)
        file->pMethods->xFileControl(file, SQLITE_FCNTL_LAST_ERRNO, &error_number);
    return error_number != 0 && error_number != EDQUOT && error_number != EFBIG &&
           error_number != ENOSPC;
}

bool sql_is_disk_failure(sqlite3 *connection)
{
    int code = sqlite3_extended_errcode(connection);
    /* SQLite reports a disk quota or a limit on file size as a failed write. */
    if (code == SQLITE_IOERR_WRITE || code == SQLITE_IOERR_TRUNCATE)
        return has_file_failed(connection, SQLITE_FCNTL_FILE_POINTER) ||
               has_file_failed(connection, SQLITE_FCNTL_JOURNAL_POINTER);
    return sqlite3_errcode(connection) == SQLITE_IOERR;
}

bool sql_set_error(sqlite3 *connection, error_info_t *error)
{
    int code = sqlite3_errcode(connection);
    if (code == SQLITE_FULL || (code == SQLITE_IOERR && !sql_is_disk_failure(connection)))
        return fail_with_code(error, ERROR_NO_SPACE,
                              "cannot write the database: the disk is full, or a quota or file "
                              "size limit was reached");
    if (code == SQLITE_NOMEM)
        return fail_no_memory(error);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return fail_with_code(error, ERROR_CORRUPT, "the database is corrupt: %s",
                              sqlite3_errmsg(connection));
    return fail_with_code(error, ERROR_INTERNAL, "database: %s (SQLite code %d)",
                          sqlite3_errmsg(connection), sqlite3_extended_errcode(connection));
}

bool sql_run_script(sqlite3 *connection, const char *script, error_info_t *error)
{
    return sqlite3_exec(connection, script, nullptr, nullptr, nullptr) == SQLITE_OK ||
           sql_set_error(connection, error);
}

static int report_corruption(void *error, int, char **values, char **)
{
    error_set(error, ERROR_CORRUPT, "the database is corrupt: %s", values[0] ? values[0] : "");
    return SQLITE_ABORT;
}

bool sql_run_checks(sqlite3 *connection, const char *script, error_info_t *error)
{
    int code = sqlite3_exec(connection, script, report_corruption, error, nullptr);
    return code == SQLITE_OK || (code != SQLITE_ABORT && sql_set_error(connection, error));
}

const char *sql_get_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

static int bind_value(sqlite3_stmt *statement, int parameter_index, const sql_value_t *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, parameter_index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, parameter_index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, parameter_index, value->bytes, -1, SQLITE_STATIC);
    default:
        return sqlite3_bind_blob64(statement, parameter_index, value->bytes, value->size,
                                   SQLITE_STATIC);
    }
}

static int prepare_statement(sqlite3 *connection, const char *text, sqlite3_stmt **statement)
{
    for (*statement = nullptr; (*statement = sqlite3_next_stmt(connection, *statement));) {
        const char *cached_text =
            sqlite3_sql(*statement); /* nullptr for the statement of an open blob */
        if (cached_text && strcmp(cached_text, text) == 0 && !sqlite3_stmt_busy(*statement))
            return SQLITE_OK;
    }
    return sqlite3_prepare_v2(connection, text, -1, statement, nullptr);
}

/* Statements with parameters are the frequent ones, and stay prepared on the connection. Others are
 * finalized, because some pragmas take effect when they are prepared. */
static void release_statement(sqlite3_stmt *statement)
{
    if (sqlite3_bind_parameter_count(statement) == 0) {
        sqlite3_finalize(statement);
        return;
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
}

void sql_disconnect(sqlite3 *connection)
{
    for (sqlite3_stmt *statement;
         connection && (statement = sqlite3_next_stmt(connection, nullptr));)
        sqlite3_finalize(statement);
    sqlite3_close(connection);
}

bool sql_for_each_row(sqlite3 *connection, const sql_statement_t *sql, sql_row_fn on_row,
                      void *context, error_info_t *error)
{
    sqlite3_stmt *statement = nullptr;
    int code = prepare_statement(connection, sql->text, &statement);
    for (int i = 0; code == SQLITE_OK && sql->values[i].type; i++)
        code = bind_value(statement, i + 1, &sql->values[i]);
    bool ok = code == SQLITE_OK || sql_set_error(connection, error);
    while (ok && (code = sqlite3_step(statement)) == SQLITE_ROW)
        ok = !on_row || on_row(context, statement, error);
    ok = ok && (code == SQLITE_DONE || sql_set_error(connection, error));
    release_statement(statement);
    return ok;
}

bool sql_execute(sqlite3 *connection, const sql_statement_t *sql, error_info_t *error)
{
    return sql_for_each_row(connection, sql, nullptr, nullptr, error);
}

static bool read_integer_row(void *context, sqlite3_stmt *row, error_info_t *)
{
    *(int64_t *)context = sqlite3_column_int64(row, 0);
    return true;
}

bool sql_query_integer(sqlite3 *connection, const sql_statement_t *sql, int64_t *value,
                       error_info_t *error)
{
    return sql_for_each_row(connection, sql, read_integer_row, value, error);
}
