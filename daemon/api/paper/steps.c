#include "api/paper/steps.h"

#include "api/paper/folds.h"
#include "common/macros.h"
#include "common/text/json.h"
#include "derive/paper/queries.h"
#include "derive/provenance.h"
#include "jobs/step.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* Replaces the field of a step's error by the corresponding field of the paper's request. */
static void translate_error_field(const paper_steps_t *steps, const char *kind, error_info_t *error)
{
    static const char *const SHARED_FIELDS[] = {"user",  "password", "url",     "haloes",
                                                "links", "seed",     "replace", "trees"};
    size_t length = strcspn(error->field, ".");
    for (size_t i = 0; i < ARRAY_SIZE(SHARED_FIELDS); i++)
        if (strlen(SHARED_FIELDS[i]) == length &&
            strncmp(error->field, SHARED_FIELDS[i], length) == 0)
            return;
    bool is_selection =
        strcmp(kind, "sql") == 0 && steps->config->selection && error->code == ERROR_INVALID_INPUT;
    error_set_field(error, is_selection ? "select" : nullptr);
}

static bool check_output_name(const paper_steps_t *steps, resource_kind_t kind, const char *name,
                              error_info_t *error)
{
    if (job_check_output(steps->job, kind, name, error))
        return true;
    if (error->code == ERROR_INVALID_INPUT)
        error_set_field(error, "name");
    return false;
}

/* Takes ownership of `request`, and returns a new reference to the step's result. A dry run returns
 * an empty object, and validates the step only if `has_inputs`. */
static json_t *run_step(paper_steps_t *steps, const char *kind, json_t *request, bool has_inputs,
                        error_info_t *error)
{
    job_step_t step = {kind, request, .stores_record = strcmp(kind, "evaluate") == 0};
    size_t memory_bytes = 0;
    json_t *result = nullptr;
    error_set_no_memory(error); /* unless the step sets another error */
    if (request && !steps->is_dry_run)
        result = job_run_step(steps->job, &step, error);
    else if (request && (!has_inputs || job_plan_step(steps->job, &step, &memory_bytes, error)))
        result = json_object();
    json_decref(request);
    if (steps->memory_bytes == 0)
        steps->memory_bytes = memory_bytes;
    if (!result) {
        error_add_context(error, "%s step", kind);
        translate_error_field(steps, kind, error);
    }
    return result;
}

/* Runs a step that stores the catalogue or model `output`. `row_count` may be nullptr. */
static bool run_output_step(paper_steps_t *steps, const char *kind, const char *output,
                            json_t *request, bool has_inputs, size_t *row_count,
                            error_info_t *error)
{
    resource_kind_t output_kind = strcmp(kind, "train") == 0 ? RESOURCE_MODEL : RESOURCE_CATALOGUE;
    if (!check_output_name(steps, output_kind, output, error)) {
        json_decref(request);
        return false;
    }
    json_set_member(&request, resource_get_kind_name(output_kind), json_string(output));
    json_t *result = run_step(steps, kind, request, has_inputs, error);
    if (row_count)
        *row_count = steps->is_dry_run ? 1 : json_integer_value(json_object_get(result, "rows"));
    json_decref(result);
    return result != nullptr;
}

/* Copies the field `name` of the paper's request, if it is present, to a step's `request`. */
static void copy_field(const paper_steps_t *steps, const char *name, json_t **request)
{
    const json_t *value = json_object_get(job_get_request(steps->job), name);
    if (value && !json_is_null(value))
        json_set_member(request, name, json_deep_copy(value));
}

static json_t *encode_seed(const paper_steps_t *steps)
{
    return json_create_exact_integer((int64_t)steps->seed);
}

static json_t *encode_columns(paper_columns_t columns)
{
    json_t *array = json_array();
    for (size_t i = 0; i < columns.count; i++)
        json_append_element(&array, json_string(columns.names[i]));
    return array;
}

