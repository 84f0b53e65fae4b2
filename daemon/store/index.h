/* The sorted index of the current snapshot of every resource. Private to the store. */
#pragma once

#include "store/snapshot.h"

/* These are called only while the store opens and closes. */
[[nodiscard]] bool index_load(store_t *store, error_info_t *error);
void index_release(store_t *store);

/* The remaining functions require index_lock. */

store_snapshot_t **index_get_entries(const store_t *store, size_t *count);
store_snapshot_t **index_get_owner_entries(const store_t *store, resource_kind_t kind,
                                           int64_t owner_id, size_t *count);
store_snapshot_t *index_find_snapshot(const store_t *store, resource_kind_t kind, int64_t owner_id,
                                      const char *name);

/* Returns the current version of `resource`, or fails if its name no longer holds its id. */
[[nodiscard]] store_snapshot_t *
index_require_current(const store_t *store, const resource_t *resource, error_info_t *error);

/* Reserves capacity, so that the next `count` calls of index_insert_snapshot cannot fail. */
[[nodiscard]] bool index_reserve_entries(store_t *store, size_t count, error_info_t *error);

/* Makes `snapshot` current. Its name must be unused. */
void index_insert_snapshot(store_t *store, store_snapshot_t *snapshot);

/* Adds `snapshot`, which is referenced, to the retired ones. */
void index_retire_snapshot(store_t *store, store_snapshot_t *snapshot);

/* Removes `snapshot`, and retires it if it is referenced or destroys it otherwise. */
void index_remove_snapshot(store_t *store, store_snapshot_t *snapshot);
