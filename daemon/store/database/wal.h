/* The checkpoint policy of the write-ahead log (WAL). A commit is durable once it is in the WAL, so
 * the checkpoint of a bulk write is deferred until after its acknowledgement. Private to the
 * store. */
#pragma once

#include "common/error.h"

#include <stdatomic.h>
#include <stddef.h>

constexpr size_t CHECKPOINT_THRESHOLD_BYTES = 8 << 20;

/* The members that are not atomic are guarded by the database's writer lock. */
typedef struct {
    const char *database_path;
    int database_fd;
    size_t byte_count;
    size_t reserved_end;             /* blocks of the database are preallocated up to this offset */
    atomic_size_t recent_byte_count; /* committed since the last wal_is_checkpoint_due */
    atomic_size_t new_byte_count;    /* committed since the last checkpoint ended */
    atomic_bool needs_checkpoint;    /* cleared when the WAL is truncated */
} wal_t;

/* `database_path` must outlive `wal`. */
[[nodiscard]] bool wal_init(wal_t *wal, const char *database_path, error_info_t *error);

/* Records a commit after which the WAL has `page_count` pages. Returns true if the checkpoint
 * cannot be deferred. */
bool wal_record_commit(wal_t *wal, size_t page_count);

void wal_record_checkpoint(wal_t *wal, bool is_truncated);

/* Returns whether the WAL exceeds the checkpoint threshold, and has grown by less than that since
 * the last call. */
bool wal_is_checkpoint_due(wal_t *wal);

/* Call it after closing the last connection, because closing the descriptor releases the process's
 * POSIX locks on the file. */
void wal_release(wal_t *wal);
