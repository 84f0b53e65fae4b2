/* The integrity check of a whole database. Private to the store. */
#pragma once

#include "compute/execution.h"

#include <sqlite3.h>

/* Verifies every checksum, SQLite's structures and the foreign keys, in one read transaction. Fails
 * with ERROR_CORRUPT, and names the damaged resources. `connection` must have the views of
 * row_checksums_create_views, unless its schema has no checksums. */
[[nodiscard]] bool integrity_check_database(sqlite3 *connection,
                                            const execution_context_t *execution,
                                            error_info_t *error);
