#include "store/write_transaction.h"

#include "common/macros.h"
#include "common/system/files.h"
#include "common/text/json.h"
#include "store/database/checksum.h"
#include "store/index.h"
#include "store/store_state.h"
#include "store/transaction/transaction_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t BLOB_CHUNK_BYTES = (size_t)4 << 20;
static_assert(BLOB_CHUNK_BYTES % CHECKSUM_BLOCK_BYTES == 0);

static store_snapshot_t *find_current_snapshot(const store_t *store,
                                               const store_destination_t *destination)
{
    return index_find_snapshot(store, destination->kind, destination->owner_id, destination->name);
}

static int64_t get_version_tag(const store_snapshot_t *current)
{
    return current ? current->resource.version_tag : TAG_ABSENT;
}

static bool check_expected_tag(const store_destination_t *destination,
                               const store_snapshot_t *current, error_info_t *error)
{
    int64_t expected_tag = destination->expected_tag;
    if (expected_tag == TAG_ANY || expected_tag == get_version_tag(current))
        return true;
    const char *change = expected_tag == TAG_ABSENT ? "created" : "changed";
    return fail_with_code(error, ERROR_PRECONDITION_FAILED,
                          "the %s \"%s\" was %s by another request or job after this write was "
                          "submitted, and is left as it is",
                          resource_get_kind_name(destination->kind), destination->name,
                          current ? change : "deleted");
}

/* Checks that `destination` may supersede `current`, which may be nullptr. */
static bool check_replaceable(const store_destination_t *destination,
                              const store_snapshot_t *current, error_info_t *error)
{
    /* An append by a user makes the job's output no longer its own. */
    if (current && destination->job_id != 0 && current->resource.job_id == destination->job_id &&
        (current->resource.version == 1 || destination->kind == RESOURCE_CHAIN))
        return true;
    if (!current || destination->replace)
        return check_expected_tag(destination, current, error);
    error_set(error, ERROR_CONFLICT,
              "the %s \"%s\" already exists; choose another name, or set replace to true",
              resource_get_kind_name(destination->kind), destination->name);
    error_set_field(error, "replace");
    return false;
}

static bool check_destination_name(const store_destination_t *destination, error_info_t *error)
{
    const char *name = destination->name;
    if (destination->is_staged && *name == STAGED_NAME_PREFIX && strlen(name) < STORE_NAME_SIZE)
        return true;
    return store_check_name(name, resource_get_kind_name(destination->kind), error);
}

bool store_check_destination(store_t *store, const store_destination_t *destination,
                             error_info_t *error)
{
    if (!check_destination_name(destination, error) ||
        !database_check_writable(store->database, error))
        return false;
    pthread_mutex_lock(&store->index_lock);
    bool ok = check_replaceable(destination, find_current_snapshot(store, destination), error);
    pthread_mutex_unlock(&store->index_lock);
    return ok;
}

int64_t store_get_version_tag(store_t *store, const store_destination_t *destination)
{
    pthread_mutex_lock(&store->index_lock);
    int64_t tag = get_version_tag(find_current_snapshot(store, destination));
    pthread_mutex_unlock(&store->index_lock);
    return tag;
}

bool transaction_check_versions(write_transaction_t *transaction, error_info_t *error)
{
    const resource_t *base = transaction->base;
    if (base && !index_require_current(transaction->store, base, error))
        return false;
    store_snapshot_t *current =
        find_current_snapshot(transaction->store, &transaction->destination);
    bool is_update = base && (const resource_t *)current == base;
    transaction->replaced = is_update ? nullptr : current;
    return is_update ? check_expected_tag(&transaction->destination, current, error)
                     : check_replaceable(&transaction->destination, current, error);
}

static write_transaction_t *
begin_transaction(store_t *store, const store_destination_t *destination, error_info_t *error)
{
    size_t used_bytes = 0;
    size_t quota = 0;
    if (!store_get_storage_usage(store, destination->owner_id, &used_bytes, &quota, error))
        return nullptr;
    quota += quota ? destination->replaced_bytes : 0;
    write_transaction_t *transaction = malloc(sizeof *transaction);
    if (!transaction) {
        error_set_no_memory(error);
        return nullptr;
    }
    pthread_mutex_lock(&store->index_lock);
    const store_snapshot_t *current = find_current_snapshot(store, destination);
    size_t other_bytes = used_bytes - MIN(used_bytes, current ? current->resource.byte_count : 0);
    *transaction = (write_transaction_t){.store = store,
                                         .id = ++store->last_transaction_id,
                                         .next = store->open_transactions,
                                         .destination = *destination,
                                         .quota = quota,
                                         .available_bytes =
                                             quota ? quota - MIN(quota, other_bytes) : SIZE_MAX};
    snprintf(transaction->name, sizeof transaction->name, "%s", destination->name);
    transaction->destination.name = transaction->name;
    store->open_transactions = transaction;
    pthread_mutex_unlock(&store->index_lock);
    return transaction;
}

write_transaction_t *transaction_begin_create(store_t *store,
                                              const store_destination_t *destination,
                                              error_info_t *error)
{
    return store_check_destination(store, destination, error)
               ? begin_transaction(store, destination, error)
               : nullptr;
}

write_transaction_t *transaction_begin_remove(store_t *store,
                                              const store_destination_t *destination,
                                              error_info_t *error)
{
    write_transaction_t *transaction = transaction_begin_create(store, destination, error);
    if (transaction)
        transaction->is_removal = true;
    return transaction;
}

static bool has_open_update(const store_t *store, int64_t id)
{
    for (const write_transaction_t *transaction = store->open_transactions; transaction;
         transaction = transaction->next)
        if (transaction->base && transaction->base->id == id)
            return true;
    return false;
}

