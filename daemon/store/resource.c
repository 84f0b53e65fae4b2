/* Opens, lists, shares and deletes resources. */
#include "store/resource.h"

#include "common/text/suggestion.h"
#include "store/index.h"
#include "store/store_state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *resource_get_kind_name(resource_kind_t kind)
{
    static const char *const NAMES[] = {"", "catalogue", "model", "chain"};
    return NAMES[kind];
}

bool resource_report_damage(const resource_t *resource, error_info_t *error)
{
    return fail_with_code(error, ERROR_CORRUPT,
                          "the %s \"%s\" is damaged (corrupt data that does not match its "
                          "checksum); delete or replace it, or restore a backup",
                          resource_get_kind_name(resource->kind), resource->name);
}

static bool is_staged(const store_snapshot_t *snapshot)
{
    return snapshot->resource.name[0] == STAGED_NAME_PREFIX;
}

static bool can_read(const store_snapshot_t *snapshot, int64_t user_id)
{
    for (size_t i = 0; i < snapshot->reader_ids.count; i++)
        if (snapshot->reader_ids.items[i] == user_id ||
            snapshot->reader_ids.items[i] == READER_ALL_USERS)
            return true;
    return snapshot->resource.owner_id == user_id;
}

/* Returns the id of the owner in `reference`, or 0 if there is no such user, and sets `*name` to
 * the rest. */
static int64_t split_reference(store_t *store, int64_t user_id, const char *reference,
                               const char **name)
{
    const char *colon = strchr(reference, ':');
    *name = colon ? colon + 1 : reference;
    if (!colon)
        return user_id;
    char owner_name[STORE_NAME_SIZE + 1];
    snprintf(owner_name, sizeof owner_name, "%.*s", (int)(colon - reference), reference);
    store_user_t owner;
    return store_find_user_by_name(store, owner_name, &owner) ? owner.id : 0;
}

static void set_not_found_error(const store_t *store, const resource_t *requested, int64_t user_id,
                                const char *reference, error_info_t *error)
{
    const size_t max_candidates = 1000; /* bounds the time that index_lock is held */
    suggestion_t suggestion = {.input = requested->name};
    size_t count = 0;
    store_snapshot_t **entries =
        index_get_owner_entries(store, requested->kind, requested->owner_id, &count);
    for (size_t i = 0; i < count && count <= max_candidates; i++)
        if (can_read(entries[i], user_id) && !is_staged(entries[i]))
            suggestion_add_candidate(&suggestion, entries[i]->resource.name);
    error_set(error, ERROR_NOT_FOUND, "there is no %s \"%.210s\"",
              resource_get_kind_name(requested->kind), reference);
    if (suggestion_is_likely(&suggestion))
        error_append_message(error, "; did you mean \"%s\"?", suggestion.nearest);
}

/* Returns the owner of a resource called `name` that `user_id` can read, or 0. */
static int64_t find_shared_owner(const store_t *store, resource_kind_t kind, const char *name,
                                 int64_t user_id)
{
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++) {
        const resource_t *candidate = &entries[i]->resource;
        if (candidate->kind == kind && can_read(entries[i], user_id) &&
            strcmp(candidate->name, name) == 0)
            return candidate->owner_id;
    }
    return 0;
}

const resource_t *resource_open(store_t *store, int64_t user_id, resource_kind_t kind,
                                const char *reference, error_info_t *error)
{
    const char *name = nullptr;
    int64_t owner_id = split_reference(store, user_id, reference, &name);
    int64_t shared_owner_id = 0;
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t *snapshot = index_find_snapshot(store, kind, owner_id, name);
    if (snapshot && can_read(snapshot, user_id)) {
        snapshot->reference_count++;
    } else {
        resource_t requested = {.kind = kind, .owner_id = owner_id};
        snprintf(requested.name, sizeof requested.name, "%s", name);
        set_not_found_error(store, &requested, user_id, reference, error);
        shared_owner_id = find_shared_owner(store, kind, name, user_id);
        snapshot = nullptr;
    }
    pthread_mutex_unlock(&store->index_lock);
    store_user_t shared_owner;
    if (shared_owner_id && store_find_user(store, shared_owner_id, &shared_owner))
        error_set(error, error->code, "there is no %s \"%.210s\"; did you mean \"%s:%s\"?",
                  resource_get_kind_name(kind), reference, shared_owner.name, name);
    return (const resource_t *)snapshot;
}

static bool has_version(const store_snapshot_t *snapshot, const resource_t *description)
{
    return snapshot && snapshot->resource.id == description->id &&
           snapshot->resource.version == description->version;
}

