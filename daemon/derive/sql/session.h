/* The private database of one query, and its prepared statement. */
#pragma once

#include "derive/sql/scan/input.h"
#include "derive/sql/spill_vfs.h"
#include "derive/sql/table_probe.h"

constexpr size_t SQL_MAX_INPUTS = 32;

typedef struct {
    sql_query_state_t state;
    sql_spill_vfs_t spill_vfs;
    sqlite3 *database;
    sqlite3_stmt *statement;           /* as written, which names the result's columns */
    sqlite3_stmt *rewritten_statement; /* the one that runs (dialect/arithmetic.h) */
    buffer_t marked_query;             /* the text of `statement`, with case markers */
    sql_table_probe_t probe;
    sql_input_t inputs[SQL_MAX_INPUTS];
    size_t input_count;
    arena_t strings;
} sql_session_t;

/* Compiles `query`. Call sql_session_close even if this fails. Until then `session` must not be
 * moved, and SQLite's allocations on this thread are charged to its budget. */
[[nodiscard]] bool sql_session_open(sql_session_t *session, const sql_query_t *query,
                                    const execution_context_t *execution, bool use_external_sort,
                                    error_info_t *error);
void sql_session_close(sql_session_t *session);

/* Sets `error` to the cause of the last failed SQLite call. */
void sql_session_get_error(sql_session_t *session, error_info_t *error);

/* Returns the input column that result column `result_index` of `statement` selects directly, and
 * sets `*input` to its table. Returns nullptr for a computed column. */
const column_t *sql_session_find_origin(sql_session_t *session, sqlite3_stmt *statement,
                                        int result_index, const sql_input_t **input);
