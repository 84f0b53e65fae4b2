/* The list of the blobs of one version of a resource, and verified reads of them. The checksums
 * form a tree: the resource's covers each blob's key, size and checksum, which covers the checksums
 * of the blob's blocks. Private to the store. */
#pragma once

#include "store/database/statement.h"
#include "store/resource.h"

typedef struct {
    char *key;
    int64_t id;
    size_t size;
    int64_t checksum;
} manifest_entry_t;

typedef struct {
    ARRAY(manifest_entry_t) entries; /* sorted by key */
    size_t byte_count;
    int64_t checksum;
} blob_manifest_t;

/* Reads the blobs of the id and version of `resource`. Release `manifest` even if this fails. */
[[nodiscard]] bool manifest_read(sqlite3 *connection, const resource_t *resource,
                                 blob_manifest_t *manifest, error_info_t *error);
/* Like manifest_read, but fails with ERROR_CORRUPT unless the result matches resource->checksum. */
[[nodiscard]] bool manifest_read_verified(sqlite3 *connection, const resource_t *resource,
                                          blob_manifest_t *manifest, error_info_t *error);
void manifest_release(blob_manifest_t *manifest);

/* Returns nullptr if there is no blob `key`. */
const manifest_entry_t *manifest_find_entry(const blob_manifest_t *manifest, const char *key);

/* Copies `size` bytes from offset `start` of a blob, and fails with ERROR_CORRUPT unless they match
 * their checksums. If `bytes` is nullptr, only verifies them. */
[[nodiscard]] bool manifest_read_range(sqlite3 *connection, const manifest_entry_t *entry,
                                       size_t start, size_t size, void *bytes, error_info_t *error);
