#include "common/system/files.h"

#include "common/macros.h"
#include "common/system/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

bool file_read_all(const char *path, buffer_t *contents, error_info_t *error)
{
    const size_t chunk_size = 65536;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? -1 : 1;
    for (char *end; count > 0 && (end = buffer_reserve(contents, chunk_size));) {
        count = read(fd, end, chunk_size);
        buffer_commit(contents, (size_t)MAX(count, 0));
    }
    bool ok = count == 0 || fail_with_errno(error, "cannot read %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool file_write_all(int fd, const void *bytes, size_t size, error_info_t *error)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = write(fd, (const char *)bytes + offset, size - offset);
        if (count < 0)
            return fail_with_errno(error, "cannot write %zu bytes to a file", size - offset);
        offset += (size_t)count;
    }
    return true;
}

bool file_replace_atomically(const char *path, const void *bytes, size_t size, error_info_t *error)
{
    char temporary_path[PATH_MAX];
    snprintf(temporary_path, sizeof temporary_path, "%s.XXXXXX", path);
    int fd = mkostemp(temporary_path, O_CLOEXEC);
    if (fd < 0)
        return fail_with_errno(error, "cannot write %s", path);
    bool ok = file_write_all(fd, bytes, size, error);
    if (ok && (fsync(fd) != 0 || rename(temporary_path, path) != 0))
        ok = fail_with_errno(error, "cannot write %s", path);
    if (!ok)
        unlink(temporary_path);
    close(fd);
    return ok && directory_sync_parent(path, error);
}

bool directory_sync_parent(const char *path, error_info_t *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    int fd = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) ||
              fail_with_errno(error, "cannot synchronize the directory of %s", path);
    if (fd >= 0)
        close(fd);
    return ok;
}

bool disk_get_spare_bytes(const char *path, size_t byte_count, size_t *spare_bytes,
                          error_info_t *error)
{
    struct statvfs statistics;
    if (statvfs(path, &statistics) != 0)
        /* The message omits `path`, because it can be sent to a client. */
        return fail_with_errno(
            error, "cannot read the file system's free space before writing %zu bytes", byte_count);
    size_t reserved_size = MIN((size_t)128 << 20, statistics.f_blocks * statistics.f_frsize / 4);
    size_t free_size = statistics.f_bavail * statistics.f_frsize;
    if (free_size < reserved_size + byte_count)
        return fail_with_code(error, ERROR_NO_SPACE,
                              "the server's disk is full: %zu bytes are needed, %zu are free",
                              reserved_size + byte_count, free_size);
    *spare_bytes = free_size - reserved_size - byte_count;
    return true;
}

bool disk_check_free_space(const char *path, size_t byte_count, error_info_t *error)
{
    usage_scope_t *scope = usage_get_bound_scope();
    size_t spare_bytes = 0;
    return disk_get_spare_bytes(path, byte_count, &spare_bytes, error) &&
           (!scope || usage_set_spool_bytes(scope, usage_measure_files(scope), spare_bytes, error));
}

bool directory_create_parents(const char *path, error_info_t *error)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        if (mkdir(parent, 0700) != 0 && errno != EEXIST)
            return fail_with_errno(error, "cannot create directory %s", parent);
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

void directory_remove_recursively(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
