#include "common/system/file_descriptor.h"

#include "common/system/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_get_size(int fd, size_t *size, error_info_t *error)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return fail_with_errno(error, "cannot get the size of file descriptor %d", fd);
    *size = (size_t)status.st_size;
    return true;
}

bool file_read_at(int fd, size_t offset, void *bytes, size_t size, error_info_t *error)
{
    for (size_t total_count = 0; total_count < size;) {
        ssize_t count = pread(fd, (char *)bytes + total_count, size - total_count,
                              (off_t)(offset + total_count));
        if (count == 0)
            return fail_invalid_input(
                error, "file is truncated: expected %zu bytes at offset %zu, read %zu", size,
                offset, total_count);
        if (count < 0 && errno != EINTR)
            return fail_with_errno(error, "cannot read %zu bytes at offset %zu", size, offset);
        total_count += count > 0 ? (size_t)count : 0;
    }
    return true;
}

bool file_read_padded(int fd, size_t offset, size_t size, buffer_t *destination,
                      error_info_t *error)
{
    buffer_clear(destination);
    char *bytes = buffer_reserve(destination, size + FILE_PADDING);
    if (!bytes)
        return fail_no_memory(error);
    memset(bytes + size, 0, FILE_PADDING);
    buffer_commit(destination, size);
    return file_read_at(fd, offset, bytes, size, error);
}

bool file_seek(int fd, size_t offset, error_info_t *error)
{
    return lseek(fd, (off_t)offset, SEEK_SET) >= 0 ||
           fail_with_errno(error, "cannot seek to offset %zu", offset);
}

bool file_flush_buffer(int fd, buffer_t *buffer, error_info_t *error)
{
    if (buffer->failed)
        return fail_no_memory(error);
    bool ok = file_write_all(fd, buffer->data, buffer->size, error);
    buffer_clear(buffer);
    return ok;
}

int file_open(const char *path, int flags, error_info_t *error)
{
    int fd = open(path, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        error_set_errno(error, "cannot open %s", path);
    return fd;
}

int file_duplicate(int fd, error_info_t *error)
{
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        error_set_errno(error, "cannot duplicate file descriptor %d", fd);
    return copy;
}

static bool track_temporary_file(int fd, error_info_t *error)
{
    usage_scope_t *scope = usage_get_bound_scope();
    struct stat status;
    char path[FILE_PROC_PATH_SIZE];
    return !scope || fstat(fd, &status) != 0 ||
           usage_track_file(scope, file_get_proc_path(fd, path), status.st_ino, error);
}

int file_create_temporary(const char *directory, error_info_t *error)
{
    directory = directory ? directory : getenv("TMPDIR");
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/scratch-XXXXXX", directory ? directory : P_tmpdir);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(error, "cannot create a temporary file");
        return -1;
    }
    unlink(path);
    if (track_temporary_file(fd, error))
        return fd;
    close(fd);
    return -1;
}

int file_create_temporary_sibling(const char *path, error_info_t *error)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    return file_create_temporary(dirname(copy), error);
}

const char *file_get_proc_path(int fd, char path[FILE_PROC_PATH_SIZE])
{
    snprintf(path, FILE_PROC_PATH_SIZE, "/proc/self/fd/%d", fd);
    return path;
}

void file_close(int fd)
{
    if (fd >= 0)
        close(fd);
}
