#include "derive/paper/study.h"

#include "common/system/clock.h"
#include "derive/paper/queries.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

const char *const PAPER_PROTOCOL_NAMES[PAPER_PROTOCOL_COUNT] = {"one_bit", "continuous"};

static constexpr size_t NO_TARGET = SIZE_MAX;
/* Building the data sets, and one stage per trial. Each fold adds one per protocol. */
static constexpr size_t STAGES_PER_SIMULATION = 1 + PAPER_SET_COUNT * PAPER_PROTOCOL_COUNT;

typedef struct {
    const paper_config_t *config;
    const paper_backend_t *backend;
    const execution_context_t *execution;
    arena_t *arena;
    const char *trees[PAPER_SIMULATION_COUNT];
    size_t stage_index, stage_count;

    /* Of the simulation in progress. */
    paper_simulation_t simulation;
    paper_tree_layout_t layout;
    const char *history_catalogue; /* the last snapshot with its history and the test split */
    const char *early_catalogue;
} study_state_t;

int paper_get_data_set_number(paper_simulation_t simulation, paper_training_set_t set)
{
    return 1 + 2 * (int)simulation + (set == PAPER_SET_EARLY);
}

static const char *make_output_name(const study_state_t *study, const char *suffix)
{
    return arena_printf(study->arena, "%s_%s", study->config->name, suffix);
}

/* Reports the stage "`action` `name`". Fails if the study is cancelled or an allocation has failed.
 */
static bool report_stage(const study_state_t *study, const char *action, const char *name,
                         error_info_t *error)
{
    if (study->arena->failed)
        return fail_no_memory(error);
    char stage[128];
    snprintf(stage, sizeof stage, "%s %s", action, name);
    return execution_report_progress(
        study->execution, stage, (double)study->stage_index / (double)study->stage_count, error);
}

static bool import_trees(study_state_t *study, error_info_t *error)
{
    bool ok = true;
    for (paper_simulation_t simulation = 0; ok && simulation < PAPER_SIMULATION_COUNT;
         simulation++) {
        const char *name = study->trees[simulation] =
            make_output_name(study, simulation == PAPER_HYDRODYNAMIC ? "trees" : "dark_trees");
        buffer_t sql = {};
        paper_format_eagle_query(study->config, simulation, &sql);
        ok = (!sql.failed || fail_no_memory(error)) &&
             report_stage(study, "importing", name, error) &&
             study->backend->query_eagle(study->backend->context,
                                         &(paper_query_step_t){.output = name, .sql = sql.data},
                                         error);
        buffer_release(&sql);
    }
    return ok;
}

/* The halo columns of the synthetic trees also serve as the dark-matter-only simulation. */
static bool simulate_trees(study_state_t *study, error_info_t *error)
{
    const paper_config_t *config = study->config;
    paper_snapshots_t history = config->history_snapshots;
    paper_snapshots_t early = config->early_snapshots;
    size_t snapshot_count = 1 + history.count + early.count;
    double *snapshots = ARENA_NEW_ARRAY(study->arena, double, snapshot_count);
    if (!snapshots)
        return fail_no_memory(error);
    snapshots[0] = config->last_snapshot;
    memcpy(snapshots + 1, history.numbers, history.count * sizeof *snapshots);
    memcpy(snapshots + 1 + history.count, early.numbers, early.count * sizeof *snapshots);
    study->trees[PAPER_HYDRODYNAMIC] = study->trees[PAPER_DARK_MATTER] =
        make_output_name(study, "trees");
    return report_stage(study, "simulating", config->name, error) &&
           study->backend->simulate(study->backend->context, config->name,
                                    (paper_snapshots_t){snapshots, snapshot_count}, error);
}

static bool import_or_simulate_trees(study_state_t *study, error_info_t *error)
{
    if (study->config->source == PAPER_SOURCE_SYNTHETIC)
        return simulate_trees(study, error);
    if (study->config->source == PAPER_SOURCE_EAGLE)
        return import_trees(study, error);
    memcpy(study->trees, study->config->trees, sizeof study->trees);
    return true;
}

