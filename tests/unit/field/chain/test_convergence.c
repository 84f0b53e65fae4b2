/* Calibrates `converged` on Gaussian autoregressive traces, whose mixing is known. */
#include "compute/random.h"
#include "field/chain/convergence.h"
#include "tests/unit/field/fixtures.h"

#include <stdio.h>
#include <stdlib.h>

constexpr size_t QUANTITY_COUNT = 97;

typedef struct {
    size_t draw_count;
    double correlation;           /* of consecutive draws */
    double parameter_correlation; /* the same for the last quantity, a sampled parameter */
    double parameter_offset;      /* between the two replicas, in sd */
    size_t tail_repeat_count;     /* rejections after the parameter first exceeds 1.5 sd */
} trace_config_t;

static void fill_column(double *values, const trace_config_t *config, bool is_parameter,
                        size_t replica_index, random_stream_t *random)
{
    double correlation = is_parameter ? config->parameter_correlation : config->correlation;
    double offset = is_parameter ? (double)replica_index * config->parameter_offset : 0;
    size_t repeat_count = is_parameter ? config->tail_repeat_count : 0;
    double value = random_draw_normal(random);
    for (size_t row = 0; row < config->draw_count; row++) {
        if (value > 1.5 && repeat_count > 0)
            repeat_count--;
        else
            value = correlation * value +
                    sqrt(1 - correlation * correlation) * random_draw_normal(random);
        values[row] = value + offset;
    }
}

static table_t *draw_trace(const trace_config_t *config, size_t replica_index, uint64_t seed)
{
    error_info_t error;
    table_t *trace = require_allocation(table_create(&error));
    random_stream_t random = random_create_stream(seed, replica_index);
    assert_succeeds(table_resize_rows(trace, config->draw_count, &error), error);
    size_t column_count = CHAIN_TRACE_LOG_POSTERIOR + QUANTITY_COUNT;
    for (size_t i = 0; i < column_count; i++) {
        bool is_parameter = i == column_count - 1;
        char name[32];
        snprintf(name, sizeof name, is_parameter ? "bias_%zu" : "cell_%zu", i);
        assert_succeeds(table_add_column(trace, &(column_t){.name = name}, &error), error);
        fill_column(trace->columns[i].reals, config, is_parameter, replica_index, &random);
    }
    return trace;
}

static size_t count_converged(trace_config_t config, size_t trial_count)
{
    size_t converged_count = 0;
    for (size_t seed = 0; seed < trial_count; seed++) {
        error_info_t error;
        table_t *traces[] = {draw_trace(&config, 0, seed), draw_trace(&config, 1, seed)};
        chain_trace_set_t set = {};
        for (size_t i = 0; i < ARRAY_SIZE(traces); i++)
            chain_trace_set_add(&set, traces[i], 0);
        chain_summary_t *summary =
            require_allocation(chain_summarise_traces(&set, nullptr, &error));
        converged_count += summary->has_converged;
        free(summary);
        table_destroy(traces[0]);
        table_destroy(traces[1]);
    }
    return converged_count;
}

static void test_independent_draws_converge(void ** /*state*/)
{
    const size_t draw_counts[] = {10, 20, 30, 60};
    for (size_t i = 0; i < ARRAY_SIZE(draw_counts); i++)
        assert_in_range(count_converged((trace_config_t){.draw_count = draw_counts[i]}, 40), 39,
                        40);
    assert_int_equal(count_converged((trace_config_t){.draw_count = 200}, 8), 8);
    assert_int_equal(count_converged((trace_config_t){.draw_count = 300, .correlation = 0.3}, 4),
                     4);
}

static void test_correlated_draws_do_not_converge(void ** /*state*/)
{
    assert_int_equal(count_converged((trace_config_t){.draw_count = 20, .correlation = 0.5}, 10),
                     0);
    assert_int_equal(count_converged((trace_config_t){.draw_count = 200, .correlation = 0.65}, 6),
                     0);
}

static void test_one_unmixed_parameter_prevents_convergence(void ** /*state*/)
{
    assert_int_equal(count_converged((trace_config_t){.draw_count = 30, .parameter_offset = 3}, 10),
                     0);
    assert_int_equal(
        count_converged((trace_config_t){.draw_count = 200, .parameter_correlation = 0.95}, 6), 0);
    assert_int_equal(
        count_converged((trace_config_t){.draw_count = 200, .tail_repeat_count = 25}, 6), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_independent_draws_converge),
        cmocka_unit_test(test_correlated_draws_do_not_converge),
        cmocka_unit_test(test_one_unmixed_parameter_prevents_convergence),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
