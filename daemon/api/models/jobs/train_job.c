#include "api/models/jobs/train_job.h"

#include "api/conditions/parser.h"
#include "api/json_reader.h"
#include "api/models/storage.h"
#include "api/models/variables.h"
#include "common/macros.h"
#include "common/system/clock.h"
#include "common/text/json.h"
#include "config.h"
#include "spn/learn/compact_table.h"
#include "spn/learn/train.h"

#include <stdio.h>
#include <string.h>

static constexpr size_t MAX_POINT_MASSES = 64;
/* Covers the growing table, the encoded latents and states, and the sort of one column. */
static constexpr size_t BYTES_PER_CELL = 40;
/* Covers the members' row permutations and pattern blocks. */
static constexpr size_t BYTES_PER_ROW = 160;
static constexpr size_t BASE_MEMORY_BYTES = 64 << 20;

typedef struct {
    const char *catalogue_name;
    const char *model_name;
    spn_training_options_t options;
    spn_column_settings_t *column_settings; /* with capacity for the columns of `selection` */
    json_t *selection;
    table_filter_t filter;
    arena_t arena;
} train_request_t;

static void read_range(json_reader_t *reader, const char *name, double *low, double *high)
{
    const json_t *range = json_read_array(reader, name);
    double *endpoints[] = {low, high};
    for (size_t i = 0; range && i < ARRAY_SIZE(endpoints); i++) {
        const json_t *end = json_array_get(range, i);
        *endpoints[i] = json_is_number(end) ? json_number_value(end) : i ? INFINITY : -INFINITY;
        if (json_array_size(range) != 2 || !(json_is_number(end) || json_is_null(end)))
            json_reader_reject(reader, name, "must be [low, high], with null for an open end");
    }
    if (*low >= *high)
        json_reader_reject(reader, name, "must have low < high; got [%g, %g]", *low, *high);
}

static bool read_column_settings(const char *name, const json_t *json,
                                 spn_column_settings_t *settings, arena_t *arena,
                                 error_info_t *error)
{
    static const char *const KINDS[] = {[SPN_KIND_AUTO] = "auto",
                                        [SPN_KIND_REAL] = "real",
                                        [SPN_KIND_LOG] = "log",
                                        [SPN_KIND_COUNT] = "count",
                                        [SPN_KIND_CATEGORY] = "category"};
    static const char *const ERROR_UNITS[] = {"dex"};
    *settings = spn_init_column_settings(name);
    char path[sizeof error->field];
    snprintf(path, sizeof path, "column_settings.%s", name);
    if (!json_is_object(json))
        return fail_invalid_field(error, path,
                                  "\"%s\" must be an object, such as {\"kind\": \"log\"}", path);
    json_reader_t reader = json_reader_init(json, path);
    settings->kind = JSON_READ_CHOICE(&reader, "kind", SPN_KIND_AUTO, KINDS);
    settings->unit = json_read_string(&reader, "unit", nullptr);
    read_range(&reader, "bounds", &settings->lower, &settings->upper);
    read_range(&reader, "range", &settings->valid_min, &settings->valid_max);
    settings->point_masses = json_read_reals(&reader, "point_masses", MAX_POINT_MASSES, arena,
                                             &settings->point_mass_count);
    settings->has_point_masses = settings->point_masses != nullptr;
    settings->error_column = json_read_string(&reader, "error", nullptr);
    settings->upper_limit_column = json_read_string(&reader, "upper_limit", nullptr);
    settings->lower_limit_column = json_read_string(&reader, "lower_limit", nullptr);
    settings->has_dex_errors = JSON_READ_CHOICE(&reader, "error_unit", -1, ERROR_UNITS) == 0;
    if (settings->has_dex_errors && !settings->error_column)
        json_reader_reject(&reader, "error_unit",
                           "requires \"error\", the column that holds the errors");
    return json_reader_finish(&reader, error);
}

static bool read_all_column_settings(const json_t *json, train_request_t *request,
                                     error_info_t *error)
{
    spn_column_settings_t *settings =
        ARENA_NEW_ARRAY(&request->arena, spn_column_settings_t,
                        json_object_size(json) + json_object_size(request->selection));
    if (!settings)
        return fail_no_memory(error);
    request->options.column_settings = request->column_settings = settings;
    const char *name = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)json, name, value)
        if (!read_column_settings(name, value, &settings[request->options.column_settings_count++],
                                  &request->arena, error))
            return false;
    return true;
}

