#include "spn/learn/em.h"
#include "tests/unit/spn/incomplete_rows.h"
#include "tests/unit/testing.h"

/* Repeating each row SPN_LANES times gives blocks of one pattern, and leaves the maximum-likelihood
 * estimate unchanged. */
static void test_mixed_pattern_em_matches_uniform_blocks(void **)
{
    static incomplete_rows_t rows;
    static uint32_t repeated[FIXTURE_ROW_COUNT * SPN_LANES];
    for (size_t i = 0; i < ARRAY_SIZE(repeated); i++)
        repeated[i] = i % FIXTURE_ROW_COUNT;
    error_info_t error;
    spn_model_t *models[2];
    for (size_t is_repeated = 0; is_repeated < 2; is_repeated++) {
        random_stream_t random = random_create_stream(2, 0);
        spn_model_t *model = models[is_repeated] = create_collinear_model(&random, 1);
        draw_incomplete_rows(&rows, &random);
        spn_encoded_table_t encoded;
        spn_pattern_blocks_t blocks;
        double log_likelihood = 0;
        assert_succeeds(
            spn_encoded_table_create(&encoded, model, rows.usages, FIXTURE_ROW_COUNT, &error),
            error);
        spn_encode_rows(&encoded, model, rows.usages, rows.columns, 0, FIXTURE_ROW_COUNT);
        assert_succeeds(spn_pattern_blocks_create(
                            &blocks, &encoded, repeated,
                            is_repeated ? ARRAY_SIZE(repeated) : FIXTURE_ROW_COUNT, &error),
                        error);
        assert_int_equal(blocks.first_mixed_block, is_repeated ? blocks.block_count : 0);
        assert_succeeds(spn_run_em(&model->circuit, &blocks, &(spn_prior_t){}, 2, nullptr,
                                   &log_likelihood, &error),
                        error);
        spn_pattern_blocks_release(&blocks);
        arena_release(&encoded.arena);
    }
    for (size_t i = 0; i < models[0]->circuit.parameter_count; i++)
        assert_near(models[0]->circuit.parameters[i], models[1]->circuit.parameters[i], 1e-9);
    spn_model_destroy(models[0]);
    spn_model_destroy(models[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mixed_pattern_em_matches_uniform_blocks),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
