#include "tests/unit/testing.h"

#include "compute/execution.h"
#include "compute/random.h"

#include <stdatomic.h>

static constexpr size_t THREAD_COUNT = 4;
static constexpr size_t INDEX_COUNT = 64;
static constexpr size_t DRAW_COUNT = 200001;

typedef struct {
    const execution_context_t *execution;
    atomic_int call_counts[INDEX_COUNT][INDEX_COUNT];
    atomic_int thread_index_users[THREAD_COUNT];
    atomic_bool is_thread_index_shared;
} nested_loop_t;

static void count_call(void *context, size_t index, size_t)
{
    ((atomic_int *)context)[index]++;
}

static void run_inner_loop(void *context, size_t index, size_t thread_index)
{
    nested_loop_t *nested = context;
    if (nested->thread_index_users[thread_index]++ > 0)
        nested->is_thread_index_shared = true;
    parallel_for(nested->execution, INDEX_COUNT, count_call, nested->call_counts[index]);
    nested->thread_index_users[thread_index]--;
}

static void test_nested_loops_call_each_index_once(void **)
{
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(THREAD_COUNT, 0, &error)};
    assert_succeeds(execution.pool, error);
    nested_loop_t nested = {.execution = &execution};
    for (int repetition = 0; repetition < 50; repetition++)
        parallel_for(&execution, INDEX_COUNT, run_inner_loop, &nested);
    for (size_t i = 0; i < INDEX_COUNT; i++)
        for (size_t j = 0; j < INDEX_COUNT; j++)
            assert_int_equal(nested.call_counts[i][j], 50);
    assert_false(nested.is_thread_index_shared);
    thread_pool_destroy(execution.pool);
}

/* The known answer for a zero key and counter, from Salmon et al. (2011). */
static void test_stream_matches_philox_reference(void **)
{
    random_stream_t random = random_create_stream(0, 0);
    assert_true(random_draw_bits(&random) == 0x6627e8d5e169c58dULL);
    assert_true(random_draw_bits(&random) == 0xbc57ac4c9b00dbd8ULL);
}

static void assert_unit_normal(const float *values)
{
    const double expected[] = {0, 1, 0, 3};
    const double variance[] = {1, 2, 15, 96};
    for (size_t power = 1; power <= 4; power++) {
        double sum = 0;
        for (size_t i = 0; i < DRAW_COUNT; i++)
            sum += pow(values[i], (double)power);
        assert_near(sum / DRAW_COUNT, expected[power - 1],
                    4 * sqrt(variance[power - 1] / DRAW_COUNT));
    }
    for (size_t lag = 1; lag <= 256; lag *= 2) {
        double sum = 0;
        for (size_t i = lag; i < DRAW_COUNT; i++)
            sum += values[i] * values[i - lag];
        assert_near(sum / DRAW_COUNT, 0, 4 / sqrt(DRAW_COUNT));
    }
}

static void test_normal_deviates_have_expected_moments(void **)
{
    static float values[DRAW_COUNT];
    random_stream_t random = random_create_stream(1, 2);
    random_fill_normal(&random, values, DRAW_COUNT);
    assert_unit_normal(values);
    for (size_t i = 0; i < DRAW_COUNT; i++)
        values[i] = (float)random_draw_normal(&random);
    assert_unit_normal(values);
}

static double sum_harmonic_terms(void *, size_t begin, size_t end, size_t)
{
    double sum = 0;
    for (size_t i = begin; i < end; i++)
        sum += 1 / (double)(i + 1);
    return sum;
}

static void test_parallel_sum_is_independent_of_thread_count(void **)
{
    constexpr size_t TERM_COUNT = 100003;
    constexpr double EULER_GAMMA = 0.57721566490153286;
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(THREAD_COUNT, 0, &error)};
    assert_succeeds(execution.pool, error);
    double sum = parallel_sum(&execution, TERM_COUNT, 7, sum_harmonic_terms, nullptr);
    assert_true(sum == parallel_sum(nullptr, TERM_COUNT, 7, sum_harmonic_terms, nullptr));
    assert_near(sum, log(TERM_COUNT) + EULER_GAMMA + 0.5 / TERM_COUNT, 1e-10);
    thread_pool_destroy(execution.pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_nested_loops_call_each_index_once),
        cmocka_unit_test(test_parallel_sum_is_independent_of_thread_count),
        cmocka_unit_test(test_stream_matches_philox_reference),
        cmocka_unit_test(test_normal_deviates_have_expected_moments),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