static bool read_request(const json_t *json, train_request_t *request, error_info_t *error)
{
    static const char *const PRESETS[] = {"default", "paper", "portable"};
    spn_training_options_t *options = &request->options;
    json_reader_t reader = json_reader_init(json, nullptr);
    request->catalogue_name = json_read_required_string(&reader, "catalogue");
    request->model_name = json_read_required_string(&reader, "model");
    options->columns = json_read_strings(&reader, "columns", SPN_MAX_VARIABLES, &request->arena,
                                         &options->column_count);
    options->inputs = json_read_strings(&reader, "inputs", SPN_MAX_VARIABLES, &request->arena,
                                        &options->input_count);
    if (options->columns && options->column_count == 0)
        json_reader_reject(&reader, "columns", "must list at least one column");
    const json_t *column_settings = json_read_object(&reader, "column_settings");
    json_read_filter(&reader, "filter", &request->filter);
    request->filter.unit_context = api_read_unit_context(&reader);
    request->selection = conditions_read_field(&reader, "selection", CONDITIONS_EVIDENCE);
    options->weight_column = json_read_string(&reader, "weights", nullptr);
    options->learner = json_read_string(&reader, "learner", nullptr);
    int preset = JSON_READ_CHOICE(&reader, "preset", 0, PRESETS);
    options->is_one_bit = preset == 1;
    options->is_portable = preset == 2;
    options->member_count =
        json_read_integer(&reader, "members", options->is_one_bit, 1, SPN_MAX_MEMBERS);
    options->max_components =
        json_read_integer(&reader, "max_components", 0, 1, SPN_MAX_COMPONENTS);
    options->seed = json_read_seed(&reader, 0);
    return json_reader_finish(&reader, error) &&
           read_all_column_settings(column_settings, request, error) &&
           (!request->arena.failed || fail_no_memory(error));
}

static void release_request(train_request_t *request)
{
    json_decref(request->selection);
    table_filter_release(&request->filter);
    arena_release(&request->arena);
}

static spn_column_settings_t *find_or_add_settings(train_request_t *request, const char *name)
{
    size_t index = 0;
    while (index < request->options.column_settings_count &&
           strcmp(request->column_settings[index].name, name) != 0)
        index++;
    if (index == request->options.column_settings_count)
        request->column_settings[request->options.column_settings_count++] =
            spn_init_column_settings(name);
    return &request->column_settings[index];
}

/* Adds the ranges of "selection" to the column settings, in the units of `schema`. */
static bool read_selection(const json_t *json, train_request_t *request, const table_t *schema,
                           error_info_t *error)
{
    static const char *const BOUNDS[] = {"min", "above", "max", "below"};
    json_reader_t reader = json_reader_init(json, nullptr);
    const char *name = nullptr;
    json_t *range = nullptr;
    json_object_foreach (request->selection, name, range) {
        int column = table_require_column(schema, name, error);
        if (column < 0) {
            error_set_field(error, "selection");
            return false;
        }
        spn_column_settings_t *settings = find_or_add_settings(request, name);
        spn_variable_t variable = spn_make_real_variable(name);
        variable.unit = settings->unit ? settings->unit : schema->columns[column].unit;
        size_t bound_count = 0;
        for (size_t i = 0; i < ARRAY_SIZE(BOUNDS); i++) {
            const json_t *bound = json_object_get(range, BOUNDS[i]);
            bound_count += bound != nullptr;
            if (bound && !json_is_null(bound))
                *(i < 2 ? &settings->selection_min : &settings->selection_max) =
                    api_read_quantity(&reader, "selection", &variable, bound);
        }
        if (bound_count == 0 || bound_count != json_object_size(range) ||
            !(settings->selection_min < settings->selection_max))
            json_reader_reject(
                &reader, "selection",
                "must give \"%s\" a range with \"min\" below \"max\", such as {\"min\": 2e10}",
                name);
    }
    if (reader.error.code)
        *error = reader.error;
    return !reader.error.code;
}

static bool exclude_zero_weight_rows(train_request_t *request, error_info_t *error)
{
    const char *key = arena_printf(&request->arena, "%s__ne", request->options.weight_column);
    if (!key)
        return fail_no_memory(error);
    table_filter_add_condition(&request->filter, key, "0");
    return true;
}

/* Validates the column names against the catalogue, restricts the filter to the columns that
 * training reads, and estimates `*memory_bytes`. */
