#include "store/object_cache.h"

#include "common/system/clock.h"
#include "store/index.h"
#include "store/store_state.h"

void *resource_get_cached_object(const resource_t *resource)
{
    store_snapshot_t *snapshot = (store_snapshot_t *)resource;
    snapshot->last_use_time = get_monotonic_time();
    return snapshot->cached_object;
}

void snapshot_evict_object(store_snapshot_t *snapshot)
{
    if (!snapshot->cached_object)
        return;
    snapshot->loader->destroy(snapshot->cached_object);
    snapshot->cached_object = nullptr;
    snapshot->store->cached_bytes -= snapshot->cached_bytes;
}

static store_snapshot_t *find_least_recently_used(const store_t *store)
{
    size_t count = 0;
    store_snapshot_t **entries = index_get_entries(store, &count);
    store_snapshot_t *oldest = nullptr;
    for (size_t i = 0; i < count; i++)
        if (entries[i]->cached_object && entries[i]->reference_count == 0 &&
            (!oldest || entries[i]->last_use_time < oldest->last_use_time))
            oldest = entries[i];
    return oldest;
}

void *resource_load_object(const resource_t *resource, const resource_loader_t *loader,
                           error_info_t *error)
{
    store_snapshot_t *snapshot = (store_snapshot_t *)resource;
    store_t *store = snapshot->store;
    if (resource_get_cached_object(resource))
        return snapshot->cached_object;
    size_t byte_count = 0;
    void *object = loader->load(resource, &byte_count, error);
    if (!object)
        return nullptr;

    pthread_mutex_lock(&store->index_lock);
    if (snapshot->cached_object) { /* another thread loaded it first */
        loader->destroy(object);
    } else {
        snapshot->loader = loader;
        snapshot->cached_bytes = byte_count;
        snapshot->cached_object = object;
        store->cached_bytes += byte_count;
    }
    for (store_snapshot_t *evicted; store->cached_bytes > store->options.cache_budget &&
                                    (evicted = find_least_recently_used(store));)
        snapshot_evict_object(evicted);
    pthread_mutex_unlock(&store->index_lock);
    return snapshot->cached_object;
}

void store_evict_idle_objects(store_t *store)
{
    double cutoff_time = get_monotonic_time() - store->options.idle_seconds;
    size_t count = 0;
    pthread_mutex_lock(&store->index_lock);
    store_snapshot_t **entries = index_get_entries(store, &count);
    for (size_t i = 0; i < count; i++)
        if (entries[i]->reference_count == 0 && entries[i]->last_use_time < cutoff_time)
            snapshot_evict_object(entries[i]);
    pthread_mutex_unlock(&store->index_lock);
}

size_t store_get_cached_bytes(store_t *store)
{
    pthread_mutex_lock(&store->index_lock);
    size_t byte_count = store->cached_bytes;
    pthread_mutex_unlock(&store->index_lock);
    return byte_count;
}
