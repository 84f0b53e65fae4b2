/* Runs the study on a backend that records each step as a line of text. */
#include "derive/paper/queries.h"
#include "derive/paper/study.h"
#include "tests/unit/testing.h"

static void append_columns(buffer_t *log, paper_columns_t columns)
{
    for (size_t i = 0; i < columns.count; i++)
        buffer_printf(log, "%s%s", i ? "," : " ", columns.names[i]);
}

static bool record_query(void *log, const paper_query_step_t *step, size_t *row_count,
                         error_info_t *)
{
    buffer_printf(log, "sql %s: %s\n", step->output, step->sql);
    *row_count = strstr(step->sql, "(false)") ? 0 : 100;
    return true;
}

static bool record_history(void *log, const paper_history_step_t *step, error_info_t *)
{
    buffer_printf(log, "history %s of %s rows", step->output,
                  step->uses_only_test_rows ? "test" : "all");
    append_columns(log, step->columns);
    buffer_printf(log, " at %g\n", step->snapshots.numbers[0]);
    return true;
}

static bool record_training(void *log, const paper_training_step_t *step, size_t *row_count,
                            error_info_t *)
{
    buffer_printf(log, "train %s on %s%s", step->model, step->catalogue,
                  step->excludes_test_rows ? " without test rows" : "");
    append_columns(log, step->columns);
    buffer_append_text(log, "\n");
    *row_count = 80;
    return true;
}

/* Gives an R² of 0.1 per input on the linear scale, and of 0.2 per input in log10. */
static bool record_evaluation(void *log, const paper_evaluation_step_t *step,
                              paper_target_scores_t *scores, error_info_t *)
{
    buffer_printf(log, "test %s on %s", step->model, step->catalogue);
    append_columns(log, step->targets);
    buffer_append_text(log, " from");
    append_columns(log, step->inputs);
    buffer_append_text(log, "\n");
    double input_count = (double)step->inputs.count;
    for (size_t i = 0; i < step->targets.count; i++)
        scores[i] =
            (paper_target_scores_t){{.r2 = 0.1 * input_count}, {.r2 = 0.2 * input_count}, true};
    return true;
}

/* Gives a variance of 2, and an MSE of 1 without history. With history it is 0.7 or 0.9 in turn. */
static bool score_fold(void *, const paper_fold_step_t *step, paper_target_scores_t *scores,
                       error_info_t *)
{
    double history_mse = step->fold % 2 ? 0.7 : 0.9;
    for (size_t i = 0; i < step->evaluation_count; i++)
        scores[i] = (paper_target_scores_t){
            .linear = {.mse = step->training.columns.count > 3 ? history_mse : 1, .variance = 2}};
    return true;
}

static bool inspect_trees(void *, const char *catalogue, paper_tree_layout_t *layout,
                          error_info_t *)
{
    layout->is_synthetic = strcmp(catalogue, "dark") == 0;
    return true;
}

static paper_config_t make_config(void)
{
    static const char *const HALO_COLUMNS[] = {"M", "R"};
    static const char *const GALAXY_COLUMNS[] = {"S"};
    static const double SNAPSHOTS[] = {27, 12};
    paper_config_t config = paper_get_default_config();
    config.name = "p";
    config.source = PAPER_SOURCE_UPLOADED;
    config.trees[PAPER_HYDRODYNAMIC] = "hydro";
    config.trees[PAPER_DARK_MATTER] = "dark";
    config.id_column = "id";
    config.halo_columns = (paper_columns_t){HALO_COLUMNS, 2};
    config.galaxy_columns = (paper_columns_t){GALAXY_COLUMNS, 1};
    config.history_snapshots = (paper_snapshots_t){&SNAPSHOTS[0], 1};
    config.early_snapshots = (paper_snapshots_t){&SNAPSHOTS[1], 1};
    return config;
}

