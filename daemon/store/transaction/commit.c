/* Publishes write transactions. The functions are declared in write_transaction.h. */
#include "store/transaction/transaction_state.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "store/index.h"
#include "store/store_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A counter would repeat after a restore, so the tag is random. */
static int64_t generate_version_tag(void)
{
    uint64_t bits = 0;
    arc4random_buf(&bits, sizeof bits);
    return (int64_t)(bits >> 1 | 1);
}

static bool create_result(write_transaction_t *transaction, error_info_t *error)
{
    const store_destination_t *destination = &transaction->destination;
    resource_t next = transaction->base ? *transaction->base
                                        : (resource_t){.kind = destination->kind,
                                                       .owner_id = destination->owner_id,
                                                       .job_id = destination->job_id,
                                                       .created = get_unix_time(),
                                                       .summary = "{}"};
    if (!transaction->base || strcmp(next.name, destination->name) == 0) /* not a rename */
        next.version++;
    snprintf(next.name, sizeof next.name, "%s", destination->name);
    next.version_tag = generate_version_tag();
    if (transaction->summary.size > 0)
        next.summary = transaction->summary.data;
    transaction->result = snapshot_create(transaction->store, &next, error);
    return transaction->result != nullptr;
}

static bool conflicts_with(const write_transaction_t *transaction, const resource_t *resource)
{
    return resource &&
           (resource == transaction->base || resource == (const resource_t *)transaction->replaced);
}

static bool check_transactions(write_transaction_t *const *transactions, size_t count,
                               error_info_t *error)
{
    store_t *store = transactions[0]->store;
    pthread_mutex_lock(&store->index_lock);
    bool ok = index_reserve_entries(store, count, error);
    for (size_t i = 0; ok && i < count; i++) {
        const write_transaction_t *transaction = transactions[i];
        ok = transaction_check_versions(transactions[i], error);
        for (size_t j = 0; ok && j < i; j++)
            if (conflicts_with(transactions[j], transaction->base) ||
                conflicts_with(transactions[j], (const resource_t *)transaction->replaced))
                ok = fail_with_code(error, ERROR_CONFLICT, "one commit changes \"%s\" twice",
                                    transaction->name);
    }
    pthread_mutex_unlock(&store->index_lock);
    return ok;
}

/* A commit derives the new checksum from the stored rows, which would conceal damage to them. */
static bool verify_base(sqlite3 *writer, const resource_t *base, error_info_t *error)
{
    int64_t checksum = 0;
    return sql_query_integer(writer,
                             SQL("SELECT checksum_sum(checksum(key, size, checksum)) FROM parts "
                                 "WHERE resource = ? AND died IS NULL",
                                 SQL_INTEGER(base->id)),
                             &checksum, error) &&
           (checksum == base->checksum || resource_report_damage(base, error));
}

static bool insert_resource(sqlite3 *writer, resource_t *resource, error_info_t *error)
{
    return sql_query_integer(
        writer,
        SQL("INSERT INTO resources (kind, owner, name, version, job, bytes, summary, created) "
            "VALUES (?, ?, ?, 0, ?, 0, '', ?) RETURNING id",
            SQL_INTEGER(resource->kind), SQL_INTEGER(resource->owner_id), SQL_TEXT(resource->name),
            SQL_INTEGER(resource->job_id), SQL_REAL(resource->created)),
        &resource->id, error);
}

/* Assigns the transaction's blobs to the resource's new version. */
static bool attach_blobs(const write_transaction_t *transaction, sqlite3 *writer,
                         error_info_t *error)
{
    static const char *const STATEMENTS[] = {
        "UPDATE parts SET died = ?2 WHERE resource = ?1 AND died IS NULL "
        "AND key IN (SELECT key FROM parts WHERE draft = ?3)",
        "UPDATE parts SET resource = ?1, born = ?2, draft = NULL WHERE draft = ?3 AND size >= 0",
        "DELETE FROM parts WHERE draft = ?3",
    };
    resource_t *resource = &transaction->result->resource;
    blob_manifest_t *manifest = &transaction->result->manifest;
    for (size_t i = 0; i < ARRAY_SIZE(STATEMENTS); i++)
        if (!sql_execute(writer,
                         SQL(STATEMENTS[i], SQL_INTEGER(resource->id),
                             SQL_INTEGER(resource->version), SQL_INTEGER(transaction->id)),
                         error))
            return false;
    if (!manifest_read(writer, resource, manifest, error))
        return false;
    resource->byte_count = manifest->byte_count;
    resource->checksum = manifest->checksum;
    return sql_execute(
        writer,
        SQL("UPDATE resources SET (name, version, version_tag, checksum, bytes, summary) = "
            "(?, ?, ?, ?, ?, ?) WHERE id = ?",
            SQL_TEXT(resource->name), SQL_INTEGER(resource->version),
            SQL_INTEGER(resource->version_tag), SQL_INTEGER(resource->checksum),
            SQL_INTEGER(resource->byte_count), SQL_TEXT(resource->summary),
            SQL_INTEGER(resource->id)),
        error);
}

