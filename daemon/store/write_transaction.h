/* Creates, updates, renames and removes resources. A write transaction stores its blobs in short
 * SQLite transactions, invisibly, and publishes them in one commit. It therefore does not block
 * other writers, and a crash leaves the previous version intact. It is not thread safe. */
#pragma once

#include "store/resource.h"

typedef struct write_transaction write_transaction_t;

/* Values of `expected_tag`, other than the version_tag of a resource. */
constexpr int64_t TAG_ANY = 0;
constexpr int64_t TAG_ABSENT = -1;

typedef struct {
    resource_kind_t kind;
    int64_t owner_id;
    const char *name;
    bool replace;   /* the new resource inherits the readers of the old one */
    int64_t job_id; /* or 0; a job that is rerun after a crash may replace its own output */
    /* The version that the write replaces. If the name holds another at the commit, that fails with
     * ERROR_PRECONDITION_FAILED. */
    int64_t expected_tag;
    bool is_staged; /* the name may start with STAGED_NAME_PREFIX */
    /* The bytes by which a staged write may exceed the quota, because publishing it frees them. */
    size_t replaced_bytes;
} store_destination_t;

/* Returns the version_tag of the resource with the destination's name, or TAG_ABSENT. */
int64_t store_get_version_tag(store_t *store, const store_destination_t *destination);

/* Checks that the name is valid, and is unused or may be replaced. */
[[nodiscard]] bool store_check_destination(store_t *store, const store_destination_t *destination,
                                           error_info_t *error);

/* Begins a transaction that creates a resource. */
[[nodiscard]] write_transaction_t *transaction_begin_create(store_t *store,
                                                            const store_destination_t *destination,
                                                            error_info_t *error);

/* Begins a transaction that adds, overwrites and removes blobs of `resource`. Blocks until any
 * other update of that resource is closed. */
[[nodiscard]] write_transaction_t *transaction_begin_update(const resource_t *resource,
                                                            error_info_t *error);

/* Begins a transaction that moves `resource` to `destination`, which must have the same kind and
 * owner. It keeps its id and `version`, so the transaction must not write blobs. Blocks as
 * transaction_begin_update does. */
[[nodiscard]] write_transaction_t *transaction_begin_rename(const resource_t *resource,
                                                            const store_destination_t *destination,
                                                            error_info_t *error);

/* Begins a transaction that deletes the resource at `destination`, if there is one, under the same
 * conditions as replacing it. Commit it with transaction_commit_all. */
[[nodiscard]] write_transaction_t *transaction_begin_remove(store_t *store,
                                                            const store_destination_t *destination,
                                                            error_info_t *error);

/* Returns the current version of the resource being updated, or nullptr for a new resource. */
const resource_t *transaction_get_base(const write_transaction_t *transaction);

/* A transaction may write or remove each key at most once. */
[[nodiscard]] bool transaction_write_blob(write_transaction_t *transaction, const char *key,
                                          const void *bytes, size_t size, error_info_t *error);
[[nodiscard]] bool transaction_write_json(write_transaction_t *transaction, const char *key,
                                          const json_t *value, error_info_t *error);
[[nodiscard]] bool transaction_remove_blob(write_transaction_t *transaction, const char *key,
                                           error_info_t *error);

/* `summary` is a small object that is shown in lists. By default the previous one is kept. */
[[nodiscard]] bool transaction_set_summary(write_transaction_t *transaction, const json_t *summary,
                                           error_info_t *error);

/* Publishes all of `transactions` or, on failure, none. A transaction is committed at most once. */
[[nodiscard]] bool transaction_commit_all(write_transaction_t *const *transactions, size_t count,
                                          error_info_t *error);

/* Returns the snapshot that the commit created, which is valid until transaction_close. */
const resource_t *transaction_get_result(const write_transaction_t *transaction);

/* Sets `summary` unless it is nullptr, commits, and returns the new snapshot, which the caller
 * closes. */
[[nodiscard]] const resource_t *transaction_commit(write_transaction_t *transaction,
                                                   const json_t *summary, error_info_t *error);

/* Frees the transaction and discards its uncommitted blobs. Accepts nullptr. */
void transaction_close(write_transaction_t *transaction);