static bool validate_request(job_t *job, train_request_t *request, size_t *memory_bytes,
                             error_info_t *error)
{
    const spn_training_options_t *options = &request->options;
    batch_reader_t *catalogue = job_open_catalogue(job, request->catalogue_name, nullptr, error);
    bool ok = catalogue &&
              read_selection(job_get_request(job), request, catalogue->schema, error) &&
              spn_validate_training_options(options, catalogue->schema, error) &&
              table_filter_validate(&request->filter, catalogue->schema, nullptr, error);
    size_t column_count = 0;
    for (size_t i = 0; ok && i < catalogue->schema->column_count; i++) {
        const char *name = catalogue->schema->columns[i].name;
        if (spn_training_uses_column(options, name)) {
            table_filter_select_column(&request->filter, name);
            column_count++;
        }
    }
    if (ok && options->weight_column)
        ok = exclude_zero_weight_rows(request, error);
    if (ok)
        *memory_bytes = BASE_MEMORY_BYTES +
                        catalogue->row_count * (BYTES_PER_ROW + column_count * BYTES_PER_CELL) +
                        64 * column_count * column_count;
    batch_reader_close(catalogue);
    return ok;
}

static bool plan_training(job_t *job, job_plan_t *plan, error_info_t *error)
{
    train_request_t request = {};
    bool ok = read_request(job_get_request(job), &request, error) &&
              validate_request(job, &request, &plan->memory_bytes, error);
    plan->output_kind = RESOURCE_MODEL;
    plan->output_name = request.model_name;
    release_request(&request);
    return ok;
}

static json_t *describe_training(job_t *job, const train_request_t *request,
                                 const spn_training_report_t *report)
{
    json_t *excluded_columns = json_array();
    for (const spn_excluded_column_t *excluded = report->excluded_columns;
         excluded < report->excluded_columns + report->excluded_count; excluded++) {
        json_append_element(&excluded_columns,
                            json_pack("{so ss}", "column", json_create_string(excluded->column),
                                      "reason", excluded->reason));
    }
    const json_t *json = job_get_request(job);
    json_t *description =
        json_pack("{ss ss sO? sO? sI sI so so so sb ss}", "learner", report->learner, "catalogue",
                  request->catalogue_name, "filter", json_object_get(json, "filter"), "weights",
                  json_object_get(json, "weights"), "rows", (json_int_t)report->row_count,
                  "members", (json_int_t)report->member_count, "seed",
                  json_create_exact_integer((int64_t)request->options.seed), "held_out_score",
                  json_create_number(report->held_out_score), "left_out", excluded_columns,
                  "one_bit", request->options.is_one_bit, "software", PACKAGE_STRING);
    if (report->repeated_count)
        json_set_member(&description, "repeated_rows",
                        json_integer((json_int_t)report->repeated_count));
    if (request->selection)
        json_set_member(&description, "selection", json_incref(request->selection));
    return description;
}

static bool train_and_save(job_t *job, const train_request_t *request, const table_t *table,
                           error_info_t *error)
{
    double start_time = get_monotonic_time();
    spn_training_report_t report;
    spn_model_t *model =
        spn_train_model(table, &request->options, &report, job_get_execution(job), error);
    json_t *result = model ? describe_training(job, request, &report) : nullptr;
    buffer_t bytes = {};
    json_t *summary =
        model ? api_serialize_model(model, json_incref(result), &bytes, error) : nullptr;
    double seconds = get_monotonic_time() - start_time;
    bool ok = summary && job_save_blobs(job, &(job_blob_t){MODEL_BLOB_KEY, bytes.data, bytes.size},
                                        1, summary, error);
    if (ok) {
        json_object_update(result, summary);
        json_set_member(&result, "model", json_string(request->model_name));
        json_set_member(&result, "seconds", json_create_number(seconds));
        job_set_result(job, json_incref(result));
    }
    json_decref(result);
    json_decref(summary);
    buffer_release(&bytes);
    arena_release(&report.arena);
    spn_model_destroy(model);
    return ok;
}

static bool run_training(job_t *job, error_info_t *error)
{
    train_request_t request = {};
    size_t memory_bytes = 0;
    batch_reader_t *catalogue = nullptr;
    if (read_request(job_get_request(job), &request, error) &&
        validate_request(job, &request, &memory_bytes, error))
        catalogue = job_open_catalogue(job, request.catalogue_name, &request.filter, error);
    table_t *table =
        catalogue ? spn_read_compact_table(catalogue, job_get_execution(job), error) : nullptr;
    batch_reader_close(catalogue);
    bool ok = table && train_and_save(job, &request, table, error);
    table_destroy(table);
    release_request(&request);
    return ok;
}

static size_t count_training_tasks(const json_t *)
{
    return 1;
}

const job_kind_t TRAIN_JOB = {.name = "train",
                              .plan = plan_training,
                              .run = run_training,
                              .count_tasks = count_training_tasks};
