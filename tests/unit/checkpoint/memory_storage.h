/* An in-memory checkpoint_storage_t for tests. */
#pragma once

#include "checkpoint/storage.h"
#include "common/array.h"

typedef struct {
    char *key;
    buffer_t contents;
} memory_blob_t;

/* Initialise it with `{}`. */
typedef struct {
    ARRAY(memory_blob_t) blobs;
    bool is_full; /* every write fails with ERROR_NO_SPACE */
} memory_storage_t;

checkpoint_storage_t memory_storage_get_interface(memory_storage_t *memory);

/* Returns the contents of the blob `key`, or nullptr if it does not exist. */
buffer_t *memory_storage_find_blob(memory_storage_t *memory, const char *key);

void memory_storage_delete_blob(memory_storage_t *memory, const char *key);
void memory_storage_release(memory_storage_t *memory);
