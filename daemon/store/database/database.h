/* The SQLite database: one writer connection and a pool of reader connections. After an I/O error
 * other than a lack of space, it rejects every write until it is reopened. Private to the store. */
#pragma once

#include "store/database/statement.h"

#include <sqlite3.h>
#include <stddef.h>
#include <stdint.h>

typedef struct database database_t;

/* Opens the database, verifies its record tables, and applies any pending migrations. If `repair`
 * is set, first calls row_checksums_repair, and accepts the loss of commits. */
[[nodiscard]] database_t *database_open(const char *path, bool repair, error_info_t *error);
void database_close(database_t *database);

/* Opens one connection. Fails if the file is not a cosmod database or has a newer schema. */
[[nodiscard]] sqlite3 *database_connect(const char *path, error_info_t *error);

/* Fails, with the cause, if an I/O error has stopped writes. Never blocks. */
[[nodiscard]] bool database_check_writable(database_t *database, error_info_t *error);

typedef enum {
    COMMIT_DURABLE, /* synced before it returns; for every acknowledged change */
    COMMIT_LAZY,    /* synced by the next durable commit */
} commit_mode_t;

/* Acquires the writer connection and begins a transaction. Unless that returns nullptr, the caller
 * must call database_end_transaction, which commits if `ok`, rolls back otherwise, and returns
 * whether it committed. */
[[nodiscard]] sqlite3 *database_begin_transaction(database_t *database, commit_mode_t commit_mode,
                                                  error_info_t *error);
[[nodiscard]] bool database_end_transaction(database_t *database, bool ok, error_info_t *error);

/* Checkpoints and truncates the WAL. Returns false if that fails, or if a reader or another
 * checkpoint prevents it. */
bool database_checkpoint(database_t *database);
/* Checkpoints if wal_is_checkpoint_due. Call it about once a second. */
void database_checkpoint_if_due(database_t *database);

/* A reader has the views of row_checksums_create_views. */
[[nodiscard]] sqlite3 *database_acquire_reader(database_t *database, error_info_t *error);
void database_release_reader(database_t *database, sqlite3 *reader);

/* These run one statement: a query on a pooled reader, or a change in its own transaction. */
[[nodiscard]] bool database_query(database_t *database, const sql_statement_t *sql,
                                  sql_row_fn on_row, void *context, error_info_t *error);
[[nodiscard]] bool database_query_integer(database_t *database, const sql_statement_t *sql,
                                          int64_t *value, error_info_t *error);
[[nodiscard]] bool database_execute(database_t *database, commit_mode_t commit_mode,
                                    const sql_statement_t *sql, error_info_t *error);
