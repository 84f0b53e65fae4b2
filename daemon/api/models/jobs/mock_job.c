#include "api/models/jobs/mock_job.h"

#include "api/models/jobs/column_mapping.h"
#include "common/text/json.h"
#include "spn/query/metrics/evidence_checks.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static constexpr size_t BASE_MEMORY_BYTES = 128 << 20;
static constexpr size_t MAX_KEPT_COLUMNS = 10000;

typedef enum {
    MODE_PAINT,
    MODE_IMPUTE,
    MODE_OUTLIERS,
} mock_mode_t;

typedef struct {
    /* Forwards the batches of `predictions`, and checks the input units before the last is
     * committed. */
    batch_reader_t base;
    batch_reader_t *predictions;
    column_mapping_t mapping;
    const table_t *schema; /* of the input catalogue */
    const char *output_name;
    mock_mode_t mode;
    spn_prediction_config_t config;
    spn_prediction_report_t report;
} mock_job_t;

static bool select_kept_columns(mock_job_t *mock, const char **names, size_t count,
                                error_info_t *error)
{
    spn_prediction_config_t *config = &mock->config;
    config->kept_count = names ? count : mock->schema->column_count;
    int *kept_columns = ARENA_NEW_ARRAY(&mock->mapping.arena, int, config->kept_count);
    config->kept_columns = kept_columns;
    for (size_t i = 0; kept_columns && i < config->kept_count; i++) {
        kept_columns[i] = names ? table_require_column(mock->schema, names[i], error) : (int)i;
        if (kept_columns[i] < 0) {
            error_set_field(error, "keep");
            return false;
        }
    }
    return kept_columns || fail_no_memory(error);
}

static bool select_outputs(mock_job_t *mock, const char *prefix, error_info_t *error)
{
    column_mapping_t *mapping = &mock->mapping;
    spn_prediction_config_t *config = &mock->config;
    const spn_model_t *model = mapping->model;
    spn_output_t *outputs = ARENA_NEW_ARRAY(&mapping->arena, spn_output_t, model->variable_count);
    const char **names = ARENA_NEW_ARRAY(&mapping->arena, const char *, model->variable_count);
    for (size_t i = 0; i < mapping->targets.count && !mapping->arena.failed; i++) {
        outputs[i] = (spn_output_t){.variable = mapping->targets.indices[i],
                                    .statistic = SPN_STATISTIC_DRAW};
        names[config->output_count++] = arena_printf(&mapping->arena, "%s%s", prefix,
                                                     model->variables[outputs[i].variable].name);
    }
    for (size_t i = 0; i < model->variable_count && !mapping->arena.failed; i++) {
        spn_column_binding_t *binding = &mapping->bindings[i];
        if (mock->mode == MODE_PAINT || binding->usage == SPN_USAGE_NONE || binding->column < 0)
            continue;
        if (mock->mode == MODE_OUTLIERS)
            binding->usage = SPN_USAGE_SCORED;
        else if (!unit_is_identity(&binding->conversion) || binding->is_log10 ||
                 !isnan(model->variables[i].binary_threshold))
            return fail_invalid_field(
                error, "inputs",
                "mode \"impute\" requires \"%s\" in the model's units, without conversion",
                model->variables[i].name);
        else
            outputs[config->output_count++] =
                (spn_output_t){.variable = i, .statistic = SPN_STATISTIC_DRAW};
    }
    config->outputs = outputs;
    config->output_names = names;
    config->flag_name = arena_printf(&mapping->arena, "%sflag", prefix);
    if (mock->mode == MODE_OUTLIERS)
        config->score_name = arena_printf(&mapping->arena, "%slog_density", prefix);
    mock->report.input_statistics =
        ARENA_NEW_ARRAY(&mapping->arena, spn_input_statistics_t, model->variable_count);
    return !mapping->arena.failed || fail_no_memory(error);
}

static bool read_mock_batch(batch_reader_t *base, const table_t **batch, error_info_t *error)
{
    mock_job_t *mock = (mock_job_t *)base;
    return mock->predictions->read_batch(mock->predictions, batch, error) &&
           (*batch || spn_validate_input_units(mock->mapping.model, &mock->report, error));
}

static void close_mock(batch_reader_t *base)
{
    mock_job_t *mock = (mock_job_t *)base;
    batch_reader_close(mock->predictions);
    column_mapping_release(&mock->mapping);
    free(mock);
}

