/* Eviction of the objects that snapshots cache. resource.h declares the public functions. */
#pragma once

#include "store/snapshot.h"

/* Destroys the cached object of `snapshot`, if it has one. Requires index_lock. */
void snapshot_evict_object(store_snapshot_t *snapshot);

/* Evicts the objects of unreferenced snapshots that have been idle for `idle_seconds`. */
void store_evict_idle_objects(store_t *store);
