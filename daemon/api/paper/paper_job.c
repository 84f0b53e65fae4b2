#include "api/paper/paper_job.h"

#include "api/json_reader.h"
#include "api/paper/steps.h"
#include "common/macros.h"
#include "common/text/json.h"
#include "derive/history/tree_links.h"
#include "derive/paper/study.h"

#include <string.h>

static constexpr size_t MAX_LIST_LENGTH = 1000;

static const char *const SECRET_FIELDS[] = {"user", "password", nullptr};
static const char *const SIMULATION_NAMES[PAPER_SIMULATION_COUNT] = {"hydrodynamic",
                                                                     "dark matter only"};
static const char *const SET_NAMES[PAPER_SET_COUNT] = {"with history", "early snapshots",
                                                       "without history"};

static void read_columns(json_reader_t *reader, const char *name, paper_columns_t *columns,
                         arena_t *arena)
{
    size_t count = 0;
    const char **names = json_read_strings(reader, name, MAX_LIST_LENGTH, arena, &count);
    if (names)
        *columns = (paper_columns_t){names, count};
}

static void read_snapshots(json_reader_t *reader, const char *name, paper_snapshots_t *snapshots,
                           arena_t *arena)
{
    size_t count = 0;
    const double *numbers = json_read_reals(reader, name, MAX_LIST_LENGTH, arena, &count);
    if (numbers)
        *snapshots = (paper_snapshots_t){numbers, count};
}

/* The import and simulate steps validate the values of "user", "password", "url" and "haloes". */
static void read_source(json_reader_t *reader, paper_config_t *config)
{
    config->trees[PAPER_HYDRODYNAMIC] = json_read_string(reader, "trees", nullptr);
    config->trees[PAPER_DARK_MATTER] = json_read_string(reader, "dark_trees", nullptr);
    const char *box = json_read_string(reader, "box", nullptr);
    const char *user = json_read_string(reader, "user", nullptr);
    const char *password = json_read_string(reader, "password", nullptr);
    const char *url = json_read_string(reader, "url", nullptr);
    bool has_haloes = json_read_value(reader, "haloes") != nullptr;
    bool has_trees = config->trees[PAPER_HYDRODYNAMIC] || config->trees[PAPER_DARK_MATTER];
    bool has_account = user || password || url;
    if (has_trees + (has_account || box) + has_haloes > 1)
        json_reader_reject(reader, has_haloes ? "haloes" : "user",
                           "conflicts with another source of trees; give only one of uploaded "
                           "trees, an EAGLE account and \"haloes\"");
    if (box && !has_account)
        json_reader_reject(reader, "box", "requires an EAGLE account: \"user\" and \"password\"");
    config->eagle_box = box ? box : config->eagle_box;
    config->source = has_trees     ? PAPER_SOURCE_UPLOADED
                     : has_account ? PAPER_SOURCE_EAGLE
                                   : PAPER_SOURCE_SYNTHETIC;
}

static bool read_request(const job_t *job, paper_config_t *config, uint64_t *seed, arena_t *arena,
                         error_info_t *error)
{
    *config = paper_get_default_config();
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    config->name = json_read_required_string(&reader, "name");
    read_source(&reader, config);
    config->selection = json_read_string(&reader, "select", nullptr);
    read_columns(&reader, "halo_columns", &config->halo_columns, arena);
    read_columns(&reader, "galaxy_columns", &config->galaxy_columns, arena);
    config->last_snapshot = json_read_real(&reader, "last", config->last_snapshot, -1e6, 1e6);
    read_snapshots(&reader, "history", &config->history_snapshots, arena);
    read_snapshots(&reader, "early", &config->early_snapshots, arena);
    config->split_count =
        json_read_integer(&reader, "splits", (int64_t)config->split_count, 2, 100);
    *seed = json_read_seed(&reader, 1);

    json_reader_t links_reader = json_reader_init(json_read_object(&reader, "links"), "links");
    const char *links[TREE_ROLE_COUNT] = {[TREE_ROLE_ID] = config->id_column,
                                          [TREE_ROLE_SNAPSHOT] = config->snapshot_column};
    for (size_t role = 0; role < TREE_ROLE_COUNT; role++)
        links[role] = json_read_string(&links_reader, TREE_ROLE_NAMES[role], links[role]);
    config->id_column = links[TREE_ROLE_ID];
    config->snapshot_column = links[TREE_ROLE_SNAPSHOT];
    config->descendant_column = links[TREE_ROLE_DESCENDANT];
    return json_reader_finish(&reader, error) && json_reader_finish(&links_reader, error) &&
           (!arena->failed || fail_no_memory(error));
}

static json_t *describe_trial(const paper_trial_t *trial, paper_columns_t targets)
{
    json_t *features = json_array();
    for (size_t i = 0; i < targets.count; i++) {
        const paper_scores_t *scores = &trial->features[i].scores;
        json_append_element(
            &features,
            json_pack("{ss ss sI so so so so}", "feature", targets.names[i], "scale",
                      trial->features[i].scale, "rows", (json_int_t)scores->row_count, "mse",
                      json_create_number(scores->mse), "r2", json_create_number(scores->r2),
                      "accuracy", json_create_number(scores->accuracy), "pearson_r",
                      json_create_number(scores->pearson_r)));
    }
    return json_pack("{ss sI sf so}", "model", trial->model, "training_rows",
                     (json_int_t)trial->training_row_count, "seconds", trial->training_seconds,
                     "features", features);
}

