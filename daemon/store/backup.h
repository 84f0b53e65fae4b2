/* Backup, restore and the integrity check. */
#pragma once

#include "store/store.h"

/* Copies a consistent snapshot of the database to the empty file `path`, without blocking other
 * users of it. Fails if the copy does not pass the integrity check. */
[[nodiscard]] bool store_write_backup(store_t *store, const char *path,
                                      const execution_context_t *execution, error_info_t *error);

/* Verifies every checksum, SQLite's structures and the foreign keys. */
[[nodiscard]] bool store_check_integrity(store_t *store, const execution_context_t *execution,
                                         error_info_t *error);

/* Checks the backup and copies it into `directory`, which must not contain a database. */
[[nodiscard]] bool store_restore_backup(const char *directory, const char *backup_path,
                                        error_info_t *error);
