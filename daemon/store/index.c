#include "store/index.h"

#include "common/system/log.h"
#include "store/store_state.h"

#include <string.h>

store_snapshot_t **index_get_entries(const store_t *store, size_t *count)
{
    *count = store->index.count;
    return store->index.items;
}

static int compare_key(const resource_t *resource, resource_kind_t kind, int64_t owner_id,
                       const char *name)
{
    if (resource->kind != kind)
        return resource->kind < kind ? -1 : 1;
    if (resource->owner_id != owner_id)
        return resource->owner_id < owner_id ? -1 : 1;
    return strcmp(resource->name, name);
}

/* Returns the position of the first entry that is not less than (kind, owner_id, name). */
static size_t find_lower_bound(const store_t *store, resource_kind_t kind, int64_t owner_id,
                               const char *name)
{
    size_t low = 0;
    size_t high = 0;
    store_snapshot_t **entries = index_get_entries(store, &high);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_key(&entries[middle]->resource, kind, owner_id, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

store_snapshot_t **index_get_owner_entries(const store_t *store, resource_kind_t kind,
                                           int64_t owner_id, size_t *count)
{
    store_snapshot_t **entries = index_get_entries(store, count);
    size_t first = find_lower_bound(store, kind, owner_id, "");
    *count = find_lower_bound(store, kind, owner_id + 1, "") - first;
    return *count ? entries + first : nullptr;
}

store_snapshot_t *index_find_snapshot(const store_t *store, resource_kind_t kind, int64_t owner_id,
                                      const char *name)
{
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    size_t position = find_lower_bound(store, kind, owner_id, name);
    bool is_match =
        position < count && compare_key(&entries[position]->resource, kind, owner_id, name) == 0;
    return is_match ? entries[position] : nullptr;
}

store_snapshot_t *index_require_current(const store_t *store, const resource_t *resource,
                                        error_info_t *error)
{
    store_snapshot_t *current =
        index_find_snapshot(store, resource->kind, resource->owner_id, resource->name);
    if (current && current->resource.id == resource->id)
        return current;
    error_set(error, ERROR_NOT_FOUND, "the %s \"%s\" has been deleted or replaced",
              resource_get_kind_name(resource->kind), resource->name);
    return nullptr;
}

bool index_reserve_entries(store_t *store, size_t count, error_info_t *error)
{
    store->index.failed = false;
    return ARRAY_RESERVE(&store->index, count) || fail_no_memory(error);
}

void index_retire_snapshot(store_t *store, store_snapshot_t *snapshot)
{
    snapshot->is_retired = true;
    snapshot->next_retired = store->retired_snapshots;
    store->retired_snapshots = snapshot;
}

void index_remove_snapshot(store_t *store, store_snapshot_t *snapshot)
{
    const resource_t *resource = &snapshot->resource;
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    size_t position = find_lower_bound(store, resource->kind, resource->owner_id, resource->name);
    memmove(entries + position, entries + position + 1, (count - position - 1) * sizeof *entries);
    store->index.count--;
    store->has_garbage = true;
    if (snapshot->reference_count == 0)
        snapshot_destroy(snapshot);
    else
        index_retire_snapshot(store, snapshot);
}

void index_insert_snapshot(store_t *store, store_snapshot_t *snapshot)
{
    const resource_t *resource = &snapshot->resource;
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    size_t position = find_lower_bound(store, resource->kind, resource->owner_id, resource->name);
    memmove(entries + position + 1, entries + position, (count - position) * sizeof *entries);
    entries[position] = snapshot;
    store->index.count++;
}

static bool read_resource_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    store_t *store = context;
    resource_t resource;
    store_snapshot_t *snapshot =
        snapshot_read_row(row, &resource, error) && index_reserve_entries(store, 1, error)
            ? snapshot_create(store, &resource, error)
            : nullptr;
    if (!snapshot)
        return false;
    index_insert_snapshot(store, snapshot);
    if (!resource.is_damaged &&
        manifest_read_verified(sqlite3_db_handle(row), &resource, &snapshot->manifest, error))
        return true;
    if (!resource.is_damaged && error->code != ERROR_CORRUPT)
        return false;
    snapshot->resource.is_damaged = true;
    (void)resource_report_damage(&resource, error);
    log_event_detail(LOG_LEVEL_ERROR, "resource_damaged", error->message);
    return true;
}

static bool read_reader_row(void *context, sqlite3_stmt *row, error_info_t *error)
{
    store_snapshot_t *snapshot =
        index_find_snapshot(context, (resource_kind_t)sqlite3_column_int(row, 0),
                            sqlite3_column_int64(row, 1), sql_get_text(row, 2));
    if (!snapshot)
        return fail_with_code(
            error, ERROR_CORRUPT,
            "the database is corrupt: an access list refers to the unknown resource \"%s\"",
            sql_get_text(row, 2));
    return ARRAY_PUSH(&snapshot->reader_ids, sqlite3_column_int64(row, 3)) || fail_no_memory(error);
}

bool index_load(store_t *store, error_info_t *error)
{
    return database_query(
               store->database,
               SQL("SELECT " RESOURCE_COLUMNS " FROM checked_resources ORDER BY kind, owner, name"),
               read_resource_row, store, error) &&
           database_query(store->database,
                          SQL("SELECT kind, owner, name, reader FROM readers "
                              "JOIN resources ON id = resource"),
                          read_reader_row, store, error);
}

void index_release(store_t *store)
{
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++)
        snapshot_destroy(entries[i]);
    ARRAY_RELEASE(&store->index);
}
