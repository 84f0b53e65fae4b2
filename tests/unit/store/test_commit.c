#include "tests/unit/store/temp_store.h"

#include "store/records/job_record.h"

static store_destination_t make_destination(const char *name, int64_t expected_tag)
{
    return (store_destination_t){
        RESOURCE_MODEL,   BOB, name, .replace = true, .expected_tag = expected_tag,
        .is_staged = true};
}

static write_transaction_t *begin_write(store_t *store, store_destination_t destination,
                                        const char *text)
{
    error_info_t error;
    write_transaction_t *transaction = transaction_begin_create(store, &destination, &error);
    assert_succeeds(
        transaction && transaction_write_blob(transaction, "a", text, strlen(text), &error), error);
    return transaction;
}

static const resource_t *write_model(store_t *store, const char *name, const char *text)
{
    error_info_t error;
    write_transaction_t *transaction = begin_write(store, make_destination(name, TAG_ANY), text);
    const resource_t *resource = transaction_commit(transaction, nullptr, &error);
    assert_succeeds(resource, error);
    transaction_close(transaction);
    return resource;
}

/* Closes `resource`. `expected` is nullptr if there must be no resource. */
static void assert_contents(const resource_t *resource, const char *expected)
{
    error_info_t error;
    buffer_t contents = {};
    assert_int_equal(resource != nullptr, expected != nullptr);
    assert_succeeds(!resource || resource_read_blob(resource, "a", &contents, &error), error);
    assert_string_equal(buffer_get_text(&contents), expected ? expected : "");
    buffer_release(&contents);
    resource_close(resource);
}

static void assert_model(store_t *store, const char *name, const char *expected)
{
    error_info_t error;
    assert_contents(resource_open(store, BOB, RESOURCE_MODEL, name, &error), expected);
}

/* Creates "new", removes "removed" and renames "~staged" to "target", in one commit. Overwrites
 * "target" just before that if `is_stale` is set. */
static bool commit_three_changes(store_t *store, bool is_stale, error_info_t *error)
{
    store_destination_t removed = make_destination("removed", TAG_ANY);
    store_destination_t target = make_destination("target", TAG_ANY);
    target.expected_tag = store_get_version_tag(store, &target);
    const resource_t *staged = write_model(store, "~staged", "renamed");
    write_transaction_t *transactions[] = {
        begin_write(store, make_destination("new", TAG_ABSENT), "created"),
        transaction_begin_remove(store, &removed, error),
        transaction_begin_rename(staged, &target, error)};
    if (is_stale)
        resource_close(write_model(store, "target", "newer"));
    assert_succeeds(store_collect_garbage(store, error), *error); /* keeps the open transactions */
    bool ok = transaction_commit_all(transactions, ARRAY_SIZE(transactions), error);
    for (size_t i = 0; i < ARRAY_SIZE(transactions); i++)
        transaction_close(transactions[i]);
    resource_close(staged);
    return ok;
}

static void test_commit_applies_all_changes_or_none(void **state)
{
    temp_store_t *fixture = *state;
    error_info_t error;
    resource_close(write_model(fixture->store, "removed", "present"));
    const resource_t *target = write_model(fixture->store, "target", "old");
    resource_reader_change_t change = {.added_ids = {.items = (int64_t[]){ADMIN}, .count = 1}};
    assert_succeeds(resource_change_readers(target, &change, &error), error);
    resource_close(target);

    assert_false(commit_three_changes(fixture->store, true, &error));
    assert_int_equal(error.code, ERROR_PRECONDITION_FAILED);
    assert_int_equal(store_count_resources(fixture->store, RESOURCE_MODEL), 2);
    assert_model(fixture->store, "new", nullptr);
    assert_model(fixture->store, "removed", "present");
    assert_model(fixture->store, "target", "newer");

    assert_succeeds(commit_three_changes(fixture->store, false, &error), error);
    for (int pass = 0; pass < 2; pass++, temp_store_reopen(fixture)) {
        assert_model(fixture->store, "new", "created");
        assert_model(fixture->store, "removed", nullptr);
        assert_model(fixture->store, "~staged", nullptr);
        assert_contents(resource_open(fixture->store, ADMIN, RESOURCE_MODEL, "bob:target", &error),
                        "renamed");
    }
}

static void test_input_of_active_job_outlives_replacement_and_restart(void **state)
{
    temp_store_t *fixture = *state;
    error_info_t error;
    const resource_t *input = write_model(fixture->store, "m", "submitted");
    resource_t description = *input;
    description.summary = "{}";
    job_record_t record = {.owner_id = BOB,
                           .request = json_object(),
                           .inputs = json_pack("[{sI sI}]", "id", (json_int_t)input->id, "version",
                                               (json_int_t)input->version)};
    assert_succeeds(job_record_save(fixture->store, &record, &error), error);
    resource_close(input);
    resource_close(write_model(fixture->store, "m", "replaced"));
    temp_store_reopen(fixture);
    assert_succeeds(store_run_maintenance(fixture->store, &error), error);
    assert_contents(resource_open_version(fixture->store, &description, &error), "submitted");

    record.phase = PHASE_COMPLETED;
    assert_succeeds(job_record_save(fixture->store, &record, &error) &&
                        store_run_maintenance(fixture->store, &error),
                    error);
    assert_fails_with(resource_open_version(fixture->store, &description, &error), error,
                      "changed");
    job_record_release(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEMP_STORE_TEST(test_commit_applies_all_changes_or_none),
        TEMP_STORE_TEST(test_input_of_active_job_outlives_replacement_and_restart),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
