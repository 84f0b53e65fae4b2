/* The in-memory record of one version of a resource. Private to the store. */
#pragma once

#include "store/blobs/manifest.h"

#include <stdatomic.h>

/* A snapshot is current while it is in the index, then retired until `reference_count` is 0. */
typedef struct store_snapshot {
    resource_t resource;
    blob_manifest_t manifest;
    store_t *store; /* nullptr for a proxy, which has `fetch` instead */
    resource_fetch_fn fetch;
    void *fetch_context;
    char reference[2 * STORE_NAME_SIZE];
    atomic_size_t reference_count;
    bool is_retired;
    struct store_snapshot *next_retired;
    resource_reader_list_t reader_ids; /* only in the current snapshot */
    void *_Atomic cached_object;
    const resource_loader_t *loader;
    size_t cached_bytes;
    _Atomic double last_use_time;
} store_snapshot_t;

/* Returns a snapshot with a copy of `resource` and a reference count of 0. */
[[nodiscard]] store_snapshot_t *snapshot_create(store_t *store, const resource_t *resource,
                                                error_info_t *error);
void snapshot_destroy(store_snapshot_t *snapshot);

/* The columns of the view checked_resources that snapshot_read_row reads. */
#define RESOURCE_COLUMNS                                                                           \
    "id, kind, owner, name, version, job, bytes, summary, created, version_tag, checksum, "        \
    "is_intact"
constexpr int RESOURCE_COLUMN_COUNT = 12;

/* `resource->summary` points into `row`. Of a damaged row, only what identifies it is kept. */
[[nodiscard]] bool snapshot_read_row(sqlite3_stmt *row, resource_t *resource, error_info_t *error);
