/* An SQLite VFS for the temporary files of sorts and subqueries. The default VFS uses the system's
 * temporary directory and has no size limit; this one uses the job's scratch directory and enforces
 * `max_file_bytes`. */
#pragma once

#include "derive/sql/query_state.h"

#include <sqlite3.h>

typedef struct {
    sqlite3_vfs base;
    char name[32]; /* for sqlite3_open_v2 */
    sql_query_state_t *state;
    size_t byte_count;
} sql_spill_vfs_t;

/* `vfs` must not be moved until it is unregistered. */
void sql_register_spill_vfs(sql_spill_vfs_t *vfs, sql_query_state_t *state);
void sql_unregister_spill_vfs(sql_spill_vfs_t *vfs);
