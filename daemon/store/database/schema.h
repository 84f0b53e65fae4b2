/* The identity of a cosmod database, and the migrations of its schema. Private to the store. */
#pragma once

#include "store/database/statement.h"

constexpr size_t DATABASE_PAGE_BYTES = 32 << 10;

/* Earlier schemas have no checksums. */
constexpr int64_t FIRST_CHECKSUM_SCHEMA = 3;

/* Creates a database without tables at `path`, atomically, so that an empty file there is never the
 * result of a crash. */
[[nodiscard]] bool schema_create_database(const char *path, error_info_t *error);

/* Renames a complete and synced database file to `path`, durably. */
[[nodiscard]] bool schema_install_database(const char *temp_path, const char *path,
                                           error_info_t *error);

/* Fails if the database is not cosmod's, or has a newer schema. */
[[nodiscard]] bool schema_get_version(sqlite3 *connection, int64_t *version, error_info_t *error);

/* Verifies the row checksums, and then applies all pending migrations in one transaction. */
[[nodiscard]] bool schema_verify_and_migrate(sqlite3 *writer, error_info_t *error);
