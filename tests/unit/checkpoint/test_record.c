#include "checkpoint/record.h"
#include "tests/unit/checkpoint/memory_storage.h"
#include "tests/unit/testing.h"

constexpr size_t LARGE_LENGTH = CHECKPOINT_LARGE_ARRAY_BYTES / sizeof(float);

/* A count, followed by that many large arrays. */
typedef struct {
    uint64_t array_count;
    float arrays[2][LARGE_LENGTH];
} test_object_t;

static test_object_t source_object;
static test_object_t restored_object;

static void serialize_object(void *context, serializer_t *serializer)
{
    test_object_t *object = context;
    serialize_value(serializer, object->array_count);
    for (size_t i = 0; i < object->array_count; i++)
        serialize_value(serializer, object->arrays[i]);
}

/* Writes the record "key", where element i of array j is i + j. */
static void write_object(memory_storage_t *memory, size_t array_count, size_t *stored_array_count)
{
    source_object.array_count = array_count;
    for (size_t j = 0; j < array_count; j++)
        for (size_t i = 0; i < LARGE_LENGTH; i++)
            source_object.arrays[j][i] = (float)(i + j);
    checkpoint_storage_t storage = memory_storage_get_interface(memory);
    checkpoint_batch_t batch = {};
    error_info_t error;
    checkpoint_batch_add_record(&batch, "key", serialize_object, &source_object,
                                stored_array_count);
    assert_succeeds(checkpoint_batch_save(&batch, &storage, nullptr, &error), error);
}

static bool read_object(memory_storage_t *memory, error_info_t *error)
{
    checkpoint_storage_t storage = memory_storage_get_interface(memory);
    memset(&restored_object, 0, sizeof restored_object);
    return checkpoint_read_record(&storage, "key", serialize_object, &restored_object, nullptr,
                                  error);
}

static buffer_t *require_blob(memory_storage_t *memory, const char *key)
{
    buffer_t *contents = memory_storage_find_blob(memory, key);
    if (!contents)
        fail_test("blob \"%s\" does not exist", key);
    return contents;
}

static void test_record_has_format_1_layout(void ** /*state*/)
{
    memory_storage_t memory = {};
    write_object(&memory, 2, nullptr);
    const uint64_t expected[] = {1, 2}; /* the version, then the small values */
    assert_int_equal(memory.blobs.count, 3);
    assert_int_equal(require_blob(&memory, "key")->size, sizeof expected);
    assert_memory_equal(require_blob(&memory, "key")->data, expected, sizeof expected);
    assert_memory_equal(require_blob(&memory, "key/1")->data, source_object.arrays[1], 1 << 20);
    error_info_t error;
    assert_succeeds(read_object(&memory, &error), error);
    assert_memory_equal(&restored_object, &source_object, sizeof source_object);
    memory_storage_release(&memory);
}

static void test_range_is_read_from_each_large_array(void ** /*state*/)
{
    memory_storage_t memory = {};
    write_object(&memory, 2, nullptr);
    checkpoint_storage_t storage = memory_storage_get_interface(&memory);
    error_info_t error;
    memset(&restored_object, 0, sizeof restored_object);
    assert_succeeds(checkpoint_read_record_range(&storage, "key", serialize_object,
                                                 &restored_object, 10 * sizeof(float),
                                                 2 * sizeof(float), &error),
                    error);
    assert_memory_equal(restored_object.arrays[1], ((float[]){11, 12, 0}), 3 * sizeof(float));
    memory_storage_release(&memory);
}

static void test_surplus_arrays_are_deleted(void ** /*state*/)
{
    memory_storage_t memory = {};
    size_t stored_array_count = 0;
    write_object(&memory, 2, &stored_array_count);
    write_object(&memory, 1, &stored_array_count);
    assert_int_equal(stored_array_count, 1);
    assert_null(memory_storage_find_blob(&memory, "key/1"));
    memory_storage_release(&memory);
}

static void test_corrupt_records_are_rejected(void ** /*state*/)
{
    memory_storage_t memory = {};
    error_info_t error;
    assert_false(read_object(&memory, &error));
    assert_int_equal(error.code, ERROR_NOT_FOUND);

    write_object(&memory, 1, nullptr);
    require_blob(&memory, "key")->data[0] = 2;
    assert_fails_with(read_object(&memory, &error), error, "format version 2, expected 1");

    write_object(&memory, 1, nullptr);
    require_blob(&memory, "key")->size--;
    assert_fails_with(read_object(&memory, &error), error, "expected 8 more bytes, found 7");

    write_object(&memory, 1, nullptr);
    buffer_append_text(require_blob(&memory, "key"), "abc");
    assert_fails_with(read_object(&memory, &error), error, "3 trailing bytes");

    write_object(&memory, 1, nullptr);
    require_blob(&memory, "key/0")->size--;
    assert_fails_with(read_object(&memory, &error), error, "expected 1048576 bytes, found 1048575");

    memory_storage_delete_blob(&memory, "key/0");
    assert_fails_with(read_object(&memory, &error), error, "\"key/0\" is missing");
    assert_int_equal(error.code, ERROR_INTERNAL);
    memory_storage_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_record_has_format_1_layout),
        cmocka_unit_test(test_range_is_read_from_each_large_array),
        cmocka_unit_test(test_surplus_arrays_are_deleted),
        cmocka_unit_test(test_corrupt_records_are_rejected),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
