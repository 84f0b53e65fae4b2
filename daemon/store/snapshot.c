#include "store/snapshot.h"

#include "store/object_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

store_snapshot_t *snapshot_create(store_t *store, const resource_t *resource, error_info_t *error)
{
    size_t summary_size = strlen(resource->summary) + 1;
    store_snapshot_t *snapshot = calloc(1, sizeof *snapshot + summary_size);
    if (!snapshot) {
        error_set_no_memory(error);
        return nullptr;
    }
    snapshot->store = store;
    snapshot->resource = *resource;
    snapshot->resource.summary = memcpy(snapshot + 1, resource->summary, summary_size);
    return snapshot;
}

void snapshot_destroy(store_snapshot_t *snapshot)
{
    if (!snapshot)
        return;
    snapshot_evict_object(snapshot);
    manifest_release(&snapshot->manifest);
    ARRAY_RELEASE(&snapshot->reader_ids);
    free(snapshot);
}

bool snapshot_read_row(sqlite3_stmt *row, resource_t *resource, error_info_t *error)
{
    int64_t kind = sqlite3_column_int64(row, 1);
    if (kind < RESOURCE_CATALOGUE || kind > RESOURCE_CHAIN)
        return fail_with_code(error, ERROR_CORRUPT,
                              "the database is corrupt: the resource \"%s\" has the kind %lld",
                              sql_get_text(row, 3), (long long)kind);
    *resource = (resource_t){.id = sqlite3_column_int64(row, 0),
                             .kind = (resource_kind_t)kind,
                             .owner_id = sqlite3_column_int64(row, 2),
                             .version_tag = 1,
                             .summary = "{}",
                             .is_damaged = !sqlite3_column_int(row, 11)};
    snprintf(resource->name, sizeof resource->name, "%s", sql_get_text(row, 3));
    if (resource->is_damaged)
        return true;
    resource->version = sqlite3_column_int64(row, 4);
    resource->job_id = sqlite3_column_int64(row, 5);
    resource->byte_count = (size_t)sqlite3_column_int64(row, 6);
    resource->summary = sql_get_text(row, 7);
    resource->created = sqlite3_column_double(row, 8);
    resource->version_tag = sqlite3_column_int64(row, 9);
    resource->checksum = sqlite3_column_int64(row, 10);
    return true;
}
