#include "compute/random.h"
#include "field/chain/running_moments.h"
#include "tests/unit/testing.h"

/* x ← 0.5 x + noise has variance 4/3, and a correlation length of 3. */
static void test_moments_match_autoregression(void ** /*state*/)
{
    constexpr size_t ELEMENT_COUNT = 500;
    constexpr size_t DRAW_COUNT = 2000;
    arena_t arena = {};
    chain_moments_t replicas[2] = {chain_allocate_moments(ELEMENT_COUNT, &arena),
                                   chain_allocate_moments(ELEMENT_COUNT, &arena)};
    float values[ELEMENT_COUNT] = {};
    float noise[ELEMENT_COUNT];
    random_stream_t random = random_create_stream(1, 0);
    assert_false(chain_compute_statistic(&replicas[0], CHAIN_STATISTIC_MEAN, noise));
    for (size_t draw = 0; draw < DRAW_COUNT; draw++) {
        random_fill_normal(&random, noise, ELEMENT_COUNT);
        for (size_t i = 0; i < ELEMENT_COUNT; i++)
            noise[i] = 400 + (values[i] = values[i] / 2 + noise[i]);
        chain_update_moments(&replicas[draw < DRAW_COUNT / 3], noise, nullptr);
    }
    chain_merge_moments(&replicas[0], &replicas[1]);
    const double expected[CHAIN_STATISTIC_COUNT] = {400, sqrt(4.0 / 3), 4.0 / 3,
                                                    sqrt(4.0 / DRAW_COUNT)};
    const double tolerance[CHAIN_STATISTIC_COUNT] = {1e-4, 0.005, 0.01, 0.06};
    for (chain_statistic_t statistic = 0; statistic < CHAIN_STATISTIC_COUNT; statistic++) {
        assert_true(chain_compute_statistic(&replicas[0], statistic, values));
        double mean = 0;
        for (size_t i = 0; i < ELEMENT_COUNT; i++)
            mean += values[i] / (double)ELEMENT_COUNT;
        assert_near(mean / expected[statistic], 1, tolerance[statistic]);
    }
    arena_release(&arena);
}

static void test_independent_draws_need_no_batches(void ** /*state*/)
{
    arena_t arena = {};
    chain_moments_t moments = chain_allocate_partial_moments(CHAIN_STATISTIC_SD, 1, &arena);
    for (int draw = 0; draw < 9; draw++)
        chain_update_moments(&moments, &(float){(float)draw}, nullptr);
    assert_int_equal(moments.batch_count, 9);
    assert_near(moments.sum_of_squares[0], 60, 1e-4);
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_independent_draws_need_no_batches),
        cmocka_unit_test(test_moments_match_autoregression),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