/* Stores the result of `sql` as `output`, and releases `sql`. `snapshot_field` is the request field
 * that holds the query's snapshots. */
static bool store_sample(const study_state_t *study, const char *output, buffer_t *sql,
                         bool reads_only_trees, const char *snapshot_field, error_info_t *error)
{
    paper_query_step_t step = {output, sql->data,
                               reads_only_trees && study->config->source == PAPER_SOURCE_UPLOADED};
    size_t row_count = 0;
    bool ok = (!sql->failed || fail_no_memory(error)) &&
              study->backend->run_query(study->backend->context, &step, &row_count, error);
    buffer_release(sql);
    return ok && (row_count > 0 ||
                  fail_invalid_field(error, study->config->selection ? "select" : snapshot_field,
                                     "catalogue \"%s\" has no rows; check \"%s\" and \"select\"",
                                     output, snapshot_field));
}

static bool build_data_sets(study_state_t *study, error_info_t *error)
{
    const paper_config_t *config = study->config;
    const paper_backend_t *backend = study->backend;
    bool has_galaxies = study->simulation == PAPER_HYDRODYNAMIC;
    const char *trees = study->trees[study->simulation];
    const char *last_rows = make_output_name(study, has_galaxies ? "galaxies" : "haloes");
    const char *test_progenitors =
        make_output_name(study, has_galaxies ? "test_galaxies" : "test_haloes");
    study->history_catalogue = make_output_name(study, has_galaxies ? "1" : "3");
    study->early_catalogue = make_output_name(study, has_galaxies ? "2" : "4");
    if (!report_stage(study, "building", study->history_catalogue, error))
        return false;

    buffer_t sql = {};
    paper_format_last_query(config, study->simulation, trees, &sql);
    /* The history has only halo columns, since a progenitor's stellar mass would leak the target.
     */
    paper_history_step_t halo_history = {
        study->history_catalogue, trees, last_rows, false, config->halo_columns,
        config->history_snapshots};
    paper_history_step_t progenitor_ids = {
        test_progenitors, trees, last_rows, true, {&config->id_column, 1}, config->early_snapshots};
    if (!store_sample(study, last_rows, &sql, true, "last", error) ||
        !backend->add_history(backend->context, &halo_history, error) ||
        !report_stage(study, "building", study->early_catalogue, error) ||
        !backend->add_history(backend->context, &progenitor_ids, error))
        return false;
    paper_format_early_query(config, study->simulation, trees, &study->layout, test_progenitors,
                             &sql);
    study->stage_index++;
    return store_sample(study, study->early_catalogue, &sql, false, "early", error);
}

/* Returns the halo columns except the one at `target_index`, then the history of all of them if
 * `set` has it, and then `extra_columns`. An allocation failure sets the arena's `failed`. */
static paper_columns_t list_columns(const study_state_t *study, paper_training_set_t set,
                                    size_t target_index, paper_columns_t extra_columns)
{
    paper_columns_t halo = study->config->halo_columns;
    paper_snapshots_t history =
        set == PAPER_SET_HISTORY ? study->config->history_snapshots : (paper_snapshots_t){};
    const char **names = ARENA_NEW_ARRAY(study->arena, const char *,
                                         halo.count * (1 + history.count) + extra_columns.count);
    if (!names)
        return (paper_columns_t){};
    size_t count = 0;
    for (size_t i = 0; i < halo.count; i++)
        if (i != target_index)
            names[count++] = halo.names[i];
    for (size_t snapshot = 0; snapshot < history.count; snapshot++)
        for (size_t i = 0; i < halo.count; i++)
            names[count++] =
                arena_printf(study->arena, "%s_%g", halo.names[i], history.numbers[snapshot]);
    for (size_t i = 0; i < extra_columns.count; i++)
        names[count++] = extra_columns.names[i];
    return (paper_columns_t){names, count};
}

