/* Detects the loss of durable commits after a crash. SQLite cannot tell a damaged or deleted WAL
 * from one whose last transaction was cut short, and silently reverts to an earlier state. The
 * marker file therefore holds the count of the table `commits`. It is written after each commit is
 * synced, so it can lag behind an intact database but never lead it. Private to the store. */
#pragma once

#include "store/database/statement.h"

#define COMMIT_MARKER_SUFFIX "-commit"

/* Returns a descriptor of the marker file at `path`, or -1 if it cannot be created, as on a full
 * disk. The other functions then do nothing. */
int commit_marker_open(const char *path);

/* Fails with ERROR_CORRUPT if the marker leads the database of `connection`. */
[[nodiscard]] bool commit_marker_verify(int fd, sqlite3 *connection, error_info_t *error);

void commit_marker_write(int fd, int64_t commit_count);
