#include "tests/unit/store/temp_store.h"

#include "compute/random.h"

#include <sys/stat.h>

static write_transaction_t *begin_model_transaction(store_t *store, int64_t owner_id,
                                                    const char *name)
{
    error_info_t error;
    store_destination_t destination = {RESOURCE_MODEL, owner_id, name, .replace = true};
    write_transaction_t *transaction = transaction_begin_create(store, &destination, &error);
    assert_succeeds(transaction, error);
    return transaction;
}

/* Writes one blob, or removes it if `bytes` is nullptr, commits, and returns the new snapshot. */
static const resource_t *commit_blob(write_transaction_t *transaction, const char *key,
                                     const void *bytes, size_t size)
{
    error_info_t error;
    assert_non_null(transaction);
    assert_succeeds(bytes ? transaction_write_blob(transaction, key, bytes, size, &error)
                          : transaction_remove_blob(transaction, key, &error),
                    error);
    const resource_t *resource = transaction_commit(transaction, nullptr, &error);
    assert_succeeds(resource, error);
    transaction_close(transaction);
    return resource;
}

static void assert_blob_equals(const resource_t *resource, const char *key, const char *expected)
{
    error_info_t error;
    buffer_t contents = {};
    assert_int_equal(resource_read_blob(resource, key, &contents, &error), expected != nullptr);
    assert_string_equal(buffer_get_text(&contents), expected ? expected : "");
    buffer_release(&contents);
}

static size_t get_database_file_size(const temp_store_t *fixture)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/" STORE_FILE_NAME, fixture->directory);
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static void test_snapshot_is_readable_after_update_and_delete(void **state)
{
    store_t *store = ((temp_store_t *)*state)->store;
    error_info_t error;
    const resource_t *first = commit_blob(begin_model_transaction(store, BOB, "m"), "a", "one", 3);
    const resource_t *second = commit_blob(transaction_begin_update(first, &error), "a", "two", 3);
    const resource_t *third = commit_blob(transaction_begin_update(first, &error), "b", "added", 5);
    const resource_t *fourth =
        commit_blob(transaction_begin_update(first, &error), "a", nullptr, 0);
    assert_succeeds(resource_delete(first, &error) && store_collect_garbage(store, &error), error);
    assert_fails_with(resource_open(store, BOB, RESOURCE_MODEL, "m", &error), error, "no model");
    assert_fails_with(transaction_begin_update(fourth, &error), error, "deleted");

    const resource_t *versions[] = {first, second, third, fourth};
    const char *const expected_a[] = {"one", "two", "two", nullptr};
    const char *const expected_b[] = {nullptr, nullptr, "added", "added"};
    for (size_t i = 0; i < ARRAY_SIZE(versions); i++) {
        assert_blob_equals(versions[i], "a", expected_a[i]);
        assert_blob_equals(versions[i], "b", expected_b[i]);
        resource_close(versions[i]);
        assert_succeeds(store_collect_garbage(store, &error), error);
    }
}

static void test_random_ranges_of_large_blob_round_trip(void **state)
{
    constexpr size_t BLOB_SIZE = 9 << 20;
    static uint64_t contents[BLOB_SIZE / 8];
    static char range_bytes[BLOB_SIZE];
    random_stream_t random = random_create_stream(1, 0);
    for (size_t i = 0; i < ARRAY_SIZE(contents); i++)
        contents[i] = random_draw_bits(&random);
    temp_store_t *fixture = *state;
    const resource_t *resource =
        commit_blob(begin_model_transaction(fixture->store, BOB, "m"), "a", contents, BLOB_SIZE);
    error_info_t error;
    for (int trial = 0; trial < 20; trial++) {
        size_t start = random_draw_index(&random, BLOB_SIZE);
        size_t size = random_draw_index(&random, BLOB_SIZE - start + 1);
        assert_succeeds(resource_read_range(resource, "a", start, size, range_bytes, &error),
                        error);
        assert_int_equal(memcmp(range_bytes, (char *)contents + start, size), 0);
    }
    assert_fails_with(resource_read_range(resource, "a", BLOB_SIZE - 1, 2, range_bytes, &error),
                      error, "corrupt");
    resource_close(resource);
}