static const resource_t *load_retired_version(store_t *store, const resource_t *description,
                                              error_info_t *error)
{
    store_snapshot_t *snapshot = snapshot_create(store, description, error);
    if (!snapshot)
        return nullptr;
    snapshot->reference_count = 1;
    pthread_mutex_lock(&store->index_lock);
    index_retire_snapshot(store, snapshot);
    pthread_mutex_unlock(&store->index_lock);
    sqlite3 *reader = database_acquire_reader(store->database, error);
    bool ok = reader && manifest_read_verified(reader, description, &snapshot->manifest, error);
    if (reader)
        database_release_reader(store->database, reader);
    snapshot->resource.byte_count = snapshot->manifest.byte_count;
    if (ok)
        return &snapshot->resource;
    if (error->code == ERROR_CORRUPT)
        error_set(error, ERROR_PRECONDITION_FAILED,
                  "the %s \"%s\" has changed, and its version %lld is no longer stored intact",
                  resource_get_kind_name(description->kind), description->name,
                  (long long)description->version);
    resource_close(&snapshot->resource);
    return nullptr;
}

const resource_t *resource_open_version(store_t *store, const resource_t *description,
                                        error_info_t *error)
{
    pthread_mutex_lock(&store->index_lock);
    const store_snapshot_t *current =
        index_find_snapshot(store, description->kind, description->owner_id, description->name);
    const resource_t *resource =
        has_version(current, description) ? resource_retain(&current->resource) : nullptr;
    pthread_mutex_unlock(&store->index_lock);
    return resource ? resource : load_retired_version(store, description, error);
}

const resource_t *resource_create_proxy(const resource_t *original, const char *reference,
                                        resource_fetch_fn fetch, void *context, error_info_t *error)
{
    store_snapshot_t *proxy = snapshot_create(nullptr, original, error);
    if (proxy) {
        snprintf(proxy->reference, sizeof proxy->reference, "%s", reference);
        proxy->fetch = fetch;
        proxy->fetch_context = context;
        proxy->reference_count = 1;
    }
    return (const resource_t *)proxy;
}

const resource_t *resource_retain(const resource_t *resource)
{
    ((store_snapshot_t *)resource)->reference_count++;
    return resource;
}

void resource_close(const resource_t *resource)
{
    if (!resource)
        return;
    store_snapshot_t *snapshot = (store_snapshot_t *)resource;
    store_t *store = snapshot->store;
    if (!store) {
        if (--snapshot->reference_count == 0)
            snapshot_destroy(snapshot);
        return;
    }
    pthread_mutex_lock(&store->index_lock);
    if (--snapshot->reference_count == 0 && snapshot->is_retired) {
        store_snapshot_t **link = &store->retired_snapshots;
        while (*link != snapshot)
            link = &(*link)->next_retired;
        *link = snapshot->next_retired;
        snapshot_destroy(snapshot);
        store->has_garbage = true;
    }
    pthread_mutex_unlock(&store->index_lock);
}

size_t store_list_resources(store_t *store, int64_t user_id, resource_kind_t kind, size_t offset,
                            size_t limit, const resource_t **page, size_t *total_count)
{
    size_t count = 0;
    size_t opened_count = 0;
    *total_count = 0;
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++) {
        if (entries[i]->resource.kind != kind || !can_read(entries[i], user_id) ||
            is_staged(entries[i]))
            continue;
        if ((*total_count)++ >= offset && opened_count < limit) {
            entries[i]->reference_count++;
            page[opened_count++] = &entries[i]->resource;
        }
    }
    pthread_mutex_unlock(&store->index_lock);
    return opened_count;
}

void store_list_staged(store_t *store, resource_list_t *resources)
{
    size_t count = 0;
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++)
        if (is_staged(entries[i]))
            ARRAY_PUSH(resources, resource_retain(&entries[i]->resource));
    pthread_mutex_unlock(&store->index_lock);
}

size_t store_count_resources(store_t *store, resource_kind_t kind)
{
    size_t count = 0;
    size_t match_count = 0;
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++)
        match_count += entries[i]->resource.kind == kind && !is_staged(entries[i]);
    pthread_mutex_unlock(&store->index_lock);
    return match_count;
}

size_t store_count_owner_bytes(store_t *store, int64_t owner_id)
{
    size_t byte_count = 0;
    pthread_mutex_lock(&store->index_lock);
    for (resource_kind_t kind = RESOURCE_CATALOGUE; kind <= RESOURCE_CHAIN; kind++) {
        size_t count = 0;
        store_snapshot_t **entries = index_get_owner_entries(store, kind, owner_id, &count);
        for (size_t i = 0; i < count; i++)
            byte_count += entries[i]->resource.byte_count;
    }
    pthread_mutex_unlock(&store->index_lock);
    return byte_count;
}

/* Returns the current snapshot of `resource`. It stays current while the caller holds
 * change_lock. */
