#include "checkpoint/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

constexpr size_t ARRAY_KEY_SIZE = 160;

static const char *format_array_key(const char *record_key, size_t array_index,
                                    char key[ARRAY_KEY_SIZE])
{
    snprintf(key, ARRAY_KEY_SIZE, "%s/%zu", record_key, array_index);
    return key;
}

/* A nullptr `bytes` deletes the blob. */
static void add_blob(checkpoint_batch_t *batch, const char *key, const void *bytes, size_t size)
{
    ARRAY_PUSH(&batch->blobs, (checkpoint_blob_t){arena_strdup(&batch->arena, key), bytes, size});
}

/* Deletes the large arrays [begin, end) of the record `record_key`. */
static void remove_arrays(checkpoint_batch_t *batch, const char *record_key, size_t begin,
                          size_t end)
{
    char key[ARRAY_KEY_SIZE];
    for (size_t i = begin; i < end; i++)
        add_blob(batch, format_array_key(record_key, i, key), nullptr, 0);
}

typedef struct {
    checkpoint_batch_t *batch;
    const char *key;
    size_t array_count;
    buffer_t small_values;
} checkpoint_record_writer_t;

static bool write_bytes(void *context, void *bytes, size_t size, error_info_t * /*error*/)
{
    checkpoint_record_writer_t *writer = context;
    char key[ARRAY_KEY_SIZE];
    if (size < CHECKPOINT_LARGE_ARRAY_BYTES)
        buffer_append(&writer->small_values, bytes, size);
    else
        add_blob(writer->batch, format_array_key(writer->key, writer->array_count++, key), bytes,
                 size);
    return true;
}

void checkpoint_batch_add_record(checkpoint_batch_t *batch, const char *key,
                                 checkpoint_serialize_fn serialize, void *object,
                                 size_t *array_count)
{
    checkpoint_record_writer_t writer = {.batch = batch, .key = key};
    serializer_t serializer = {.transfer = write_bytes, .context = &writer};
    uint64_t version = CHECKPOINT_FORMAT_VERSION;
    serialize_value(&serializer, version);
    serialize(object, &serializer);
    buffer_t *small_values = &writer.small_values;
    batch->blobs.failed |= small_values->failed;
    add_blob(batch, key, arena_copy(&batch->arena, small_values->data, small_values->size, 1),
             small_values->size);
    buffer_release(small_values);
    if (!array_count)
        return;
    remove_arrays(batch, key, writer.array_count, *array_count);
    *array_count = writer.array_count;
}

void checkpoint_batch_remove_record(checkpoint_batch_t *batch, const char *key, size_t array_count)
{
    add_blob(batch, key, nullptr, 0);
    remove_arrays(batch, key, 0, array_count);
}

void checkpoint_batch_release(checkpoint_batch_t *batch)
{
    arena_release(&batch->arena);
    ARRAY_RELEASE(&batch->blobs);
}

bool checkpoint_batch_save(checkpoint_batch_t *batch, const checkpoint_storage_t *storage,
                           const json_t *summary, error_info_t *error)
{
    if (batch->arena.failed || batch->blobs.failed)
        return fail_no_memory(error);
    if (!storage->write_blobs(storage->context, batch->blobs.items, batch->blobs.count, summary,
                              error))
        return false;
    checkpoint_batch_release(batch);
    return true;
}

typedef struct {
    const checkpoint_storage_t *storage;
    const char *key;
    size_t array_count;
    cursor_t small_values;
    size_t range_offset;
    size_t range_size; /* 0 to read complete arrays */
} checkpoint_record_reader_t;

/* `array_size` is the size of the complete array. */
static bool read_array(const checkpoint_record_reader_t *reader, const char *key, void *bytes,
                       size_t array_size, error_info_t *error)
{
    const checkpoint_storage_t *storage = reader->storage;
    size_t size = reader->range_size ? reader->range_size : array_size;
    if (storage->read_range)
        return storage->read_range(storage->context, key, reader->range_offset, size, bytes, error);
    buffer_t contents = {};
    bool ok = storage->read_blob(storage->context, key, &contents, error) &&
              (contents.size == array_size ||
               fail_with_code(error, ERROR_INTERNAL,
                              "checkpoint blob \"%s\" is corrupt: expected %zu bytes, found %zu",
                              key, array_size, contents.size));
    if (ok)
        memcpy(bytes, contents.data + reader->range_offset, size);
    buffer_release(&contents);
    return ok;
}

static bool read_bytes(void *context, void *bytes, size_t size, error_info_t *error)
{
    checkpoint_record_reader_t *reader = context;
    if (size < CHECKPOINT_LARGE_ARRAY_BYTES) {
        size_t remaining_size = reader->small_values.remaining_size;
        const void *stored = cursor_advance(&reader->small_values, size);
        if (stored && bytes)
            memcpy(bytes, stored, size);
        return stored || fail_with_code(error, ERROR_INTERNAL,
                                        "checkpoint blob \"%s\" is truncated: expected %zu more "
                                        "bytes, found %zu",
                                        reader->key, size, remaining_size);
    }
    char key[ARRAY_KEY_SIZE];
    format_array_key(reader->key, reader->array_count++, key);
    if (!bytes || read_array(reader, key, bytes, size, error))
        return true;
    if (error->code == ERROR_NOT_FOUND)
        error_set(error, ERROR_INTERNAL, "checkpoint blob \"%s\" is missing", key);
    return false;
}

static bool read_record(checkpoint_record_reader_t *reader, checkpoint_serialize_fn serialize,
                        void *object, error_info_t *error)
{
    const checkpoint_storage_t *storage = reader->storage;
    buffer_t contents = {};
    serializer_t serializer = {read_bytes, reader, .is_reading = true, .error = error};
    serializer.has_failed = !storage->read_blob(storage->context, reader->key, &contents, error);
    reader->small_values = (cursor_t){.next = contents.data, .remaining_size = contents.size};
    uint64_t version = 0;
    serialize_value(&serializer, version);
    if (!serializer.has_failed && version != CHECKPOINT_FORMAT_VERSION)
        serializer.has_failed =
            !fail_with_code(error, ERROR_CONFLICT,
                            "checkpoint blob \"%s\" has format version %" PRIu64 ", expected %d",
                            reader->key, version, CHECKPOINT_FORMAT_VERSION);
    if (!serializer.has_failed)
        serialize(object, &serializer);
    buffer_release(&contents);
    return !serializer.has_failed &&
           (reader->small_values.remaining_size == 0 ||
            fail_with_code(error, ERROR_INTERNAL,
                           "checkpoint blob \"%s\" is corrupt: %zu trailing bytes", reader->key,
                           reader->small_values.remaining_size));
}

bool checkpoint_read_record(const checkpoint_storage_t *storage, const char *key,
                            checkpoint_serialize_fn serialize, void *object, size_t *array_count,
                            error_info_t *error)
{
    checkpoint_record_reader_t reader = {.storage = storage, .key = key};
    bool ok = read_record(&reader, serialize, object, error);
    if (array_count)
        *array_count = reader.array_count;
    return ok;
}

bool checkpoint_read_record_range(const checkpoint_storage_t *storage, const char *key,
                                  checkpoint_serialize_fn serialize, void *object, size_t offset,
                                  size_t size, error_info_t *error)
{
    checkpoint_record_reader_t reader = {
        .storage = storage, .key = key, .range_offset = offset, .range_size = size};
    return read_record(&reader, serialize, object, error);
}