static bool save_transaction(write_transaction_t *transaction, sqlite3 *writer, error_info_t *error)
{
    const store_snapshot_t *replaced = transaction->replaced;
    if (replaced && !resource_delete_rows(writer, &replaced->resource, error))
        return false;
    if (transaction->is_removal)
        return true;
    if (!create_result(transaction, error))
        return false;
    resource_t *resource = &transaction->result->resource;
    return (transaction->base ? verify_base(writer, transaction->base, error)
                              : insert_resource(writer, resource, error)) &&
           attach_blobs(transaction, writer, error) &&
           (!replaced ||
            resource_save_readers(writer, resource->id, &replaced->reader_ids, error)) &&
           (!transaction->append_record ||
            append_record_insert(writer, resource->id, transaction->append_record, error));
}

/* Checks the quota again at commit, because concurrent transactions were each checked alone. A
 * change that does not grow the resource is always allowed. */
static bool check_quota(const write_transaction_t *transaction, sqlite3 *writer,
                        error_info_t *error)
{
    const resource_t *previous =
        transaction->base ? transaction->base : (const resource_t *)transaction->replaced;
    if (transaction->quota == 0 || transaction->is_removal ||
        transaction->result->resource.byte_count <= (previous ? previous->byte_count : 0))
        return true;
    int64_t used_bytes = 0;
    return sql_query_integer(writer,
                             SQL("SELECT sum(bytes) FROM resources WHERE owner = ?",
                                 SQL_INTEGER(transaction->destination.owner_id)),
                             &used_bytes, error) &&
           ((size_t)used_bytes <= transaction->quota ||
            transaction_reject_over_quota(transaction, error));
}

static bool save_transactions(write_transaction_t *const *transactions, size_t count,
                              error_info_t *error)
{
    database_t *database = transactions[0]->store->database;
    sqlite3 *writer = database_begin_transaction(database, COMMIT_DURABLE, error);
    bool ok = writer != nullptr;
    for (size_t i = 0; ok && i < count; i++)
        ok = save_transaction(transactions[i], writer, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = check_quota(transactions[i], writer, error);
    return writer && database_end_transaction(database, ok, error);
}

/* Requires index_lock. */
static void publish_transaction(write_transaction_t *transaction)
{
    store_t *store = transaction->store;
    store_snapshot_t *result = transaction->result;
    store_snapshot_t *reader_source =
        transaction->replaced ? transaction->replaced : (store_snapshot_t *)transaction->base;
    if (result && reader_source) {
        result->reader_ids = reader_source->reader_ids;
        reader_source->reader_ids = (resource_reader_list_t){};
    }
    if (transaction->replaced)
        index_remove_snapshot(store, transaction->replaced);
    if (transaction->base)
        index_remove_snapshot(store, (store_snapshot_t *)transaction->base);
    if (result) {
        result->reference_count = 1; /* the transaction's */
        index_insert_snapshot(store, result);
    }
}

bool transaction_commit_all(write_transaction_t *const *transactions, size_t count,
                            error_info_t *error)
{
    if (count == 0)
        return true;
    store_t *store = transactions[0]->store;
    pthread_mutex_lock(&store->change_lock);
    bool ok = check_transactions(transactions, count, error) &&
              save_transactions(transactions, count, error);
    pthread_mutex_lock(&store->index_lock);
    for (size_t i = 0; i < count; i++) {
        if (ok) {
            publish_transaction(transactions[i]);
        } else {
            snapshot_destroy(transactions[i]->result);
            transactions[i]->result = nullptr;
        }
    }
    pthread_mutex_unlock(&store->index_lock);
    pthread_mutex_unlock(&store->change_lock);
    return ok;
}

const resource_t *transaction_get_result(const write_transaction_t *transaction)
{
    return (const resource_t *)transaction->result;
}

const resource_t *transaction_commit(write_transaction_t *transaction, const json_t *summary,
                                     error_info_t *error)
{
    bool ok = (!summary || transaction_set_summary(transaction, summary, error)) &&
              transaction_commit_all(&transaction, 1, error);
    return ok ? resource_retain(transaction_get_result(transaction)) : nullptr;
}