static store_snapshot_t *get_current_snapshot(store_t *store, const resource_t *resource,
                                              error_info_t *error)
{
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t *current = index_require_current(store, resource, error);
    pthread_mutex_unlock(&store->index_lock);
    return current;
}

bool resource_delete_rows(sqlite3 *writer, const resource_t *resource, error_info_t *error)
{
    return sql_execute(writer,
                       SQL("UPDATE parts SET died = ? WHERE resource = ? AND died IS NULL",
                           SQL_INTEGER(resource->version + 1), SQL_INTEGER(resource->id)),
                       error) &&
           sql_execute(writer, SQL("DELETE FROM resources WHERE id = ?", SQL_INTEGER(resource->id)),
                       error);
}

static bool commit_deletion(store_t *store, const resource_t *resource, error_info_t *error)
{
    sqlite3 *writer = database_begin_transaction(store->database, COMMIT_DURABLE, error);
    return writer && database_end_transaction(store->database,
                                              resource_delete_rows(writer, resource, error), error);
}

bool resource_delete(const resource_t *resource, error_info_t *error)
{
    store_t *store = ((const store_snapshot_t *)resource)->store;
    pthread_mutex_lock(&store->change_lock);
    store_snapshot_t *current = get_current_snapshot(store, resource, error);
    bool ok =
        current &&
        (commit_deletion(store, &current->resource, error) ||
         (store_free_reserve(store, error) && commit_deletion(store, &current->resource, error)));
    if (ok) {
        pthread_mutex_lock(&store->index_lock);
        index_remove_snapshot(store, current);
        pthread_mutex_unlock(&store->index_lock);
    }
    pthread_mutex_unlock(&store->change_lock);
    return ok;
}

void resource_get_readers(const resource_t *resource, resource_reader_list_t *reader_ids)
{
    store_t *store = ((const store_snapshot_t *)resource)->store;
    pthread_mutex_lock(&store->index_lock);
    const store_snapshot_t *current =
        index_find_snapshot(store, resource->kind, resource->owner_id, resource->name);
    for (size_t i = 0; current && i < current->reader_ids.count; i++)
        ARRAY_PUSH(reader_ids, current->reader_ids.items[i]);
    pthread_mutex_unlock(&store->index_lock);
}

bool resource_save_readers(sqlite3 *writer, int64_t resource_id,
                           const resource_reader_list_t *reader_ids, error_info_t *error)
{
    bool ok = sql_execute(
        writer, SQL("DELETE FROM readers WHERE resource = ?", SQL_INTEGER(resource_id)), error);
    for (size_t i = 0; ok && i < reader_ids->count; i++)
        ok = sql_execute(writer,
                         SQL("INSERT INTO readers VALUES (?, ?)", SQL_INTEGER(resource_id),
                             SQL_INTEGER(reader_ids->items[i])),
                         error);
    return ok;
}

static bool contains_id(const resource_reader_list_t *ids, int64_t id)
{
    for (size_t i = 0; i < ids->count; i++)
        if (ids->items[i] == id)
            return true;
    return false;
}

static bool apply_reader_change(const store_snapshot_t *current,
                                const resource_reader_change_t *change, resource_reader_list_t *ids,
                                error_info_t *error)
{
    for (size_t i = 0; !change->removes_all && i < current->reader_ids.count; i++)
        if (!contains_id(&change->removed_ids, current->reader_ids.items[i]))
            ARRAY_PUSH(ids, current->reader_ids.items[i]);
    for (size_t i = 0; i < change->added_ids.count; i++)
        if (!contains_id(ids, change->added_ids.items[i]))
            ARRAY_PUSH(ids, change->added_ids.items[i]);
    return !ids->failed || fail_no_memory(error);
}

bool resource_change_readers(const resource_t *resource, const resource_reader_change_t *change,
                             error_info_t *error)
{
    store_t *store = ((const store_snapshot_t *)resource)->store;
    resource_reader_list_t ids = {};
    pthread_mutex_lock(&store->change_lock);
    store_snapshot_t *current = get_current_snapshot(store, resource, error);
    sqlite3 *writer = current && apply_reader_change(current, change, &ids, error)
                          ? database_begin_transaction(store->database, COMMIT_DURABLE, error)
                          : nullptr;
    bool ok = writer &&
              database_end_transaction(
                  store->database, resource_save_readers(writer, resource->id, &ids, error), error);
    if (ok) {
        pthread_mutex_lock(&store->index_lock);
        resource_reader_list_t previous_ids = current->reader_ids;
        current->reader_ids = ids;
        ids = previous_ids;
        pthread_mutex_unlock(&store->index_lock);
    }
    pthread_mutex_unlock(&store->change_lock);
    ARRAY_RELEASE(&ids);
    return ok;
}
