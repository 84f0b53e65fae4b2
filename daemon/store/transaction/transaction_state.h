/* The state of a write transaction. Private to the store. */
#pragma once

#include "store/records/append_record.h"
#include "store/snapshot.h"
#include "store/write_transaction.h"

struct write_transaction {
    store_t *store;
    int64_t id;
    struct write_transaction *next; /* in the store's open_transactions */

    store_destination_t destination; /* its `name` points to the member below */
    char name[STORE_NAME_SIZE];
    bool is_removal;
    const resource_t *base; /* the resource that is updated or renamed */
    buffer_t summary;       /* empty to keep the previous one */
    const append_record_t *append_record;

    size_t byte_count;
    size_t quota;           /* 0 is unlimited */
    size_t available_bytes; /* within the quota */

    /* Set by the commit. */
    store_snapshot_t *replaced; /* another resource with the destination's name, or nullptr */
    store_snapshot_t *result;
};

/* Checks that `base` is still current, and that the destination may be written. Sets `replaced`.
 * Requires index_lock. */
[[nodiscard]] bool transaction_check_versions(write_transaction_t *transaction,
                                              error_info_t *error);

/* Sets `error` for a write beyond transaction->quota, and returns false. */
[[nodiscard]] bool transaction_reject_over_quota(const write_transaction_t *transaction,
                                                 error_info_t *error);
