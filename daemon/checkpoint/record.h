/* Stores a serialized object as a record.
 *
 * A record is the blob KEY, which holds the format version and then all small values, and the
 * blobs KEY/0, KEY/1, …, which hold one large array each. Large arrays are written directly from
 * the object, so a checkpoint needs no second copy of a field. */
#pragma once

#include "checkpoint/storage.h"
#include "common/arena.h"
#include "common/array.h"
#include "common/serializer.h"

constexpr int CHECKPOINT_FORMAT_VERSION = 1;

/* An array of at least this size is large. Part of the format. */
constexpr size_t CHECKPOINT_LARGE_ARRAY_BYTES = 1 << 20;

typedef void (*checkpoint_serialize_fn)(void *object, serializer_t *serializer);

/* Blobs to write atomically. Initialise it with `{}`. checkpoint_batch_save reports any allocation
 * failure. */
typedef struct {
    arena_t arena;
    ARRAY(checkpoint_blob_t) blobs;
} checkpoint_batch_t;

/* The large arrays of `object` must not change until the batch is saved. `*array_count` is the
 * number of large arrays in the stored record, and is updated; surplus ones are deleted. It may be
 * nullptr if that number never decreases. */
void checkpoint_batch_add_record(checkpoint_batch_t *batch, const char *key,
                                 checkpoint_serialize_fn serialize, void *object,
                                 size_t *array_count);

/* Deletes the record `key`, which has at most `array_count` large arrays. */
void checkpoint_batch_remove_record(checkpoint_batch_t *batch, const char *key, size_t array_count);

void checkpoint_batch_release(checkpoint_batch_t *batch);

/* Writes the batch and empties it. On failure nothing is written and the batch is unchanged.
 * `summary` may be nullptr. */
[[nodiscard]] bool checkpoint_batch_save(checkpoint_batch_t *batch,
                                         const checkpoint_storage_t *storage, const json_t *summary,
                                         error_info_t *error);

/* Fails with ERROR_NOT_FOUND only if the record does not exist. Sets `*array_count`, unless it is
 * nullptr, to the number of large arrays. */
[[nodiscard]] bool checkpoint_read_record(const checkpoint_storage_t *storage, const char *key,
                                          checkpoint_serialize_fn serialize, void *object,
                                          size_t *array_count, error_info_t *error);

/* Like checkpoint_read_record, but reads only the bytes [offset, offset + size) of each large
 * array, into the beginning of the object's array. */
[[nodiscard]] bool checkpoint_read_record_range(const checkpoint_storage_t *storage,
                                                const char *key, checkpoint_serialize_fn serialize,
                                                void *object, size_t offset, size_t size,
                                                error_info_t *error);
