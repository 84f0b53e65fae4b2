/* An LD_PRELOAD library that simulates a disk for the files of one directory, FAULTS_DATA_DIR. Its
 * state is in FAULTS_STATE_DIR, which disk_faults.py reads and writes:
 *
 *     entries            "INODE NAME" of each file, at the directory's last sync
 *     INODE.synced       a file's contents at its last sync
 *     INODE.current      a hard link to the file, which also prevents the reuse of its inode
 *     fail-sync-NAME     if it exists, a sync of the file NAME fails with EIO
 *     fail-write-NAME    likewise for pwrite
 *     ignore-sync        if it exists, a sync succeeds and does nothing
 *
 * A sync never reaches the real disk. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t sync_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *get_directory(const char *variable)
{
    const char *directory = getenv(variable);
    if (!directory)
        abort();
    return directory;
}

static const char *format_state_path(char path[PATH_MAX], const char *prefix, const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s%s", get_directory("FAULTS_STATE_DIR"), prefix, name);
    return path;
}

static const char *format_inode_path(char path[PATH_MAX], ino_t inode, const char *suffix)
{
    char number[32];
    snprintf(number, sizeof number, "%llu", (unsigned long long)inode);
    return format_state_path(path, number, suffix);
}

static bool has_flag(const char *prefix, const char *name)
{
    char path[PATH_MAX];
    return access(format_state_path(path, prefix, name), F_OK) == 0;
}

/* Sets `path` to the path of `fd`. Returns its name in the data directory, "" for the directory
 * itself, or nullptr if it is elsewhere. */
static const char *get_name(int fd, char path[PATH_MAX])
{
    char link_path[64];
    snprintf(link_path, sizeof link_path, "/proc/self/fd/%d", fd);
    ssize_t size = readlink(link_path, path, PATH_MAX - 1);
    path[size < 0 ? 0 : size] = '\0';
    const char *directory = get_directory("FAULTS_DATA_DIR");
    size_t length = strlen(directory);
    if (strncmp(path, directory, length) != 0)
        return nullptr;
    if (!path[length])
        return "";
    return path[length] == '/' && !strchr(path + length + 1, '/') ? path + length + 1 : nullptr;
}

static void link_current(int directory_fd, const char *name, ino_t inode)
{
    char path[PATH_MAX];
    if (linkat(directory_fd, name, AT_FDCWD, format_inode_path(path, inode, ".current"), 0) != 0 &&
        errno != EEXIST && errno != ENOENT)
        abort();
}

static void write_entries(const char *path, int output_fd)
{
    DIR *directory = opendir(path);
    int directory_fd = directory ? dirfd(directory) : -1;
    if (directory_fd < 0)
        abort();
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_type != DT_REG)
            continue;
        link_current(directory_fd, entry->d_name, entry->d_ino);
        dprintf(output_fd, "%llu %s\n", (unsigned long long)entry->d_ino, entry->d_name);
    }
    closedir(directory);
}

/* Reads through `fd`, because closing another descriptor of the file would release its locks. */
static void write_contents(int fd, int output_fd)
{
    const size_t max_size = 1 << 30;
    for (off_t offset = 0; sendfile(output_fd, fd, &offset, max_size) > 0;)
        ;
}

static int simulate_sync(int fd)
{
    char path[PATH_MAX];
    const char *name = get_name(fd, path);
    struct stat status;
    if (!name || has_flag("ignore-sync", "") || fstat(fd, &status) != 0)
        return 0;
    if (has_flag("fail-sync-", name)) {
        errno = EIO;
        return -1;
    }
    char temp_path[PATH_MAX];
    char state_path[PATH_MAX];
    pthread_mutex_lock(&sync_lock);
    int output_fd = open(format_state_path(temp_path, "temporary", ""),
                         O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (output_fd < 0)
        abort();
    if (*name) {
        link_current(AT_FDCWD, path, status.st_ino);
        write_contents(fd, output_fd);
        format_inode_path(state_path, status.st_ino, ".synced");
    } else {
        write_entries(path, output_fd);
        format_state_path(state_path, "entries", "");
    }
    close(output_fd);
    int result = rename(temp_path, state_path);
    pthread_mutex_unlock(&sync_lock);
    return result;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */
int fsync(int fd)
{
    return simulate_sync(fd);
}

int fdatasync(int fd)
{
    return simulate_sync(fd);
}

ssize_t pwrite64(int fd, const void *bytes, size_t size, off64_t offset)
{
    char path[PATH_MAX];
    const char *name = get_name(fd, path);
    if (name && has_flag("fail-write-", name)) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, bytes, size, offset);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
