#include "checkpoint/thinning.h"
#include "tests/unit/testing.h"

static void assert_counts_match_draws(chain_thinning_t thinning)
{
    size_t kept_count = 0;
    for (size_t draw_count = 1; draw_count < 500; draw_count++) {
        kept_count += chain_thinning_get_draw(thinning, kept_count) == draw_count;
        assert_int_equal(chain_thinning_count_kept(thinning, draw_count), kept_count);
    }
}

static void test_each_doubling_adds_one_block(void ** /*state*/)
{
    for (size_t requested_count = 1; requested_count < 30; requested_count++)
        for (size_t keep_count = 0; keep_count <= requested_count; keep_count++) {
            chain_thinning_t thinning = chain_thinning_make(requested_count, keep_count);
            for (size_t block = 0; block < 5; block++)
                assert_int_equal(chain_thinning_count_kept(thinning, requested_count << block),
                                 (block + 1) * keep_count);
            assert_counts_match_draws(thinning);
        }
}

static void test_migration_keeps_the_samples_of_the_first_release(void ** /*state*/)
{
    /* Extended from 40 to 200 draws, it held the draws 40, 80, 120, 160 and 200. */
    chain_thinning_t thinning = chain_thinning_migrate(chain_thinning_make(40, 4), 200);
    assert_int_equal(chain_thinning_count_kept(thinning, 200), 5);
    for (size_t i = 0; i < 5; i++)
        assert_int_equal(chain_thinning_get_candidate(thinning, i), 4 * (i + 1));
    assert_counts_match_draws(thinning);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_each_doubling_adds_one_block),
        cmocka_unit_test(test_migration_keeps_the_samples_of_the_first_release),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
