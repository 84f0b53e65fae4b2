#include "tests/unit/testing.h"

#include "common/macros.h"
#include "table/histogram/order_statistics.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

constexpr size_t BIN_COUNT = 5;
constexpr size_t VALUE_COUNT = 20000;
constexpr size_t MAX_COLLECTED_COUNT = 1000;

/* The bins are uniform, of both signs over 600 decades, heavily tied, constant and clustered. */
static double generate_value(size_t bin, size_t index)
{
    double uniform = (double)(index * 7919 % VALUE_COUNT) / VALUE_COUNT;
    const double values[BIN_COUNT] = {uniform, (index % 2 ? -1 : 1) * pow(10, 600 * uniform - 300),
                                      floor(3 * uniform), -2.5,
                                      index == 0 ? 1e300 : 1 + 1e-12 * uniform};
    return values[bin];
}

static void test_ranks_match_sorting_within_the_capacity(void **)
{
    static const size_t RANKS[] = {0, 3000, 9999, 10000, VALUE_COUNT - 1};
    static double sorted[BIN_COUNT][VALUE_COUNT];
    order_statistics_t order;
    order_statistics_init(&order, BIN_COUNT, ARRAY_SIZE(RANKS));
    order.max_collected_count = MAX_COLLECTED_COUNT;
    for (size_t bin = 0; bin < BIN_COUNT; bin++) {
        for (size_t i = 0; i < VALUE_COUNT; i++)
            sorted[bin][i] = generate_value(bin, i);
        gsl_sort(sorted[bin], 1, VALUE_COUNT);
        order_statistics_set_bin(&order, bin, VALUE_COUNT, sorted[bin][0],
                                 sorted[bin][VALUE_COUNT - 1]);
        for (size_t i = 0; i < ARRAY_SIZE(RANKS); i++)
            order.requests[bin * ARRAY_SIZE(RANKS) + i].rank = RANKS[i];
    }
    while (order_statistics_plan_pass(&order)) {
        assert_true(order.pass <= 6);
        assert_true(order.collected_values.byte_count < VALUE_COUNT * sizeof(double));
        for (size_t i = 0; i < BIN_COUNT * VALUE_COUNT; i++)
            order_statistics_add_value(&order, i % BIN_COUNT,
                                       generate_value(i % BIN_COUNT, i / BIN_COUNT));
        order_statistics_finish_pass(&order, nullptr);
    }
    for (size_t i = 0; i < BIN_COUNT * ARRAY_SIZE(RANKS); i++)
        assert_true(order.requests[i].value ==
                    sorted[i / ARRAY_SIZE(RANKS)][order.requests[i].rank]);
    order_statistics_release(&order);
}

int main()
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_ranks_match_sorting_within_the_capacity),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
