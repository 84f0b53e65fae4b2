#include "derive/sql/spill_vfs.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"

#include <stdio.h>
#include <string.h>

constexpr size_t DISK_CHECK_INTERVAL_BYTES = 8 << 20;

typedef struct {
    sqlite3_file base;
    sql_spill_vfs_t *vfs;
    int fd;
    size_t size;
} spill_file_t;

static int close_file(sqlite3_file *base)
{
    spill_file_t *file = (spill_file_t *)base;
    file->vfs->byte_count -= file->size;
    file_close(file->fd);
    return SQLITE_OK;
}

static int read_file(sqlite3_file *base, void *bytes, int byte_count, sqlite3_int64 offset)
{
    const spill_file_t *file = (spill_file_t *)base;
    size_t available_bytes = MIN((size_t)byte_count, file->size - MIN((size_t)offset, file->size));
    memset((char *)bytes + available_bytes, 0, byte_count - available_bytes);
    if (!file_read_at(file->fd, offset, bytes, available_bytes, &file->vfs->state->error))
        return SQLITE_IOERR_READ;
    return available_bytes < (size_t)byte_count ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static bool grow_file(spill_file_t *file, size_t size, error_info_t *error)
{
    sql_spill_vfs_t *vfs = file->vfs;
    size_t previous_bytes = vfs->byte_count, limit = vfs->state->query->max_file_bytes;
    vfs->byte_count += size - file->size;
    file->size = size;
    if (vfs->byte_count > limit)
        return fail_with_code(
            error, ERROR_TOO_LARGE,
            "the temporary files of the query exceed the limit of %zu bytes (max_upload)", limit);
    return previous_bytes / DISK_CHECK_INTERVAL_BYTES ==
               vfs->byte_count / DISK_CHECK_INTERVAL_BYTES ||
           disk_check_free_space(vfs->state->query->scratch_directory, DISK_CHECK_INTERVAL_BYTES,
                                 error);
}

static int write_file(sqlite3_file *base, const void *bytes, int byte_count, sqlite3_int64 offset)
{
    spill_file_t *file = (spill_file_t *)base;
    error_info_t *error = &file->vfs->state->error;
    bool ok = grow_file(file, MAX(file->size, (size_t)offset + byte_count), error) &&
              file_seek(file->fd, offset, error) &&
              file_write_all(file->fd, bytes, byte_count, error);
    return ok ? SQLITE_OK : SQLITE_IOERR_WRITE;
}

static int get_file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    *size = (sqlite3_int64)((spill_file_t *)file)->size;
    return SQLITE_OK;
}

/* A private temporary file needs no locking, synchronisation or truncation. */
static int ignore_lock_or_sync(sqlite3_file *, int)
{
    return SQLITE_OK;
}

static int ignore_truncate(sqlite3_file *, sqlite3_int64)
{
    return SQLITE_OK;
}

/* For xSectorSize and xDeviceCharacteristics, where 0 selects SQLite's default. */
static int get_default_property(sqlite3_file *)
{
    return 0;
}

static int reject_file_control(sqlite3_file *, int, void *)
{
    return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods METHODS = {
    .iVersion = 1,
    .xClose = close_file,
    .xRead = read_file,
    .xWrite = write_file,
    .xFileSize = get_file_size,
    .xTruncate = ignore_truncate,
    .xSync = ignore_lock_or_sync,
    .xLock = ignore_lock_or_sync,
    .xUnlock = ignore_lock_or_sync,
    .xFileControl = reject_file_control,
    .xSectorSize = get_default_property,
    .xDeviceCharacteristics = get_default_property,
};

/* Opens an anonymous temporary file. Fails if `name` is given. */
static int open_file(sqlite3_vfs *base_vfs, const char *name, sqlite3_file *base, int flags,
                     int *output_flags)
{
    sql_spill_vfs_t *vfs = (sql_spill_vfs_t *)base_vfs;
    spill_file_t *file = (spill_file_t *)base;
    sql_query_state_t *state = vfs->state;
    *file = (spill_file_t){.vfs = vfs};
    if (name ||
        (file->fd = file_create_temporary(state->query->scratch_directory, &state->error)) < 0)
        return SQLITE_CANTOPEN;
    base->pMethods = &METHODS;
    if (output_flags)
        *output_flags = flags;
    return SQLITE_OK;
}

void sql_register_spill_vfs(sql_spill_vfs_t *vfs, sql_query_state_t *state)
{
    const sqlite3_vfs *default_vfs = sqlite3_vfs_find(nullptr);
    *vfs = (sql_spill_vfs_t){.state = state};
    snprintf(vfs->name, sizeof vfs->name, "spill %p", (void *)vfs);
    vfs->base = (sqlite3_vfs){.iVersion = 1,
                              .szOsFile = sizeof(spill_file_t),
                              .mxPathname = default_vfs->mxPathname,
                              .zName = vfs->name,
                              .xOpen = open_file,
                              .xRandomness = default_vfs->xRandomness,
                              .xSleep = default_vfs->xSleep,
                              .xCurrentTime = default_vfs->xCurrentTime};
    sqlite3_vfs_register(&vfs->base, false);
}

void sql_unregister_spill_vfs(sql_spill_vfs_t *vfs)
{
    sqlite3_vfs_unregister(&vfs->base);
}