static json_t *encode_snapshots(paper_snapshots_t snapshots)
{
    return json_create_number_array(snapshots.numbers, snapshots.count);
}

static json_t *encode_split_filter(bool is_test)
{
    return json_pack("{si}", PAPER_HELD_OUT_COLUMN, (int)is_test);
}

static bool simulate_universe(void *context, const char *name, paper_snapshots_t snapshots,
                              error_info_t *error)
{
    json_t *request = json_pack("{so so sb}", "snapshots", encode_snapshots(snapshots), "seed",
                                encode_seed(context), "field", false);
    copy_field(context, "haloes", &request);
    return run_output_step(context, "simulate", name, request, true, nullptr, error);
}

static bool query_eagle(void *context, const paper_query_step_t *step, error_info_t *error)
{
    json_t *request = json_pack("{ss ss}", "archive", "eagle", "query", step->sql);
    copy_field(context, "user", &request);
    copy_field(context, "password", &request);
    copy_field(context, "url", &request);
    return run_output_step(context, "import", step->output, request, true, nullptr, error);
}

static bool run_query(void *context, const paper_query_step_t *step, size_t *row_count,
                      error_info_t *error)
{
    json_t *request = json_pack("{ss so}", "query", step->sql, "seed", encode_seed(context));
    return run_output_step(context, "sql", step->output, request, step->reads_only_uploads,
                           row_count, error);
}

static bool add_history(void *context, const paper_history_step_t *step, error_info_t *error)
{
    const paper_steps_t *steps = context;
    const json_t *requested_links = json_object_get(job_get_request(steps->job), "links");
    json_t *links =
        json_is_object(requested_links) ? json_deep_copy(requested_links) : json_object();
    json_set_member(&links, "id", json_string(steps->config->id_column));
    json_t *request = json_pack(
        "{ss ss so so so}", "trees", step->trees, "galaxies", step->galaxies, "links", links,
        "columns", encode_columns(step->columns), "snapshots", encode_snapshots(step->snapshots));
    if (step->uses_only_test_rows)
        json_set_member(&request, "where", encode_split_filter(true));
    return run_output_step(context, "history", step->output, request, false, nullptr, error);
}

static bool train_model(void *context, const paper_training_step_t *step, size_t *row_count,
                        error_info_t *error)
{
    json_t *request = json_pack("{ss so so}", "catalogue", step->catalogue, "columns",
                                encode_columns(step->columns), "seed", encode_seed(context));
    if (step->excludes_test_rows)
        json_set_member(&request, "filter", encode_split_filter(false));
    if (step->is_one_bit)
        json_set_member(&request, "preset", json_string("paper"));
    if (step->inputs.count > 0)
        json_set_member(&request, "inputs", encode_columns(step->inputs));
    return run_output_step(context, "train", step->model, request, false, row_count, error);
}

