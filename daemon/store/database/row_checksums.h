/* Maintains and verifies the table `row_checksums`, which covers the schema and every record table:
 * all tables except those of blobs, which have their own checksums. The statements are generated
 * from the schema, so a new table or column is covered with no further code. Private to the
 * store. */
#pragma once

#include "store/database/statement.h"

/* Recomputes every checksum from the present rows. */
[[nodiscard]] bool row_checksums_rebuild(sqlite3 *writer, error_info_t *error);

/* Creates temporary triggers that update the checksums in the transaction of each change. A change
 * by another program therefore counts as corruption. */
[[nodiscard]] bool row_checksums_create_triggers(sqlite3 *writer, error_info_t *error);

/* Creates, for each record table T, the temporary view checked_T: T's columns and `is_intact`. */
[[nodiscard]] bool row_checksums_create_views(sqlite3 *connection, error_info_t *error);

/* Fails with ERROR_CORRUPT unless the last column of `row`, which is `is_intact`, is true. */
[[nodiscard]] bool row_checksums_require_intact(sqlite3_stmt *row, const char *table,
                                                error_info_t *error);

/* Fails with ERROR_CORRUPT if a row of `table` is altered or lost, or an index of it is
 * inconsistent. An altered row of `resources` is left to the caller, because it affects only one
 * resource. If `table` is nullptr, verifies the schema and every record table. */
[[nodiscard]] bool row_checksums_verify(sqlite3 *connection, const char *table,
                                        error_info_t *error);

/* Deletes the altered rows, except that it disables an altered user and leaves an altered resource
 * marked as damaged. Rebuilds the indexes, and accepts the loss of rows and the present schema. */
[[nodiscard]] bool row_checksums_repair(sqlite3 *writer, error_info_t *error);