/* The paper's Table N + 1 shows its data set N. A control has no table. */
static json_t *describe_table(const paper_simulation_report_t *report,
                              paper_simulation_t simulation, paper_training_set_t set)
{
    int number = paper_get_data_set_number(simulation, set);
    json_t *table = json_pack(
        "{so si ss ss}", "table", set == PAPER_SET_CONTROL ? json_null() : json_integer(number + 1),
        "data_set", number, "simulation", SIMULATION_NAMES[simulation], "training", SET_NAMES[set]);
    for (size_t protocol = 0; protocol < PAPER_PROTOCOL_COUNT; protocol++)
        json_set_member(&table, PAPER_PROTOCOL_NAMES[protocol],
                        describe_trial(&report->trials[set][protocol], report->targets));
    return table;
}

static json_t *describe_history_gains(const paper_simulation_report_t *report,
                                      paper_simulation_t simulation)
{
    json_t *features = json_array();
    for (size_t i = 0; i < report->targets.count; i++) {
        const paper_gain_t *gain = &report->gains[PAPER_CONTINUOUS][i];
        const paper_gain_t *bit_gain = &report->gains[PAPER_ONE_BIT][i];
        json_append_element(
            &features,
            json_pack("{ss so so so so so so}", "feature", report->targets.names[i], "r2_without",
                      json_create_number(gain->r2_without), "r2_with",
                      json_create_number(gain->r2_with), "gain",
                      json_create_number(gain->r2_with - gain->r2_without), "gain_interval",
                      json_create_number_array((double[]){gain->low, gain->high}, 2),
                      "one_bit_gain", json_create_number(bit_gain->r2_with - bit_gain->r2_without),
                      "one_bit_gain_interval",
                      json_create_number_array((double[]){bit_gain->low, bit_gain->high}, 2)));
    }
    return json_pack("{ss so}", "simulation", SIMULATION_NAMES[simulation], "features", features);
}

static json_t *describe_report(const char *name, const paper_report_t *report)
{
    json_t *tables = json_array();
    json_t *gains = json_array();
    for (paper_simulation_t simulation = 0; simulation < PAPER_SIMULATION_COUNT; simulation++) {
        const paper_simulation_report_t *simulation_report = &report->simulations[simulation];
        if (simulation_report->targets.count == 0)
            continue;
        for (paper_training_set_t set = 0; set < PAPER_SET_COUNT; set++)
            json_append_element(&tables, describe_table(simulation_report, simulation, set));
        json_append_element(&gains, describe_history_gains(simulation_report, simulation));
    }
    return json_pack("{ss sb so so}", "name", name, "synthetic", report->is_synthetic, "tables",
                     tables, "history", gains);
}

static bool require_columns(const table_t *schema, paper_columns_t columns, const char *field,
                            error_info_t *error)
{
    for (size_t i = 0; i < columns.count; i++) {
        if (table_require_column(schema, columns.names[i], error) < 0) {
            error_set_field(error, field);
            return false;
        }
    }
    return true;
}

/* A step reports a mistyped column in terms of its own generated request. If `error` may have that
 * cause and the uploaded trees lack a column of `config`, replaces it by an error that names the
 * field.
 */
static void diagnose_missing_column(job_t *job, const paper_config_t *config, error_info_t *error)
{
    const char *trees = config->trees[PAPER_HYDRODYNAMIC];
    if (error->code != ERROR_INVALID_INPUT || !trees ||
        (error->field[0] && strcmp(error->field, "select") != 0))
        return;
    error_info_t column_error;
    batch_reader_t *reader = job_open_catalogue(job, trees, nullptr, &column_error);
    if (!reader)
        return;
    const struct {
        const char *field;
        paper_columns_t columns;
    } requirements[] = {
        {"links.id", {(const char *[]){config->id_column}, 1}},
        {"links.snapshot", {(const char *[]){config->snapshot_column}, 1}},
        {"halo_columns", config->halo_columns},
        {"galaxy_columns", config->galaxy_columns},
    };
    for (size_t i = 0; i < ARRAY_SIZE(requirements); i++) {
        /* An error in "select" takes precedence over a default column that is missing. */
        const char *field = requirements[i].field;
        if (error->field[0] && !json_object_getn(job_get_request(job), field, strcspn(field, ".")))
            continue;
        if (!require_columns(reader->schema, requirements[i].columns, field, &column_error)) {
            *error = column_error;
            break;
        }
    }
    batch_reader_close(reader);
}

/* Runs the study or, if `plan` is not nullptr, fills it from a dry run. */
static bool execute_study(job_t *job, job_plan_t *plan, error_info_t *error)
{
    arena_t arena = {};
    paper_config_t config;
    paper_steps_t steps = {.job = job, .config = &config, .is_dry_run = plan != nullptr};
    paper_backend_t backend = paper_create_job_backend(&steps);
    paper_report_t report;
    bool ok = read_request(job, &config, &steps.seed, &arena, error) &&
              paper_run_study(&config, &backend, &report, &arena,
                              plan ? nullptr : job_get_execution(job), error);
    if (!ok)
        diagnose_missing_column(job, &config, error);
    if (plan) {
        plan->memory_bytes = steps.memory_bytes;
    } else if (ok) {
        json_t *result = describe_report(config.name, &report);
        ok = result || fail_no_memory(error);
        job_set_result(job, result);
    }
    arena_release(&arena);
    return ok;
}

static bool run_study(job_t *job, error_info_t *error)
{
    return execute_study(job, nullptr, error);
}

const job_kind_t PAPER_JOB = {
    .name = "paper", .plan = execute_study, .run = run_study, .secret_fields = SECRET_FIELDS};