static bool run_study(const paper_config_t *config, buffer_t *log, paper_report_t *report,
                      arena_t *arena, error_info_t *error)
{
    paper_backend_t backend = {.context = log,
                               .run_query = record_query,
                               .add_history = record_history,
                               .train = record_training,
                               .evaluate = record_evaluation,
                               .test_fold = score_fold,
                               .inspect_trees = inspect_trees};
    return paper_run_study(config, &backend, report, arena, nullptr, error);
}

static void test_steps_separate_training_and_test_rows(void **)
{
    static const char *const EXPECTED_LINES[] = {
        "history p_1 of all rows M,R at 27\n",
        "history p_test_galaxies of test rows id at 12\n",
        "\"id\" NOT IN (SELECT \"id_12\" FROM \"p_test_galaxies\"",
        "train p_1_continuous on p_1 without test rows M,R,M_27,R_27,S\n",
        "test p_1_continuous on p_1 S from M,R,M_27,R_27\n",
        "train p_2_one_bit on p_2 M,R,S\n",
        "test p_2_one_bit on p_1 S from M,R\n",
        "train p_1_control_continuous on p_1 without test rows M,R,S\n",
        "test p_3_continuous on p_3 M from R,M_27,R_27\n",
        "test p_4_continuous on p_3 R from M\n",
    };
    paper_config_t config = make_config();
    buffer_t log = {};
    arena_t arena = {};
    paper_report_t report;
    error_info_t error;
    assert_succeeds(run_study(&config, &log, &report, &arena, &error), error);
    for (size_t i = 0; i < ARRAY_SIZE(EXPECTED_LINES); i++)
        if (!strstr(buffer_get_text(&log), EXPECTED_LINES[i]))
            fail_test("missing step: %s", EXPECTED_LINES[i]);
    assert_true(report.is_synthetic);
    const paper_simulation_report_t *hydrodynamic = &report.simulations[PAPER_HYDRODYNAMIC];
    const paper_gain_t *gain = hydrodynamic->gains[PAPER_CONTINUOUS];
    assert_near(gain->r2_without, 0.5, 1e-12);
    assert_near(gain->r2_with, 0.6, 1e-12);
    /* Student's t for 9 degrees of freedom, times the corrected standard error of gains of 0.1 ±
     * 0.05. */
    assert_near(gain->high, 0.1 + 2.262157 * 0.05 * sqrt(10.0 / 9 * (1.0 / 10 + 1.0 / 9)), 1e-6);
    buffer_release(&log);
    arena_release(&arena);
}

static void test_empty_sample_names_the_selection(void **)
{
    paper_config_t config = make_config();
    config.selection = "false";
    buffer_t log = {};
    arena_t arena = {};
    paper_report_t report;
    error_info_t error;
    assert_fails_with(run_study(&config, &log, &report, &arena, &error), error, "no rows");
    assert_string_equal(error.field, "select");
    buffer_release(&log);
    arena_release(&arena);
}

static void test_history_must_precede_last_snapshot(void **)
{
    paper_config_t config = make_config();
    config.last_snapshot = 27;
    error_info_t error;
    assert_fails_with(paper_validate_config(&config, &error), error, "snapshot 27");
    assert_string_equal(error.field, "history");
}

static void test_query_escapes_identifiers(void **)
{
    paper_config_t config = make_config();
    buffer_t sql = {};
    paper_format_last_query(&config, PAPER_DARK_MATTER, "a\"b", &sql);
    assert_string_equal(buffer_get_text(&sql),
                        "SELECT \"id\", \"M\", \"R\", uniform(\"id\") < 0.2 AS held_out FROM "
                        "\"a\"\"b\" WHERE (true) AND \"SnapNum\" IN (28)");
    buffer_release(&sql);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_steps_separate_training_and_test_rows),
        cmocka_unit_test(test_empty_sample_names_the_selection),
        cmocka_unit_test(test_history_must_precede_last_snapshot),
        cmocka_unit_test(test_query_escapes_identifiers),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
