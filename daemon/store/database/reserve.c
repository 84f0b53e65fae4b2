#include "store/database/reserve.h"

#include "common/macros.h"
#include "common/system/files.h"
#include "store/database/wal.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* Enough for a WAL that is checkpointed at its threshold, and for that checkpoint. */
constexpr size_t MAX_RESERVE_BYTES = 4 * CHECKPOINT_THRESHOLD_BYTES;

static const char *format_path(const char *directory, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/cosmod-reserve", directory);
    return path;
}

void reserve_acquire(const char *directory)
{
    char path[PATH_MAX];
    struct statvfs statistics;
    if (access(format_path(directory, path), F_OK) == 0 || statvfs(directory, &statistics) != 0)
        return;
    size_t size = MIN(MAX_RESERVE_BYTES, statistics.f_blocks * statistics.f_frsize / 8);
    error_info_t ignored;
    size_t spare_bytes = 0;
    int fd = disk_get_spare_bytes(directory, size, &spare_bytes, &ignored)
                 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        return;
    /* The file's size stays 0, so a copy of the directory does not grow. */
    if (fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) != 0)
        unlink(path);
    close(fd);
}

bool reserve_release(const char *directory)
{
    char path[PATH_MAX];
    return unlink(format_path(directory, path)) == 0;
}
