#include "tests/unit/checkpoint/memory_storage.h"

#include <string.h>

static memory_blob_t *find_entry(memory_storage_t *memory, const char *key)
{
    for (size_t i = 0; i < memory->blobs.count; i++)
        if (strcmp(memory->blobs.items[i].key, key) == 0)
            return &memory->blobs.items[i];
    return nullptr;
}

static void release_entry(memory_blob_t *entry)
{
    free(entry->key);
    buffer_release(&entry->contents);
}

buffer_t *memory_storage_find_blob(memory_storage_t *memory, const char *key)
{
    memory_blob_t *entry = find_entry(memory, key);
    return entry ? &entry->contents : nullptr;
}

void memory_storage_delete_blob(memory_storage_t *memory, const char *key)
{
    memory_blob_t *entry = find_entry(memory, key);
    if (!entry)
        return;
    release_entry(entry);
    *entry = memory->blobs.items[--memory->blobs.count];
}

static bool read_blob(void *memory, const char *key, buffer_t *contents, error_info_t *error)
{
    const buffer_t *stored = memory_storage_find_blob(memory, key);
    if (!stored)
        return fail_with_code(error, ERROR_NOT_FOUND, "blob \"%s\" does not exist", key);
    buffer_append(contents, stored->data, stored->size);
    return true;
}

static bool write_blobs(void *context, const checkpoint_blob_t *blobs, size_t blob_count,
                        const json_t * /*summary*/, error_info_t *error)
{
    memory_storage_t *memory = context;
    if (memory->is_full)
        return fail_with_code(error, ERROR_NO_SPACE, "the storage is full");
    for (size_t i = 0; i < blob_count; i++) {
        memory_storage_delete_blob(memory, blobs[i].key);
        if (blobs[i].bytes &&
            ARRAY_PUSH(&memory->blobs, (memory_blob_t){.key = strdup(blobs[i].key)}))
            buffer_append(&memory->blobs.items[memory->blobs.count - 1].contents, blobs[i].bytes,
                          blobs[i].size);
    }
    return !memory->blobs.failed || fail_no_memory(error);
}

checkpoint_storage_t memory_storage_get_interface(memory_storage_t *memory)
{
    return (checkpoint_storage_t){
        .read_blob = read_blob, .write_blobs = write_blobs, .context = memory};
}

void memory_storage_release(memory_storage_t *memory)
{
    for (size_t i = 0; i < memory->blobs.count; i++)
        release_entry(&memory->blobs.items[i]);
    ARRAY_RELEASE(&memory->blobs);
}
