/* The rows of a query, buffered in a temporary file. SQLite types each value separately, so the
 * type of a column that starts with NULLs or integers is unknown until the last row. */
#pragma once

#include "derive/sql/query_state.h"
#include "table/batch_reader.h"

#include <sqlite3.h>

typedef struct sql_result sql_result_t;

/* Takes ownership of `schema`. A column whose values are all NULL keeps its type from `schema`.
 * `state` is not used after sql_result_finish. */
[[nodiscard]] sql_result_t *sql_result_create(table_t *schema, const sql_query_state_t *state,
                                              error_info_t *error);

/* Appends the current row of `statement`. */
[[nodiscard]] bool sql_result_append_row(sql_result_t *result, sqlite3_stmt *statement,
                                         error_info_t *error);

/* Flushes the rows and resolves the column types. Call it before reading the result. */
[[nodiscard]] bool sql_result_finish(sql_result_t *result, error_info_t *error);

/* Returns `result` as a reader, or nullptr for nullptr. Closing the reader destroys `result`. */
batch_reader_t *sql_result_get_reader(sql_result_t *result);
