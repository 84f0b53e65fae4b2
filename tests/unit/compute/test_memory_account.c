#include "tests/unit/testing.h"

#include "compute/execution.h"
#include "compute/memory_account.h"

#include <stdlib.h>

constexpr size_t MEBIBYTE = 1 << 20;
constexpr int64_t ALICE = 1;
constexpr int64_t BOB = 2;

/* Storing a block here keeps the compiler from removing its allocation. */
static void *volatile last_block;

static void *allocate_mebibytes(size_t count)
{
    return last_block = malloc(count * MEBIBYTE);
}

static memory_budget_t make_budget(void)
{
    return (memory_budget_t){.limit = 100 * MEBIBYTE, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static error_code_t explain_denial(const memory_account_t *account)
{
    error_info_t error;
    error_set_no_memory(&error);
    memory_account_explain_error(account, &error);
    return error.code;
}

static void test_every_allocation_function_is_charged_and_refunded(void **)
{
    memory_budget_t budget = make_budget();
    memory_account_t account;
    memory_account_open(&account, &budget, ALICE, 0);
    void *volatile blocks[] = {malloc(MEBIBYTE), calloc(2, MEBIBYTE),
                               aligned_alloc(64, 4 * MEBIBYTE),
                               reallocarray(allocate_mebibytes(1), 8, MEBIBYTE)};
    assert_int_equal(memory_budget_get_usage(&budget, ALICE).used_bytes / MEBIBYTE, 15);
    assert_int_equal(memory_budget_get_usage(&budget, BOB).used_bytes, 0);
    void *volatile grown_block = realloc(blocks[0], 90 * MEBIBYTE);
    if (grown_block)
        fail_test("realloc exceeded the budget");
    assert_int_equal(explain_denial(&account), ERROR_TOO_LARGE);
    for (size_t i = 0; i < 4; i++)
        free(blocks[i]);
    assert_int_equal(account.used_bytes, 0);
    memory_account_close(&account);
}

static void test_reservation_is_guaranteed_and_light_work_may_overdraw(void **)
{
    memory_budget_t budget = make_budget();
    memory_account_t reserved, unreserved;
    memory_account_open(&reserved, &budget, ALICE, 100 * MEBIBYTE);
    memory_account_open(&unreserved, &budget, BOB, 0);
    void *light_block = allocate_mebibytes(8);
    assert_non_null(light_block);
    assert_null(allocate_mebibytes(8));
    assert_int_equal(explain_denial(&unreserved), ERROR_BUSY);
    memory_set_thread_account(&reserved);
    void *heavy_block = allocate_mebibytes(99);
    assert_non_null(heavy_block);
    free(heavy_block);
    memory_account_close(&reserved);
    memory_account_close(&unreserved);
    free(light_block);
}

static void allocate_small_block(void *blocks, size_t index, size_t)
{
    ((void **)blocks)[index] = malloc(MEBIBYTE / 32);
}

static void test_small_allocations_on_pool_threads_fail_cancellation_check(void **)
{
    static void *blocks[110 * 32];
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(3, 0, &error)};
    memory_budget_t budget = make_budget();
    memory_account_t account;
    memory_account_open(&account, &budget, ALICE, 0);
    parallel_for(&execution, ARRAY_SIZE(blocks), allocate_small_block, (void *)blocks);
    assert_int_equal(memory_budget_get_usage(&budget, 0).used_bytes / MEBIBYTE, 110);
    assert_fails_with(execution_check_cancellation(&execution, &error), error, "memory");
    for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
        free(blocks[i]);
    assert_succeeds(execution_check_cancellation(&execution, &error), error);
    memory_account_close(&account);
    thread_pool_destroy(execution.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_allocation_function_is_charged_and_refunded),
        cmocka_unit_test(test_reservation_is_guaranteed_and_light_work_may_overdraw),
        cmocka_unit_test(test_small_allocations_on_pool_threads_fail_cancellation_check),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