/* Sets the base of `transaction` to the current version of `resource`, or closes it. */
static write_transaction_t *acquire_base(write_transaction_t *transaction,
                                         const resource_t *resource, error_info_t *error)
{
    if (!transaction)
        return nullptr;
    store_t *store = transaction->store;
    pthread_mutex_lock(&store->index_lock);
    while (has_open_update(store, resource->id))
        pthread_cond_wait(&store->transaction_closed, &store->index_lock);
    store_snapshot_t *current = index_require_current(store, resource, error);
    if (current)
        transaction->base = resource_retain(&current->resource);
    pthread_mutex_unlock(&store->index_lock);
    if (current)
        return transaction;
    transaction_close(transaction);
    return nullptr;
}

write_transaction_t *transaction_begin_update(const resource_t *resource, error_info_t *error)
{
    store_destination_t destination = {
        .kind = resource->kind, .owner_id = resource->owner_id, .name = resource->name};
    store_t *store = ((const store_snapshot_t *)resource)->store;
    return acquire_base(begin_transaction(store, &destination, error), resource, error);
}

write_transaction_t *transaction_begin_rename(const resource_t *resource,
                                              const store_destination_t *destination,
                                              error_info_t *error)
{
    store_t *store = ((const store_snapshot_t *)resource)->store;
    return acquire_base(transaction_begin_create(store, destination, error), resource, error);
}

const resource_t *transaction_get_base(const write_transaction_t *transaction)
{
    return transaction->base;
}

bool transaction_set_summary(write_transaction_t *transaction, const json_t *summary,
                             error_info_t *error)
{
    buffer_clear(&transaction->summary);
    buffer_append_json(&transaction->summary, summary);
    return !transaction->summary.failed || fail_no_memory(error);
}

bool transaction_reject_over_quota(const write_transaction_t *transaction, error_info_t *error)
{
    return fail_with_code(error, ERROR_TOO_LARGE,
                          "the write would exceed the storage quota of %.1f MiB; delete a "
                          "resource, or ask an administrator to raise storage_quota",
                          (double)(transaction->quota - transaction->destination.replaced_bytes) /
                              (1 << 20));
}

static bool insert_chunk(const write_transaction_t *transaction, sqlite3 *writer, const char *key,
                         const char *bytes, size_t size, const buffer_t *checksums, size_t start,
                         int64_t *blob_id, error_info_t *error)
{
    if (start == 0 &&
        !sql_query_integer(writer,
                           SQL("INSERT INTO parts (draft, key, size, checksum, block_checksums) "
                               "VALUES (?1, ?2, ?3, checksum(?4), ?4) RETURNING id",
                               SQL_INTEGER(transaction->id), SQL_TEXT(key), SQL_INTEGER(size),
                               SQL_BLOB(buffer_get_text(checksums), checksums->size)),
                           blob_id, error))
        return false;
    return size == 0 ||
           sql_execute(writer,
                       SQL("INSERT INTO pieces VALUES (NULL, ?, ?, ?)", SQL_INTEGER(*blob_id),
                           SQL_INTEGER(start),
                           SQL_BLOB(bytes + start, MIN(BLOB_CHUNK_BYTES, size - start))),
                       error);
}

bool transaction_write_blob(write_transaction_t *transaction, const char *key, const void *bytes,
                            size_t size, error_info_t *error)
{
    const store_t *store = transaction->store;
    transaction->byte_count += size;
    if (transaction->byte_count > transaction->available_bytes)
        return transaction_reject_over_quota(transaction, error);
    buffer_t checksums = {};
    checksum_append_blocks(bytes, size, &checksums);
    bool ok = !checksums.failed || fail_no_memory(error);
    int64_t blob_id = 0;
    for (size_t start = 0; ok && (start == 0 || start < size); start += BLOB_CHUNK_BYTES) {
        sqlite3 *writer = disk_check_free_space(store->options.directory,
                                                MIN(BLOB_CHUNK_BYTES, size - start), error)
                              ? database_begin_transaction(store->database, COMMIT_LAZY, error)
                              : nullptr;
        ok = writer && database_end_transaction(store->database,
                                                insert_chunk(transaction, writer, key, bytes, size,
                                                             &checksums, start, &blob_id, error),
                                                error);
    }
    buffer_release(&checksums);
    return ok;
}

bool transaction_write_json(write_transaction_t *transaction, const char *key, const json_t *value,
                            error_info_t *error)
{
    buffer_t text = {};
    buffer_append_json(&text, value);
    bool ok = text.failed ? fail_no_memory(error)
                          : transaction_write_blob(transaction, key, text.data, text.size, error);
    buffer_release(&text);
    return ok;
}

bool transaction_remove_blob(write_transaction_t *transaction, const char *key, error_info_t *error)
{
    return database_execute(transaction->store->database, COMMIT_LAZY,
                            SQL("INSERT INTO parts (draft, key, size) VALUES (?, ?, -1)",
                                SQL_INTEGER(transaction->id), SQL_TEXT(key)),
                            error);
}

void transaction_close(write_transaction_t *transaction)
{
    if (!transaction)
        return;
    store_t *store = transaction->store;
    pthread_mutex_lock(&store->index_lock);
    write_transaction_t **link = &store->open_transactions;
    while (*link != transaction)
        link = &(*link)->next;
    *link = transaction->next;
    pthread_cond_broadcast(&store->transaction_closed);
    pthread_mutex_unlock(&store->index_lock);
    if (!transaction->result)
        store->has_garbage = true;
    resource_close(transaction->base);
    resource_close(transaction_get_result(transaction));
    buffer_release(&transaction->summary);
    free(transaction);
}
