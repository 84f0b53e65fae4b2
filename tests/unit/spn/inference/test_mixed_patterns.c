/* Compares a batch of mixed-pattern blocks with the same rows evaluated one at a time. */
#include "spn/inference/batch.h"
#include "tests/unit/spn/incomplete_rows.h"
#include "tests/unit/testing.h"

static constexpr size_t STATISTIC_COUNT = 5;
static constexpr size_t OUTPUT_COUNT = STATISTIC_COUNT * FIXTURE_VARIABLE_COUNT;

/* Fills results[output][row]. The last element of `results` holds the log densities. */
static void predict_rows(const spn_model_t *model, const incomplete_rows_t *rows, size_t first_row,
                         size_t row_count, double (*results)[FIXTURE_ROW_COUNT])
{
    static const spn_statistic_t STATISTICS[] = {SPN_STATISTIC_MEAN, SPN_STATISTIC_SD,
                                                 SPN_STATISTIC_QUANTILE, SPN_STATISTIC_DRAW,
                                                 SPN_STATISTIC_MPE};
    spn_output_t outputs[OUTPUT_COUNT];
    const double *values[FIXTURE_VARIABLE_COUNT];
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        outputs[i] = (spn_output_t){i / STATISTIC_COUNT, STATISTICS[i % STATISTIC_COUNT], 0.2,
                                    results[i] + first_row};
        values[i / STATISTIC_COUNT] = rows->cells[i / STATISTIC_COUNT] + first_row;
    }
    spn_batch_t batch = {.model = model,
                         .row_count = row_count,
                         .usages = rows->usages,
                         .values = values,
                         .seed = 7,
                         .first_row = first_row,
                         .output_count = OUTPUT_COUNT,
                         .outputs = outputs,
                         .log_densities = results[OUTPUT_COUNT] + first_row};
    error_info_t error;
    assert_succeeds(spn_run_batch(&batch, nullptr, &error), error);
}

static void test_mixed_pattern_batch_matches_single_rows(void **)
{
    static incomplete_rows_t rows;
    static double batch_results[OUTPUT_COUNT + 1][FIXTURE_ROW_COUNT];
    static double single_row_results[OUTPUT_COUNT + 1][FIXTURE_ROW_COUNT];
    for (int is_collinear = 0; is_collinear < 2; is_collinear++) {
        random_stream_t random = random_create_stream(1, is_collinear);
        spn_model_t *model = create_collinear_model(&random, is_collinear ? 1e-11 : 1);
        draw_incomplete_rows(&rows, &random);
        predict_rows(model, &rows, 0, FIXTURE_ROW_COUNT, batch_results);
        for (size_t row = 0; row < FIXTURE_ROW_COUNT; row++)
            predict_rows(model, &rows, row, 1, single_row_results);
        for (size_t i = 0; i < (OUTPUT_COUNT + 1) * FIXTURE_ROW_COUNT; i++)
            assert_near(batch_results[i / FIXTURE_ROW_COUNT][i % FIXTURE_ROW_COUNT],
                        single_row_results[i / FIXTURE_ROW_COUNT][i % FIXTURE_ROW_COUNT],
                        is_collinear ? 1e-3 : 1e-7);
        spn_model_destroy(model);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_mixed_pattern_batch_matches_single_rows),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