static paper_training_step_t make_training_step(const study_state_t *study,
                                                paper_training_set_t set, paper_protocol_t protocol,
                                                const char *model)
{
    bool has_galaxies = study->simulation == PAPER_HYDRODYNAMIC;
    paper_training_step_t step = {
        .model = model,
        .catalogue = set == PAPER_SET_EARLY ? study->early_catalogue : study->history_catalogue,
        .excludes_test_rows = set != PAPER_SET_EARLY,
        .is_one_bit = protocol == PAPER_ONE_BIT,
        .columns = list_columns(study, set, NO_TARGET,
                                has_galaxies ? study->config->galaxy_columns : (paper_columns_t){}),
    };
    if (has_galaxies && protocol == PAPER_CONTINUOUS)
        step.inputs = list_columns(study, set, NO_TARGET, (paper_columns_t){});
    return step;
}

static bool train_model(const study_state_t *study, paper_training_set_t set,
                        paper_protocol_t protocol, paper_trial_t *trial, error_info_t *error)
{
    paper_training_step_t step = make_training_step(study, set, protocol, trial->model);
    double start_time = get_monotonic_time();
    bool ok =
        report_stage(study, "training", trial->model, error) &&
        study->backend->train(study->backend->context, &step, &trial->training_row_count, error);
    trial->training_seconds = round(1000 * (get_monotonic_time() - start_time)) / 1000;
    return ok;
}

/* The continuous protocol reports the scores of log10 of a target, where they are defined. */
static paper_feature_t select_scores(const paper_target_scores_t *scores, paper_protocol_t protocol)
{
    if (protocol == PAPER_ONE_BIT)
        return (paper_feature_t){"bit", scores->linear};
    return scores->has_log10 ? (paper_feature_t){"log10", scores->log10}
                             : (paper_feature_t){"linear", scores->linear};
}

/* Returns the evaluations that predict all galaxy columns from the halo columns or, for dark matter
 * only, each halo column from the others. An allocation failure sets the arena's `failed`. */
static const paper_evaluation_step_t *
list_evaluations(const study_state_t *study, paper_training_set_t set, paper_protocol_t protocol,
                 paper_columns_t targets, const char *model, size_t *count)
{
    bool has_galaxies = study->simulation == PAPER_HYDRODYNAMIC;
    paper_evaluation_step_t *steps =
        ARENA_NEW_ARRAY(study->arena, paper_evaluation_step_t, targets.count);
    *count = has_galaxies ? 1 : targets.count;
    for (size_t i = 0; steps && i < *count; i++)
        steps[i] = (paper_evaluation_step_t){
            .model = model,
            .catalogue = study->history_catalogue,
            .is_one_bit = protocol == PAPER_ONE_BIT,
            .inputs = list_columns(study, set, has_galaxies ? NO_TARGET : i, (paper_columns_t){}),
            .targets = {targets.names + i, has_galaxies ? targets.count : 1},
        };
    return steps;
}

static bool test_model(const study_state_t *study, paper_training_set_t set,
                       paper_protocol_t protocol, paper_columns_t targets, paper_trial_t *trial,
                       error_info_t *error)
{
    size_t step_count = 0;
    const paper_evaluation_step_t *steps =
        list_evaluations(study, set, protocol, targets, trial->model, &step_count);
    paper_target_scores_t *scores =
        ARENA_NEW_ARRAY(study->arena, paper_target_scores_t, targets.count);
    trial->features = ARENA_NEW_ARRAY(study->arena, paper_feature_t, targets.count);
    if (!report_stage(study, "testing", trial->model, error))
        return false;
    for (size_t i = 0; i < step_count; i++)
        if (!study->backend->evaluate(study->backend->context, &steps[i], scores + i, error))
            return false;
    for (size_t i = 0; i < targets.count; i++)
        trial->features[i] = select_scores(&scores[i], protocol);
    return true;
}

/* Sets `*gains`, by target. Each row of the last snapshot is one tree, so the folds split by
 * tree. */
