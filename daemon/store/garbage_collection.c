#include "store/garbage_collection.h"

#include "common/system/clock.h"
#include "store/store_state.h"
#include "store/transaction/transaction_state.h"

/* Free pages that are kept for reuse by the next write: 1 MiB. */
constexpr int64_t MAX_FREE_PAGES = 32;

/* A blob that is no longer current, or is not committed. */
typedef struct {
    int64_t id;
    int64_t resource_id;
    int64_t min_version;
    int64_t end_version;
    int64_t transaction_id; /* 0 if it is committed */
} obsolete_blob_t;

typedef ARRAY(obsolete_blob_t) obsolete_blob_list_t;

static bool read_obsolete_blob_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    obsolete_blob_t blob = {sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                            sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3),
                            sqlite3_column_int64(row, 4)};
    obsolete_blob_list_t *blobs = context;
    return ARRAY_PUSH(blobs, blob) || fail_no_memory(error);
}

/* Removes from `blobs` those of a version of a resource, or of `transaction_id` if that is not 0.
 */
static void exclude_blobs(obsolete_blob_list_t *blobs, int64_t resource_id, int64_t version,
                          int64_t transaction_id)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < blobs->count; i++) {
        const obsolete_blob_t *blob = &blobs->items[i];
        bool is_referenced = transaction_id != 0
                                 ? blob->transaction_id == transaction_id
                                 : blob->resource_id == resource_id &&
                                       version >= blob->min_version && version < blob->end_version;
        if (!is_referenced)
            blobs->items[kept_count++] = *blob;
    }
    blobs->count = kept_count;
}

static bool exclude_input_row(void *blobs, sqlite3_stmt *row, error_info_t *)
{
    exclude_blobs(blobs, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), 0);
    return true;
}

/* Jobs are examined last, because a job's record takes over from a snapshot that it then closes. */
static bool find_garbage(store_t *store, obsolete_blob_list_t *blobs, error_info_t *error)
{
    if (!database_query(store->database,
                        SQL("SELECT id, resource, born, died, 0 FROM parts WHERE died IS NOT NULL "
                            "UNION ALL SELECT id, 0, 0, 0, draft FROM parts "
                            "WHERE draft IS NOT NULL"),
                        read_obsolete_blob_row, blobs, error))
        return false;
    /* change_lock waits for a commit that has ended a blob but has not yet retired its snapshot. */
    pthread_mutex_lock(&store->change_lock);
    pthread_mutex_lock(&store->index_lock);
    for (const store_snapshot_t *snapshot = store->retired_snapshots; snapshot;
         snapshot = snapshot->next_retired)
        exclude_blobs(blobs, snapshot->resource.id, snapshot->resource.version, 0);
    for (const write_transaction_t *transaction = store->open_transactions; transaction;
         transaction = transaction->next)
        exclude_blobs(blobs, 0, 0, transaction->id);
    pthread_mutex_unlock(&store->index_lock);
    pthread_mutex_unlock(&store->change_lock);
    return blobs->count == 0 ||
           database_query(store->database,
                          SQL("SELECT value ->> 'id', value ->> 'version' "
                              "FROM jobs INDEXED BY jobs_in_brief, json_each(inputs) "
                              "WHERE phase IN ('QUEUED', 'EXECUTING')"),
                          exclude_input_row, blobs, error);
}

/* Deletes some chunks of `blob`, and the blob itself after the last. */
static bool delete_chunks(sqlite3 *writer, const obsolete_blob_t *blob, bool *is_finished,
                          error_info_t *error)
{
    const int chunks_per_transaction = 8;
    int64_t is_garbage = 0; /* it is not, if its transaction was committed since it was listed */
    bool ok = sql_query_integer(writer,
                                SQL("SELECT iif(?2, draft = ?2, died IS NOT NULL) FROM parts "
                                    "WHERE id = ?1",
                                    SQL_INTEGER(blob->id), SQL_INTEGER(blob->transaction_id)),
                                &is_garbage, error);
    *is_finished = true;
    if (!ok || !is_garbage)
        return ok;
    ok = sql_execute(
        writer,
        SQL("DELETE FROM pieces WHERE id IN (SELECT id FROM pieces WHERE part = ? LIMIT ?)",
            SQL_INTEGER(blob->id), SQL_INTEGER(chunks_per_transaction)),
        error);
    *is_finished = sqlite3_changes(writer) < chunks_per_transaction;
    return ok && (!*is_finished ||
                  sql_execute(writer, SQL("DELETE FROM parts WHERE id = ?", SQL_INTEGER(blob->id)),
                              error));
}

static bool delete_blob(database_t *database, const obsolete_blob_t *blob, double deadline,
                        error_info_t *error)
{
    for (bool is_finished = false; !is_finished && get_monotonic_time() < deadline;) {
        sqlite3 *writer = database_begin_transaction(database, COMMIT_LAZY, error);
        if (!writer || !database_end_transaction(
                           database, delete_chunks(writer, blob, &is_finished, error), error))
            return false;
    }
    return true;
}

static bool shrink_file(store_t *store, double deadline, error_info_t *error)
{
    const int64_t pages_per_transaction = 128;
    database_t *database = store->database;
    int64_t free_page_count = 0;
    if (!database_query_integer(database, SQL("PRAGMA freelist_count"), &free_page_count, error))
        return false;
    store->checkpoint_pending |= free_page_count > MAX_FREE_PAGES;
    if (!store->checkpoint_pending)
        return true;
    for (; free_page_count > 0 && get_monotonic_time() < deadline;
         free_page_count -= pages_per_transaction)
        if (!database_execute(database, COMMIT_LAZY, SQL("PRAGMA incremental_vacuum(128)"), error))
            return false;
    store->checkpoint_pending = free_page_count > 0 || !database_checkpoint(database);
    return true;
}

bool store_collect_garbage(store_t *store, error_info_t *error)
{
    double deadline = get_monotonic_time() + 1;
    if (pthread_mutex_trylock(&store->collection_lock) != 0)
        return true;
    store->has_garbage = false;
    obsolete_blob_list_t blobs = {};
    bool ok = find_garbage(store, &blobs, error);
    /* A blob whose pages are corrupt must not keep the others from being deleted. */
    for (size_t i = 0; ok && i < blobs.count; i++)
        ok = delete_blob(store->database, &blobs.items[i], deadline, error) ||
             error->code == ERROR_CORRUPT;
    ok = ok && shrink_file(store, deadline, error);
    if (!ok)
        store_free_reserve(store, error);
    if (ok ? store->checkpoint_pending || get_monotonic_time() >= deadline
           : error->code != ERROR_CORRUPT)
        store->has_garbage = true;
    ARRAY_RELEASE(&blobs);
    pthread_mutex_unlock(&store->collection_lock);
    return ok;
}
