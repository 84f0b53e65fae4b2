/* A backup is an SQLite file followed by a trailer with the checksum of that file. SQLite ignores
 * the trailer. Backups with a schema before FIRST_CHECKSUM_SCHEMA have none. */
#include "store/backup.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "store/blobs/integrity.h"
#include "store/database/commit_marker.h"
#include "store/database/row_checksums.h"
#include "store/database/schema.h"
#include "store/store_state.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct {
    uint64_t byte_count; /* before the trailer */
    uint64_t checksum;
} backup_trailer_t;

bool store_check_integrity(store_t *store, const execution_context_t *execution,
                           error_info_t *error)
{
    sqlite3 *reader = database_acquire_reader(store->database, error);
    if (!reader)
        return false;
    bool ok = integrity_check_database(reader, execution, error);
    database_release_reader(store->database, reader);
    return ok;
}

static bool get_database_size(sqlite3 *connection, int64_t *byte_count, error_info_t *error)
{
    return sql_query_integer(
        connection, SQL("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
        byte_count, error);
}

/* Checks the database file at `path`, which must have no trailer. Sets `*version` to its schema. */
static bool check_file(const char *path, size_t file_size, int64_t *version,
                       const execution_context_t *execution, error_info_t *error)
{
    int64_t byte_count = 0;
    sqlite3 *connection = database_connect(path, error);
    bool ok = connection && schema_get_version(connection, version, error) &&
              get_database_size(connection, &byte_count, error);
    if (ok && (size_t)byte_count != file_size)
        ok = fail_with_code(error, ERROR_CORRUPT,
                            "the file is truncated or corrupt: it has %zu bytes and no matching "
                            "checksum, and its database has %lld bytes",
                            file_size, (long long)byte_count);
    ok = ok &&
         (*version < FIRST_CHECKSUM_SCHEMA || row_checksums_create_views(connection, error)) &&
         integrity_check_database(connection, execution, error);
    sql_disconnect(connection);
    return ok;
}

/* Computes the trailer of the first `byte_count` bytes of `fd`. Also writes them to `copy_fd`,
 * unless that is -1. */
static bool compute_trailer(int fd, size_t byte_count, int copy_fd, backup_trailer_t *trailer,
                            const execution_context_t *execution, error_info_t *error)
{
    char block[64 << 10];
    *trailer = (backup_trailer_t){.byte_count = byte_count};
    for (size_t start = 0; start < byte_count; start += sizeof block) {
        size_t size = MIN(sizeof block, byte_count - start);
        if (!execution_check_cancellation(execution, error) ||
            !file_read_at(fd, start, block, size, error) ||
            (copy_fd >= 0 && !file_write_all(copy_fd, block, size, error)))
            return false;
        trailer->checksum = XXH3_64bits_withSeed(block, size, trailer->checksum);
    }
    return true;
}

static bool copy_pages(sqlite3 *source, sqlite3 *destination, const execution_context_t *execution,
                       error_info_t *error)
{
    sqlite3_backup *backup = sqlite3_backup_init(destination, "main", source, "main");
    int code = backup ? SQLITE_OK : SQLITE_ERROR;
    while (code == SQLITE_OK && execution_check_cancellation(execution, error))
        code = sqlite3_backup_step(backup, 256);
    sqlite3_backup_finish(backup);
    return code == SQLITE_DONE || (code != SQLITE_OK && sql_set_error(destination, error));
}

static bool copy_database(sqlite3 *source, const char *path, const execution_context_t *execution,
                          error_info_t *error)
{
    int64_t byte_count = 0;
    sqlite3 *destination = nullptr;
    /* The read transaction keeps the snapshot consistent for the whole copy. */
    bool ok =
        sql_execute(source, SQL("BEGIN"), error) && get_database_size(source, &byte_count, error) &&
        disk_check_free_space(path, (size_t)byte_count, error) &&
        (sqlite3_open(path, &destination) == SQLITE_OK || sql_set_error(destination, error)) &&
        sql_execute(destination, SQL("PRAGMA synchronous = OFF"), error) &&
        copy_pages(source, destination, execution, error);
    sqlite3_exec(source, "ROLLBACK", nullptr, nullptr, nullptr);
    sql_disconnect(destination);
    return ok;
}

/* SQLite cannot open a WAL database in a read-only directory. */
static bool disable_write_ahead_log(const char *path, error_info_t *error)
{
    sqlite3 *connection = nullptr;
    bool ok =
        (sqlite3_open(path, &connection) == SQLITE_OK || sql_set_error(connection, error)) &&
        sql_run_script(connection, "PRAGMA synchronous = OFF; PRAGMA journal_mode = DELETE", error);
    sql_disconnect(connection);
    return ok;
}

static bool check_and_append_trailer(const char *path, const execution_context_t *execution,
                                     error_info_t *error)
{
    size_t size = 0;
    int64_t version = 0;
    backup_trailer_t trailer;
    int fd = file_open(path, O_RDWR | O_APPEND, error);
    bool ok = fd >= 0 && file_get_size(fd, &size, error) &&
              check_file(path, size, &version, execution, error) &&
              compute_trailer(fd, size, -1, &trailer, execution, error) &&
              file_write_all(fd, &trailer, sizeof trailer, error);
    file_close(fd);
    return ok;
}

bool store_write_backup(store_t *store, const char *path, const execution_context_t *execution,
                        error_info_t *error)
{
    sqlite3 *reader = database_acquire_reader(store->database, error);
    if (!reader)
        return false;
    bool ok = copy_database(reader, path, execution, error);
    database_release_reader(store->database, reader);
    return ok && disable_write_ahead_log(path, error) &&
           check_and_append_trailer(path, execution, error);
}

/* Copies the database in the backup `fd` to the empty file `copy_fd` at `copy_path`, and checks
 * it. */
static bool extract_database(int fd, int copy_fd, const char *copy_path, error_info_t *error)
{
    size_t size = 0;
    backup_trailer_t expected = {};
    if (!file_get_size(fd, &size, error) ||
        (size > sizeof expected &&
         !file_read_at(fd, size - sizeof expected, &expected, sizeof expected, error)))
        return false;
    bool has_trailer = size > sizeof expected && expected.byte_count == size - sizeof expected;
    size = has_trailer ? expected.byte_count : size;
    backup_trailer_t actual;
    if (!disk_check_free_space(copy_path, size, error) ||
        !compute_trailer(fd, size, copy_fd, &actual, nullptr, error))
        return false;
    int64_t version = 0;
    if (!check_file(copy_path, size, &version, nullptr, error)) /* first, as it names resources */
        return false;
    if (has_trailer ? actual.checksum != expected.checksum : version >= FIRST_CHECKSUM_SCHEMA)
        return fail_with_code(error, ERROR_CORRUPT,
                              "the file is truncated or corrupt: its checksum %s",
                              has_trailer ? "does not match" : "is missing");
    return fsync(copy_fd) == 0 || fail_with_errno(error, "cannot sync %s", copy_path);
}

static const char *format_path(const char *directory, const char *suffix, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" STORE_FILE_NAME "%s", directory, suffix);
    return path;
}

bool store_restore_backup(const char *directory, const char *backup_path, error_info_t *error)
{
    char path[PATH_MAX];
    char temp_path[PATH_MAX];
    if (store_exists(directory) || access(format_path(directory, "-wal", path), F_OK) == 0)
        return fail_with_code(error, ERROR_CONFLICT,
                              "%s already contains a database; restore into a new directory",
                              directory);
    unlink(format_path(directory, COMMIT_MARKER_SUFFIX, path));
    int fd = file_open(backup_path, O_RDONLY, error);
    if (fd < 0)
        return false;
    int copy_fd = open(format_path(directory, "-restoring", temp_path),
                       O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (copy_fd >= 0 || fail_with_errno(error, "cannot create %s", temp_path)) &&
              extract_database(fd, copy_fd, temp_path, error) &&
              schema_install_database(temp_path, format_path(directory, "", path), error);
    if (!ok)
        error_add_context(error, "%s", backup_path);
    file_close(fd);
    file_close(copy_fd);
    unlink(temp_path);
    unlink(format_path(directory, "-restoring-wal", temp_path));
    return ok;
}