static bool cross_validate_history(study_state_t *study, paper_protocol_t protocol,
                                   paper_columns_t targets, paper_gain_t **gains,
                                   error_info_t *error)
{
    static const paper_training_set_t SETS[] = {PAPER_SET_CONTROL, PAPER_SET_HISTORY};
    size_t target_count = targets.count;
    size_t fold_count = study->config->split_count;
    paper_fold_step_t steps[2];
    paper_scores_t *scores[2]; /* [fold][target] */
    for (size_t set = 0; set < 2; set++) {
        steps[set] =
            (paper_fold_step_t){.training = make_training_step(study, SETS[set], protocol, nullptr),
                                .fold_count = fold_count};
        steps[set].evaluations = list_evaluations(study, SETS[set], protocol, targets, nullptr,
                                                  &steps[set].evaluation_count);
        scores[set] = ARENA_NEW_ARRAY(study->arena, paper_scores_t, fold_count * target_count);
    }
    paper_target_scores_t *fold_scores =
        ARENA_NEW_ARRAY(study->arena, paper_target_scores_t, target_count);
    *gains = ARENA_NEW_ARRAY(study->arena, paper_gain_t, target_count);
    for (size_t fold = 0; fold < fold_count; fold++, study->stage_index++) {
        for (size_t set = 0; set < 2; set++) {
            steps[set].fold = fold;
            if (!report_stage(study, "cross-validating", study->history_catalogue, error) ||
                !study->backend->test_fold(study->backend->context, &steps[set], fold_scores,
                                           error))
                return false;
            for (size_t i = 0; i < target_count; i++)
                scores[set][fold * target_count + i] =
                    select_scores(&fold_scores[i], protocol).scores;
        }
    }
    for (size_t i = 0; i < target_count; i++)
        (*gains)[i] = paper_estimate_gain(scores[0] + i, scores[1] + i, fold_count, target_count);
    return true;
}

static bool run_trials(study_state_t *study, paper_simulation_report_t *report, error_info_t *error)
{
    const paper_config_t *config = study->config;
    report->targets =
        study->simulation == PAPER_HYDRODYNAMIC ? config->galaxy_columns : config->halo_columns;
    for (paper_training_set_t set = 0; set < PAPER_SET_COUNT; set++) {
        for (paper_protocol_t protocol = 0; protocol < PAPER_PROTOCOL_COUNT; protocol++) {
            paper_trial_t *trial = &report->trials[set][protocol];
            trial->model = arena_printf(study->arena, "%s_%d%s_%s", config->name,
                                        paper_get_data_set_number(study->simulation, set),
                                        set == PAPER_SET_CONTROL ? "_control" : "",
                                        PAPER_PROTOCOL_NAMES[protocol]);
            if (!train_model(study, set, protocol, trial, error) ||
                !test_model(study, set, protocol, report->targets, trial, error))
                return false;
            study->stage_index++;
        }
    }
    for (paper_protocol_t protocol = 0; protocol < PAPER_PROTOCOL_COUNT; protocol++)
        if (!cross_validate_history(study, protocol, report->targets, &report->gains[protocol],
                                    error))
            return false;
    return true;
}

bool paper_run_study(const paper_config_t *config, const paper_backend_t *backend,
                     paper_report_t *report, arena_t *arena, const execution_context_t *execution,
                     error_info_t *error)
{
    *report = (paper_report_t){};
    study_state_t study = {.config = config,
                           .backend = backend,
                           .execution = execution,
                           .arena = arena,
                           .stage_count = 1};
    if (!paper_validate_config(config, error) || !import_or_simulate_trees(&study, error))
        return false;
    study.stage_index = 1;
    for (size_t i = 0; i < PAPER_SIMULATION_COUNT; i++)
        study.stage_count +=
            study.trees[i] ? STAGES_PER_SIMULATION + PAPER_PROTOCOL_COUNT * config->split_count : 0;
    for (; study.simulation < PAPER_SIMULATION_COUNT; study.simulation++) {
        const char *trees = study.trees[study.simulation];
        study.layout = (paper_tree_layout_t){};
        if (trees && !(backend->inspect_trees(backend->context, trees, &study.layout, error) &&
                       build_data_sets(&study, error) &&
                       run_trials(&study, &report->simulations[study.simulation], error)))
            return false;
        report->is_synthetic |= study.layout.is_synthetic;
    }
    return true;
}
