/* The state of the store, and the operations on it that are private to this directory. */
#pragma once

#include "store/database/database.h"
#include "store/records/account.h"
#include "store/snapshot.h"

#include <pthread.h>
#include <stdatomic.h>

struct store {
    store_options_t options;
    database_t *database;

    /* Held across a commit and the corresponding change in memory, so that both have the same
     * order. */
    pthread_mutex_t change_lock;

    pthread_rwlock_t account_lock;
    store_user_list_t users;   /* sorted by id */
    store_token_list_t tokens; /* sorted by id */

    /* Guards the members up to `transaction_closed`, and is never held during disk I/O. */
    pthread_mutex_t index_lock;
    ARRAY(store_snapshot_t *) index; /* sorted by kind, owner and name */
    store_snapshot_t *retired_snapshots;
    size_t cached_bytes;
    int64_t last_transaction_id;
    struct write_transaction *open_transactions;
    pthread_cond_t transaction_closed;

    atomic_bool has_garbage;
    pthread_mutex_t collection_lock;
    bool checkpoint_pending; /* guarded by collection_lock */
};

[[nodiscard]] bool store_load_accounts(store_t *store, error_info_t *error);

size_t store_count_owner_bytes(store_t *store, int64_t owner_id);

/* Ends the version range of every blob of `resource`, and deletes its row. `writer` must be in a
 * transaction. */
[[nodiscard]] bool resource_delete_rows(sqlite3 *writer, const resource_t *resource,
                                        error_info_t *error);

/* Replaces the rows of the readers of a resource. `writer` must be in a transaction. */
[[nodiscard]] bool resource_save_readers(sqlite3 *writer, int64_t resource_id,
                                         const resource_reader_list_t *reader_ids,
                                         error_info_t *error);

/* Frees the reserved disk space if `error` is ERROR_NO_SPACE. Returns whether a retry may work. */
bool store_free_reserve(store_t *store, const error_info_t *error);
