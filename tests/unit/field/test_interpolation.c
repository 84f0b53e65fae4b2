#include "field/interpolation.h"

#include "tests/unit/testing.h"

static const double VALUES[] = {1, 3, 2};

static void test_uniform_table_extrapolates_linearly(void **)
{
    static const double CASES[][2] = {{-1, -1}, {0, 1}, {0.25, 1.5}, {1, 3}, {2, 2}, {4, 0}};
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++)
        assert_near(interpolate_uniform_table(VALUES, ARRAY_SIZE(VALUES), CASES[i][0]), CASES[i][1],
                    0);
}

static void test_sorted_table_is_constant_beyond_ends(void **)
{
    static const double NODES[] = {0, 1, 5};
    static const double CASES[][2] = {{-1, 1}, {0.5, 2}, {1, 3}, {2, 2.75}, {5, 2}, {9, 2}};
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++)
        assert_near(interpolate_sorted_table(NODES, VALUES, ARRAY_SIZE(NODES), CASES[i][0]),
                    CASES[i][1], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_uniform_table_extrapolates_linearly),
        cmocka_unit_test(test_sorted_table_is_constant_beyond_ends),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
