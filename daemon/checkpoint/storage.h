/* The key-value store that holds the blobs of one chain. */
#pragma once

#include "common/buffer.h"

#include <jansson.h>

typedef struct {
    const char *key;
    const void *bytes; /* nullptr deletes the blob */
    size_t size;
} checkpoint_blob_t;

typedef struct {
    /* Appends the blob `key` to `contents`. Fails with ERROR_NOT_FOUND if it does not exist. */
    bool (*read_blob)(void *context, const char *key, buffer_t *contents, error_info_t *error);

    /* Optional: copies `size` bytes at `offset` of the blob `key` without loading the rest. */
    bool (*read_range)(void *context, const char *key, size_t offset, size_t size, void *bytes,
                       error_info_t *error);

    /* Stores `blobs` atomically and durably, and replaces the chain's summary unless `summary` is
     * nullptr. Absent from read-only storage. */
    bool (*write_blobs)(void *context, const checkpoint_blob_t *blobs, size_t blob_count,
                        const json_t *summary, error_info_t *error);

    void *context;
} checkpoint_storage_t;

/* Sets `*value` to a new reference to the JSON blob `key`, or to nullptr if it does not exist. */
[[nodiscard]] bool checkpoint_read_json(const checkpoint_storage_t *storage, const char *key,
                                        json_t **value, error_info_t *error);

/* A nullptr `value` is an allocation failure. */
[[nodiscard]] bool checkpoint_write_json(const checkpoint_storage_t *storage, const char *key,
                                         const json_t *value, error_info_t *error);

/* Returns whether `error` reports a full disk or quota, which may be transient. */
static inline bool checkpoint_is_out_of_space(const error_info_t *error)
{
    return error->code == ERROR_NO_SPACE || error->code == ERROR_TOO_LARGE;
}