static double get_score(const json_t *scores, const char *name)
{
    const json_t *value = json_object_get(scores, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static paper_scores_t decode_scores(const json_t *json)
{
    return (paper_scores_t){.row_count = json_integer_value(json_object_get(json, "rows")),
                            .mse = get_score(json, "mse"),
                            .r2 = get_score(json, "r2"),
                            .accuracy = get_score(json, "accuracy"),
                            .pearson_r = get_score(json, "pearson_r")};
}

static bool evaluate_model(void *context, const paper_evaluation_step_t *step,
                           paper_target_scores_t *scores, error_info_t *error)
{
    json_t *request =
        json_pack("{ss ss so so so}", "model", step->model, "catalogue", step->catalogue, "filter",
                  encode_split_filter(true), "targets", encode_columns(step->targets), "inputs",
                  encode_columns(step->inputs));
    if (step->is_one_bit)
        json_set_member(&request, "preset", json_string("paper"));
    json_t *result = run_step(context, "evaluate", request, false, error);
    for (size_t i = 0; result && i < step->targets.count; i++) {
        const json_t *target =
            json_object_get(json_object_get(result, "targets"), step->targets.names[i]);
        const json_t *log10_scores = json_object_get(target, "log10");
        scores[i] = (paper_target_scores_t){decode_scores(target), decode_scores(log10_scores),
                                            json_is_object(log10_scores)};
    }
    json_decref(result);
    return result != nullptr;
}

/* Forwards only cancellation checks, since the study reports its own progress. */
static bool check_job_cancellation(void *execution, const char *, double)
{
    return execution_check_cancellation(execution, &(error_info_t){});
}

static bool test_fold(void *context, const paper_fold_step_t *step, paper_target_scores_t *scores,
                      error_info_t *error)
{
    const paper_steps_t *steps = context;
    if (steps->is_dry_run)
        return true;
    const execution_context_t *job_execution = job_get_execution(steps->job);
    execution_context_t execution = {.pool = job_execution->pool,
                                     .on_progress = check_job_cancellation,
                                     .callback_context = (void *)job_execution};
    batch_reader_t *reader =
        job_open_catalogue(steps->job, step->training.catalogue, nullptr, error);
    table_t *table = reader ? batch_reader_read_all(reader, &execution, error) : nullptr;
    batch_reader_close(reader);
    bool ok = table && paper_test_fold(table, step, steps->seed, scores, &execution, error);
    table_destroy(table);
    return ok;
}

/* Returns the first of the nullptr-terminated `names` that is a column of `schema`, ignoring case
 * as SQL does. */
static const char *find_link_column(const table_t *schema, const char *const *names)
{
    for (; *names; names++)
        for (size_t i = 0; i < schema->column_count; i++)
            if (strcasecmp(schema->columns[i].name, *names) == 0)
                return *names;
    return nullptr;
}

static void find_tree_links(const paper_config_t *config, const table_t *schema,
                            paper_tree_layout_t *layout)
{
    static const char *const SUBTREE_ENDS[] = {"Last_progenitor_depthfirst_ID", "LastProgID",
                                               "LastProgenitorID", nullptr};
    static const char *const DESCENDANTS[] = {"DescendantID", "desc_id", nullptr};
    bool is_depth_first = strcasecmp(config->id_column, "Depth_first_ID") == 0;
    layout->descendant_column = config->descendant_column ? config->descendant_column
                                                          : find_link_column(schema, DESCENDANTS);
    if (!config->descendant_column)
        layout->last_progenitor_column = find_link_column(schema, SUBTREE_ENDS + !is_depth_first);
}

static bool inspect_trees(void *context, const char *catalogue, paper_tree_layout_t *layout,
                          error_info_t *error)
{
    const paper_steps_t *steps = context;
    if (steps->is_dry_run && steps->config->source != PAPER_SOURCE_UPLOADED)
        return true;
    batch_reader_t *reader = job_open_catalogue(steps->job, catalogue, nullptr, error);
    if (!reader)
        return false;
    layout->is_synthetic = table_get_metadata(reader->schema, METADATA_SYNTHETIC) != nullptr;
    find_tree_links(steps->config, reader->schema, layout);
    if (!layout->last_progenitor_column && !layout->descendant_column && !steps->is_dry_run)
        execution_warn(
            job_get_execution(steps->job), "minor_progenitors_unknown",
            "\"%s\" has no column of descendants or last progenitors, so minor progenitors of the "
            "test galaxies stay in the early training rows; name one in \"links.descendant\"",
            catalogue);
    batch_reader_close(reader);
    return true;
}

paper_backend_t paper_create_job_backend(paper_steps_t *steps)
{
    return (paper_backend_t){.context = steps,
                             .simulate = simulate_universe,
                             .query_eagle = query_eagle,
                             .run_query = run_query,
                             .add_history = add_history,
                             .train = train_model,
                             .evaluate = evaluate_model,
                             .test_fold = test_fold,
                             .inspect_trees = inspect_trees};
}