static bool initialize_mock(mock_job_t *mock, job_t *job, error_info_t *error)
{
    static const char *const MODES[] = {"paint", "impute", "outliers"};
    column_mapping_t *mapping = &mock->mapping;
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    mock->output_name = json_read_required_string(&reader, "output");
    mock->mode = JSON_READ_CHOICE(&reader, "mode", MODE_PAINT, MODES);
    const char *prefix = json_read_string(&reader, "prefix", "");
    size_t count = 0;
    const char **kept_names =
        json_read_strings(&reader, "keep", MAX_KEPT_COLUMNS, &mapping->arena, &count);
    if (!column_mapping_open(mapping, job, &reader, mock->mode != MODE_PAINT, error) ||
        !column_mapping_validate_h(mapping, error))
        return false;
    mock->schema = mapping->reader->schema;
    mock->config = (spn_prediction_config_t){
        .model = mapping->model,
        .bindings = mapping->bindings,
        .seed = mapping->has_default_seed
                    ? XXH3_64bits(mapping->catalogue_name, strlen(mapping->catalogue_name))
                    : mapping->seed,
        .has_default_seed = mapping->has_default_seed,
        .report = &mock->report};
    if (!select_kept_columns(mock, kept_names, count, error) ||
        !select_outputs(mock, prefix, error))
        return false;
    mock->predictions =
        spn_open_prediction_stream(mapping->reader, &mock->config, job_get_execution(job), error);
    mapping->reader = nullptr;
    if (!mock->predictions) {
        if (error->code == ERROR_INVALID_INPUT) {
            error_append_message(error, "; set \"prefix\", or list the columns in \"keep\"");
            error_set_field(error, "prefix");
        }
        return false;
    }
    mock->base.schema = mock->predictions->schema;
    mock->base.row_count = mock->predictions->row_count;
    return true;
}

static mock_job_t *open_mock(job_t *job, error_info_t *error)
{
    mock_job_t *mock = batch_reader_allocate(sizeof *mock, read_mock_batch, close_mock, error);
    return mock ? (mock_job_t *)batch_reader_close_unless(initialize_mock(mock, job, error),
                                                          &mock->base)
                : nullptr;
}

static bool plan_mock(job_t *job, job_plan_t *plan, error_info_t *error)
{
    mock_job_t *mock = open_mock(job, error);
    if (!mock)
        return false;
    *plan = (job_plan_t){.memory_bytes = BASE_MEMORY_BYTES,
                         .output_kind = RESOURCE_CATALOGUE,
                         .output_name = mock->output_name};
    close_mock(&mock->base);
    return true;
}

static json_t *describe_evidence(const mock_job_t *mock, size_t variable_index)
{
    const spn_variable_t *variable = &mock->mapping.model->variables[variable_index];
    const spn_column_binding_t *binding = &mock->mapping.bindings[variable_index];
    const spn_input_statistics_t *statistics = &mock->report.input_statistics[variable_index];
    if (binding->column < 0)
        return json_pack("{so sI}", "value", api_encode_variable_value(variable, binding->constant),
                         "outside", (json_int_t)statistics->out_of_range_count);
    double ks_distance = 0;
    double median_percentile = 0;
    spn_compute_input_shift(statistics, variable, &ks_distance, &median_percentile);
    bool has_range = statistics->row_count > 0 && !variable->labels;
    return json_pack("{so sf sI sI so so so so so so}", "column",
                     json_create_string(mock->schema->columns[binding->column].name), "scale",
                     (double)binding->conversion.scale, "rows", (json_int_t)statistics->row_count,
                     "outside", (json_int_t)statistics->out_of_range_count, "min",
                     json_create_number(has_range ? statistics->min : NAN), "max",
                     json_create_number(has_range ? statistics->max : NAN), "model_min",
                     json_create_number(variable->valid_min), "model_max",
                     json_create_number(variable->valid_max), "ks_distance",
                     json_create_number(ks_distance), "median_percentile",
                     json_create_number(median_percentile));
}

static json_t *describe_mock(const mock_job_t *mock)
{
    const spn_model_t *model = mock->mapping.model;
    const spn_prediction_report_t *report = &mock->report;
    json_t *evidence = json_object();
    json_t *unused_inputs = json_array();
    for (size_t i = 0; i < model->variable_count; i++) {
        if (mock->mapping.bindings[i].usage != SPN_USAGE_NONE)
            json_set_member(&evidence, model->variables[i].name, describe_evidence(mock, i));
        else if (model->variables[i].is_input)
            json_append_element(&unused_inputs, json_create_string(model->variables[i].name));
    }
    return json_pack("{ss ss sI sI sI ss so so so}", "catalogue", mock->output_name, "model",
                     mock->mapping.model_name, "rows", (json_int_t)report->row_count, "outside",
                     (json_int_t)report->out_of_range_count, "impossible",
                     (json_int_t)report->impossible_count, "flag", mock->config.flag_name,
                     "evidence", evidence, "unused_inputs", unused_inputs, "targets",
                     api_describe_variable_names(model, mock->mapping.targets));
}

static bool run_mock(job_t *job, error_info_t *error)
{
    mock_job_t *mock = open_mock(job, error);
    if (!mock)
        return false;
    bool ok = job_store_catalogue(job, mock->output_name, &mock->base, nullptr, error);
    if (ok) {
        spn_warn_about_rows(&mock->report, mock->config.flag_name, job_get_execution(job));
        spn_warn_about_unused_inputs(mock->mapping.model, mock->mapping.bindings,
                                     job_get_execution(job));
        job_set_result(job, describe_mock(mock));
    }
    close_mock(&mock->base);
    return ok;
}

const job_kind_t MOCK_JOB = {.name = "mock", .plan = plan_mock, .run = run_mock};
