#include "client/output/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* libcurl delivers 16 kB at a time, and the kernel writes large, aligned blocks much faster. */
static constexpr size_t FILE_BUFFER_BYTES = 256 << 10;

static bool is_stdout(const struct stat *file_status)
{
    struct stat stdout_status;
    return fstat(STDOUT_FILENO, &stdout_status) == 0 &&
           stdout_status.st_dev == file_status->st_dev &&
           stdout_status.st_ino == file_status->st_ino;
}

/* Like realpath, but the file, or the target of the link at `path`, need not exist. */
static bool resolve_path(const char *path, char resolved_path[PATH_MAX])
{
    if (realpath(path, resolved_path))
        return true;
    int fd = errno == ENOENT ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    return fd >= 0 && close(fd) == 0 && realpath(path, resolved_path) && unlink(resolved_path) == 0;
}

bool output_file_open(output_file_t *output, const char *path, arena_t *arena, error_info_t *error)
{
    *output = (output_file_t){.file = stdout};
    if (!path || strcmp(path, "-") == 0)
        return true;
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    if (exists && is_stdout(&existing))
        return true;
    if (exists && !S_ISREG(existing.st_mode)) {
        *output = (output_file_t){.file = fopen(path, "wbe"), .path = path};
        return output->file || fail_invalid_input(error, "%s: %m", path);
    }
    if (exists) /* the new mode is a subset of the previous file's mode */
        umask(umask(0) | (~existing.st_mode & 077));
    char resolved_path[PATH_MAX];
    if (!resolve_path(path, resolved_path))
        return fail_invalid_input(error, "%s: %m", path);
    output->path = arena_strdup(arena, resolved_path);
    output->temporary_path = arena_printf(arena, "%s.%d.part", resolved_path, (int)getpid());
    char *buffer = ARENA_NEW_ARRAY(arena, char, FILE_BUFFER_BYTES);
    if (arena->failed)
        return fail_no_memory(error);
    output->file = fopen(output->temporary_path, "wbxe");
    if (output->file)
        setvbuf(output->file, buffer, _IOFBF, FILE_BUFFER_BYTES);
    return output->file || fail_invalid_input(error, "%s: %m", path);
}

bool output_file_close(output_file_t *output, bool ok, error_info_t *error)
{
    if (!output->path)
        return ok;
    /* An existing file, such as the previous backup, is replaced only by durable contents. */
    const bool needs_sync = ok && output->temporary_path && access(output->path, F_OK) == 0;
    if (needs_sync && (fflush(output->file) != 0 || fsync(fileno(output->file)) != 0))
        ok = fail_with_errno(error, "cannot write %s", output->path);
    if (fclose(output->file) != 0 && ok)
        ok = fail_with_errno(error, "cannot write %s", output->path);
    if (output->temporary_path && ok && rename(output->temporary_path, output->path) != 0)
        ok = fail_with_errno(error, "cannot write %s", output->path);
    if (output->temporary_path && !ok)
        unlink(output->temporary_path);
    return ok;
}

void output_restrict_stdout(void)
{
    struct stat file_status;
    if (fstat(STDOUT_FILENO, &file_status) == 0 && S_ISREG(file_status.st_mode))
        fchmod(STDOUT_FILENO, file_status.st_mode & S_IRWXU);
}
