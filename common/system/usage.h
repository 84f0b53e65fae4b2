/* What each user holds of the daemon's shared resources. A request or job charges its user's
 * account through a scope, which refunds everything when it is closed. Memory is accounted by the
 * allocator, under the same user id. */
#pragma once

#include "common/array.h"
#include "common/error.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef struct usage_account {
    struct usage_account *next;
    int64_t user_id;
    atomic_size_t connection_count;
    atomic_size_t request_count; /* in progress, including waits */
    atomic_size_t wait_count;    /* long polls and event streams */
    atomic_size_t spool_bytes;
    atomic_size_t buffer_bytes;     /* bodies and responses in memory */
    atomic_uint cancellation_count; /* incrementing it cancels every open scope */
    /* These pace the evaluation of long polls and of event streams, which bounds its CPU time. */
    double next_wait_time;
    double next_stream_time;
} usage_account_t;

/* All accounts. Initialise it with `{}`. Accounts stay valid until usage_ledger_release. */
typedef struct {
    usage_account_t *_Atomic accounts;
    size_t spool_quota; /* bytes per user, or 0 to derive it from the user's storage quota */
} usage_ledger_t;

/* Returns the account of `user_id`, which is created if necessary, or nullptr without memory. */
usage_account_t *usage_get_account(usage_ledger_t *ledger, int64_t user_id);
void usage_ledger_release(usage_ledger_t *ledger);

typedef struct {
    char *path;
    ino_t inode; /* if not 0, the file has been closed when `path` names another inode */
} usage_file_t;

/* One request or job. Only usage_is_cancelled may be called by several threads at once. */
typedef struct {
    usage_account_t *account;
    unsigned cancellation_count;
    size_t spool_limit;      /* for the whole account */
    bool is_exempt_if_alone; /* no limit applies while no other scope of the account has files */
    size_t spool_bytes;
    ARRAY(usage_file_t) files;
} usage_scope_t;

/* `storage_quota` is the user's, or 0 if they have none. */
[[nodiscard]] bool usage_open_scope(usage_scope_t *scope, usage_ledger_t *ledger, int64_t user_id,
                                    size_t storage_quota, error_info_t *error);
/* Refunds the scope's spool space and stops tracking its files. It can be charged again. */
void usage_release_scope(usage_scope_t *scope);

bool usage_is_cancelled(const usage_scope_t *scope);

/* Sets the calling thread's scope, or clears it if `scope` is nullptr. While it is set, the files
 * of file_create_temporary are tracked, and disk_check_free_space charges their growth. */
void usage_bind_scope(usage_scope_t *scope);
usage_scope_t *usage_get_bound_scope(void);

/* Adds a temporary file to those that usage_measure_files counts. */
[[nodiscard]] bool usage_track_file(usage_scope_t *scope, const char *path, ino_t inode,
                                    error_info_t *error);
size_t usage_measure_files(usage_scope_t *scope);

/* Sets the scope's spool space to `byte_count`. An increase fails if the account would exceed its
 * limit, or would hold more than `free_bytes`, the space that would remain for other users. */
[[nodiscard]] bool usage_set_spool_bytes(usage_scope_t *scope, size_t byte_count, size_t free_bytes,
                                         error_info_t *error);
