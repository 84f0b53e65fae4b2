#include "field/chain/stopping_rule.h"
#include "tests/unit/testing.h"

static chain_summary_t make_summary(bool has_converged, double min_ess)
{
    return (chain_summary_t){.has_converged = has_converged, .overall.min_ess = min_ess};
}

static void test_draw_count_grows_until_the_limit(void ** /*state*/)
{
    chain_stopping_rule_t rule = {
        .target_draw_count = 100, .max_draw_count = 150, .target_ess = 50};
    chain_summary_t summary = make_summary(true, 49);
    const size_t expected_counts[] = {120, 144, 150};
    for (size_t i = 0; i < ARRAY_SIZE(expected_counts); i++) {
        assert_true(chain_apply_stopping_rule(&rule, &summary, rule.target_draw_count));
        assert_int_equal(rule.target_draw_count, expected_counts[i]);
    }
    assert_false(chain_apply_stopping_rule(&rule, &summary, 150));
    assert_false(chain_has_reached_target(&rule, &summary));
}

static void test_target_requires_convergence(void ** /*state*/)
{
    chain_stopping_rule_t rule = {
        .target_draw_count = 100, .max_draw_count = 999, .target_ess = 50};
    chain_summary_t summary = make_summary(false, 50);
    assert_false(chain_has_reached_target(&rule, &summary));
    summary.has_converged = true;
    assert_true(chain_has_reached_target(&rule, &summary));
    assert_false(chain_apply_stopping_rule(&rule, &summary, 100));
    assert_int_equal(rule.target_draw_count, 100);
}

static void test_constant_chain_stops_after_80_draws(void ** /*state*/)
{
    chain_stopping_rule_t rule = {.target_draw_count = 79, .max_draw_count = 999, .target_ess = 50};
    chain_summary_t summary = make_summary(false, 0);
    assert_true(chain_apply_stopping_rule(&rule, &summary, 79));
    assert_false(chain_apply_stopping_rule(&rule, &summary, 80));
}

static void test_restored_rule_follows_the_same_sequence(void ** /*state*/)
{
    const size_t cases[][2] = {{0, 100}, {100, 100}, {101, 120}, {144, 144}, {500, 150}};
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        chain_stopping_rule_t rule = {
            .target_draw_count = 100, .max_draw_count = 150, .target_ess = 50};
        chain_restore_stopping_rule(&rule, cases[i][0]);
        assert_int_equal(rule.target_draw_count, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_draw_count_grows_until_the_limit),
        cmocka_unit_test(test_target_requires_convergence),
        cmocka_unit_test(test_constant_chain_stops_after_80_draws),
        cmocka_unit_test(test_restored_rule_follows_the_same_sequence),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
