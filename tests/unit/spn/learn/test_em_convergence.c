#include "spn/learn/em.h"
#include "spn/query/sampling.h"
#include "tests/unit/spn/random_model.h"
#include "tests/unit/testing.h"

static constexpr size_t DRAW_COUNT = 4000;

/* The circuits have two sums that share two leaves, and the rows have missing cells. */
static void test_em_increases_likelihood_monotonically(void **)
{
    static double draws[VARIABLE_COUNT][DRAW_COUNT];
    double *columns[] = {draws[VARIABLE_X], draws[VARIABLE_Y], draws[VARIABLE_K],
                         draws[VARIABLE_A]};
    const spn_usage_t usages[] = {SPN_USAGE_TRAINING, SPN_USAGE_TRAINING, SPN_USAGE_TRAINING,
                                  SPN_USAGE_TRAINING};
    const spn_condition_t no_evidence[VARIABLE_COUNT] = {};
    error_info_t error;
    random_stream_t random = random_create_stream(8, 0);
    spn_model_t *source = create_random_model(&random);
    spn_model_t *model = create_random_model(&random);
    spn_posterior_t posterior;
    assert_succeeds(spn_condition_on_evidence(&posterior, source, no_evidence, &error), error);
    assert_succeeds(spn_sample_posterior(&posterior, 1, 0, DRAW_COUNT, columns, nullptr, &error),
                    error);
    for (size_t i = 0; i < DRAW_COUNT / 2; i++)
        draws[random_draw_index(&random, VARIABLE_COUNT)][random_draw_index(&random, DRAW_COUNT)] =
            NAN;
    spn_encoded_table_t table;
    spn_pattern_blocks_t blocks;
    assert_succeeds(spn_encoded_table_create(&table, model, usages, DRAW_COUNT, &error), error);
    spn_encode_rows(&table, model, usages, (const double *const *)columns, 0, DRAW_COUNT);
    assert_succeeds(spn_pattern_blocks_create(&blocks, &table, nullptr, DRAW_COUNT, &error), error);
    double source_log_likelihood = 0;
    double previous = -INFINITY;
    assert_succeeds(
        spn_run_em(&source->circuit, &blocks, nullptr, 0, nullptr, &source_log_likelihood, &error),
        error);
    for (size_t step = 0; step < 60; step++) {
        double log_likelihood = 0;
        assert_succeeds(spn_run_em(&model->circuit, &blocks, &(spn_prior_t){}, 1, nullptr,
                                   &log_likelihood, &error),
                        error);
        assert_true(log_likelihood >= previous - 1e-8);
        previous = log_likelihood;
    }
    assert_near(previous / DRAW_COUNT, source_log_likelihood / DRAW_COUNT, 0.03);
    spn_pattern_blocks_release(&blocks);
    arena_release(&table.arena);
    spn_posterior_release(&posterior);
    spn_model_destroy(source);
    spn_model_destroy(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_em_increases_likelihood_monotonically),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
