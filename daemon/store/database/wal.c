#include "store/database/wal.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "store/database/schema.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Bounds the recovery time after a crash. */
constexpr size_t MAX_WAL_BYTES = (size_t)8 << 30;

/* Below this much free space, the WAL is kept small. */
constexpr size_t MIN_FREE_BYTES = 256 << 20;

/* A WAL that cannot be checkpointed for lack of space would block the deletions that free space.
 * The checkpoint's blocks are therefore preallocated, which also detects a disk quota. */
static bool reserve_checkpoint_space(wal_t *wal)
{
    error_info_t ignored;
    size_t spare_bytes = 0;
    size_t size = 0;
    if (!disk_get_spare_bytes(wal->database_path, MIN_FREE_BYTES + wal->byte_count, &spare_bytes,
                              &ignored) ||
        !file_get_size(wal->database_fd, &size, &ignored))
        return false;
    size_t start = MAX(size, wal->reserved_end);
    size_t end = size + wal->byte_count;
    if (start < end &&
        fallocate(wal->database_fd, FALLOC_FL_KEEP_SIZE, (off_t)start, (off_t)(end - start)) != 0)
        return false;
    wal->reserved_end = MAX(start, end);
    return true;
}

/* Starts asynchronous writeback, which shortens the fsync of the next durable commit. */
static void start_writeback(const wal_t *wal, size_t start)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s-wal", wal->database_path);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        sync_file_range(fd, (off_t)start, 0, SYNC_FILE_RANGE_WRITE);
    file_close(fd);
}

bool wal_init(wal_t *wal, const char *database_path, error_info_t *error)
{
    wal->database_path = database_path;
    wal->needs_checkpoint = true; /* a crash may have left a large WAL */
    wal->database_fd = file_open(database_path, O_WRONLY, error);
    return wal->database_fd >= 0;
}

bool wal_record_commit(wal_t *wal, size_t page_count)
{
    size_t byte_count = page_count * DATABASE_PAGE_BYTES;
    size_t start = byte_count > wal->byte_count ? wal->byte_count : 0; /* 0 if it was reset */
    wal->recent_byte_count += byte_count - start;
    wal->new_byte_count += byte_count - start;
    wal->byte_count = byte_count;
    if (byte_count < CHECKPOINT_THRESHOLD_BYTES)
        return false;
    wal->needs_checkpoint = true;
    if (byte_count >= MAX_WAL_BYTES || !reserve_checkpoint_space(wal))
        return true;
    start_writeback(wal, start < CHECKPOINT_THRESHOLD_BYTES ? 0 : start);
    return false;
}

void wal_record_checkpoint(wal_t *wal, bool is_truncated)
{
    wal->new_byte_count = 0;
    if (is_truncated) {
        wal->needs_checkpoint = false;
        wal->byte_count = 0;
        /* Truncating the file to its own size frees the preallocated blocks that were not used. */
        error_info_t ignored;
        size_t size = 0;
        if (wal->reserved_end > 0 && file_get_size(wal->database_fd, &size, &ignored)) {
            [[maybe_unused]] int result = ftruncate(wal->database_fd, (off_t)size);
        }
    }
    wal->reserved_end = 0;
}

bool wal_is_checkpoint_due(wal_t *wal)
{
    return atomic_exchange(&wal->recent_byte_count, 0) < CHECKPOINT_THRESHOLD_BYTES &&
           wal->needs_checkpoint;
}

void wal_release(wal_t *wal)
{
    file_close(wal->database_fd);
}
