/* A fixture: a store in a temporary directory, with the users admin (id 1) and bob (id 2). */
#pragma once

#include "tests/unit/testing.h"

#include "common/system/files.h"
#include "store/backup.h"
#include "store/garbage_collection.h"
#include "store/records/account.h"
#include "store/write_transaction.h"

constexpr int64_t ADMIN = 1;
constexpr int64_t BOB = 2;

typedef struct {
    char directory[64];
    store_t *store;
} temp_store_t;

static inline void temp_store_reopen(temp_store_t *fixture)
{
    error_info_t error;
    store_close(fixture->store);
    store_options_t options = {
        .directory = fixture->directory, .cache_budget = 100, .idle_seconds = 1000};
    assert_succeeds(fixture->store = store_open(&options, &error), error);
}

static inline int temp_store_set_up(void **state)
{
    static temp_store_t fixture;
    fixture = (temp_store_t){.directory = "/tmp/cosmod-test-XXXXXX"};
    assert_non_null(mkdtemp(fixture.directory));
    temp_store_reopen(&fixture);
    store_user_t users[] = {{.name = "admin", .admin = true}, {.name = "bob"}};
    for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
        error_info_t error;
        users[i].uid = NO_UID;
        users[i].storage_quota = users[i].job_quota = DEFAULT_QUOTA;
        assert_succeeds(store_save_user(fixture.store, &users[i], &error), error);
    }
    *state = &fixture;
    return 0;
}

static inline int temp_store_tear_down(void **state)
{
    temp_store_t *fixture = *state;
    error_info_t error;
    assert_succeeds(store_check_integrity(fixture->store, nullptr, &error), error);
    store_close(fixture->store);
    directory_remove_recursively(fixture->directory);
    return 0;
}

#define TEMP_STORE_TEST(test)                                                                      \
    cmocka_unit_test_setup_teardown(test, temp_store_set_up, temp_store_tear_down)
