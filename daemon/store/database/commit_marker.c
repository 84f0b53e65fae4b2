#include "store/database/commit_marker.h"

#include <fcntl.h>
#include <unistd.h>

typedef struct {
    int64_t commit_count;
    int64_t complement; /* ~commit_count; a marker without it is torn, and is ignored */
} commit_marker_t;

int commit_marker_open(const char *path)
{
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

bool commit_marker_verify(int fd, sqlite3 *connection, error_info_t *error)
{
    commit_marker_t marker;
    if (pread(fd, &marker, sizeof marker, 0) != sizeof marker ||
        marker.complement != ~marker.commit_count)
        return true;
    int64_t commit_count = 0;
    return sql_query_integer(connection, SQL("SELECT count FROM commits"), &commit_count, error) &&
           (commit_count >= marker.commit_count ||
            fail_with_code(error, ERROR_CORRUPT,
                           "the database is corrupt: it has %lld of %lld commits, so its "
                           "write-ahead log was damaged or removed after a crash",
                           (long long)commit_count, (long long)marker.commit_count));
}

void commit_marker_write(int fd, int64_t commit_count)
{
    commit_marker_t marker = {commit_count, ~commit_count};
    /* If this fails, the marker lags. */
    [[maybe_unused]] ssize_t written_size = pwrite(fd, &marker, sizeof marker, 0);
}