static void test_uncommitted_transaction_is_discarded_and_collected(void **state)
{
    static char large_blob[20 << 20];
    temp_store_t *fixture = *state;
    error_info_t error;
    resource_close(commit_blob(begin_model_transaction(fixture->store, BOB, "m"), "a", "kept", 4));
    write_transaction_t *transaction = begin_model_transaction(fixture->store, BOB, "m");
    assert_succeeds(transaction_write_blob(transaction, "a", large_blob, sizeof large_blob, &error),
                    error);
    transaction_close(transaction);
    temp_store_reopen(fixture);
    assert_true(get_database_file_size(fixture) > sizeof large_blob);
    assert_succeeds(store_run_maintenance(fixture->store, &error), error);
    assert_true(get_database_file_size(fixture) < sizeof large_blob / 10);

    const resource_t *resource = resource_open(fixture->store, BOB, RESOURCE_MODEL, "m", &error);
    assert_succeeds(resource, error);
    assert_blob_equals(resource, "a", "kept");
    resource_close(resource);
}

static void test_readers_persist_after_replace_and_reopen(void **state)
{
    temp_store_t *fixture = *state;
    error_info_t error;
    const resource_t *resource =
        commit_blob(begin_model_transaction(fixture->store, BOB, "m"), "a", "old", 3);
    assert_null(resource_open(fixture->store, ADMIN, RESOURCE_MODEL, "bob:m", &error));
    assert_string_equal(error.message, "there is no model \"bob:m\"");
    resource_reader_change_t change = {.added_ids = {.items = (int64_t[]){ADMIN}, .count = 1}};
    assert_succeeds(resource_change_readers(resource, &change, &error), error);
    resource_close(resource);
    resource_close(commit_blob(begin_model_transaction(fixture->store, BOB, "m"), "a", "new", 3));
    temp_store_reopen(fixture);
    assert_succeeds(
        resource = resource_open(fixture->store, ADMIN, RESOURCE_MODEL, "bob:m", &error), error);
    assert_blob_equals(resource, "a", "new");
    resource_close(resource);
}

static void test_concurrent_transactions_cannot_exceed_quota(void **state)
{
    static char large_blob[600];
    store_t *store = ((temp_store_t *)*state)->store;
    error_info_t error;
    store_user_t bob;
    assert_true(store_find_user(store, BOB, &bob));
    bob.storage_quota = 1000;
    assert_succeeds(store_save_user(store, &bob, &error), error);
    write_transaction_t *concurrent = begin_model_transaction(store, BOB, "late");
    assert_succeeds(transaction_write_blob(concurrent, "a", large_blob, sizeof large_blob, &error),
                    error);
    resource_close(
        commit_blob(begin_model_transaction(store, BOB, "m"), "a", large_blob, sizeof large_blob));
    assert_fails_with(transaction_commit(concurrent, nullptr, &error), error, "quota");
    transaction_close(concurrent);
    resource_close(
        commit_blob(begin_model_transaction(store, BOB, "m"), "a", large_blob, sizeof large_blob));
}

static void *load_60_byte_object(const resource_t *resource, size_t *bytes, error_info_t *)
{
    *bytes = 60;
    return strdup(resource->name);
}

static void test_cache_evicts_only_unreferenced_objects(void **state)
{
    static const resource_loader_t LOADER = {load_60_byte_object, free};
    store_t *store = ((temp_store_t *)*state)->store;
    error_info_t error;
    const resource_t *referenced =
        commit_blob(begin_model_transaction(store, BOB, "held"), "a", "", 0);
    assert_null(resource_get_cached_object(referenced));
    assert_string_equal(resource_load_object(referenced, &LOADER, &error), "held");
    for (int i = 0; i < 3; i++) {
        const resource_t *other =
            commit_blob(begin_model_transaction(store, BOB, (char[]){'a' + i, 0}), "a", "", 0);
        assert_non_null(resource_load_object(other, &LOADER, &error));
        resource_close(other);
        assert_int_equal(store_get_cached_bytes(store), 120);
    }
    assert_string_equal(resource_get_cached_object(referenced), "held");
    resource_close(referenced);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEMP_STORE_TEST(test_snapshot_is_readable_after_update_and_delete),
        TEMP_STORE_TEST(test_random_ranges_of_large_blob_round_trip),
        TEMP_STORE_TEST(test_uncommitted_transaction_is_discarded_and_collected),
        TEMP_STORE_TEST(test_readers_persist_after_replace_and_reopen),
        TEMP_STORE_TEST(test_concurrent_transactions_cannot_exceed_quota),
        TEMP_STORE_TEST(test_cache_evicts_only_unreferenced_objects),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
