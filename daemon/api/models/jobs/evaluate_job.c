#include "api/models/jobs/evaluate_job.h"

#include "api/models/jobs/column_mapping.h"
#include "common/text/json.h"
#include "spn/learn/compact_table.h"
#include "spn/learn/variables/repeated_rows.h"
#include "spn/query/metrics/evaluation.h"

#include <string.h>

static constexpr size_t BYTES_PER_ROW = 200; /* the outputs for one target */
static constexpr size_t BYTES_PER_CELL = 32;
static constexpr size_t BASE_MEMORY_BYTES = 64 << 20;
static constexpr size_t MAX_BINS = 200;
/* The fraction of the evaluated rows that may be training rows without a warning. */
static constexpr double MAX_TRAINING_FRACTION = 0.05;

typedef struct {
    column_mapping_t mapping;
    const char *reference_name;
    batch_reader_t *reference;      /* true rows that are not paired with the inputs, or nullptr */
    spn_evaluation_config_t config; /* without its tables */
    json_t *provenance;             /* of the model, or nullptr */
    bool uses_training_filter;
} evaluate_request_t;

static bool open_reference(evaluate_request_t *request, job_t *job, const json_t *json,
                           error_info_t *error)
{
    spn_evaluation_config_t *config = &request->config;
    table_filter_t filter = {.unit_context = request->mapping.unit_context};
    json_reader_t reader = json_reader_init(json, "reference");
    request->reference_name = json_read_required_string(&reader, "catalogue");
    json_read_filter(&reader, "filter", &filter);
    config->truth_volume = json_read_real(&reader, "volume", NAN, 1e-30, 1e30);
    if (isnan(config->truth_volume) != isnan(config->input_volume))
        json_reader_reject(&reader, "volume", "and \"volume\" must be both present or both absent");
    if (json_reader_finish(&reader, error))
        request->reference = job_open_catalogue(job, request->reference_name, &filter, error);
    table_filter_release(&filter);
    return request->reference != nullptr;
}

/* Binds each target to its column of true values. Without "targets", drops those that have none. */
static bool bind_true_values(evaluate_request_t *request, const json_t *json, error_info_t *error)
{
    column_mapping_t *mapping = &request->mapping;
    const table_t *schema = (request->reference ? request->reference : mapping->reader)->schema;
    const json_t *truth = json_object_get(json, "truth");
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach ((json_t *)truth, key, value) {
        if (spn_model_require_variable(mapping->model, key, error) < 0) {
            error_set_field(error, "truth");
            return false;
        }
    }
    spn_column_binding_t *bindings =
        ARENA_NEW_ARRAY(&mapping->arena, spn_column_binding_t, mapping->model->variable_count);
    if (!bindings)
        return fail_no_memory(error);
    size_t target_count = 0;
    for (size_t i = 0; i < mapping->targets.count; i++) {
        size_t index = mapping->targets.indices[i];
        const spn_variable_t *variable = &mapping->model->variables[index];
        const json_t *column = json_object_get(truth, variable->name);
        if (!column && !json_object_get(json, "targets") &&
            table_find_column(schema, variable->name) < 0)
            continue;
        if (!column_mapping_read_binding(mapping, "truth", variable, column, schema,
                                         &bindings[index], error))
            return false;
        mapping->targets.indices[target_count++] = index;
    }
    request->config.truth_bindings = bindings;
    request->config.targets = mapping->targets.indices;
    request->config.target_count = target_count;
    return target_count > 0 ||
           fail_invalid_field(error, "reference",
                              "the catalogue \"%s\" has no true values of any target; specify a "
                              "\"reference\" catalogue",
                              request->reference_name ? request->reference_name
                                                      : mapping->catalogue_name);
}

static bool has_binarized_variable(const spn_model_t *model)
{
    for (size_t i = 0; i < model->variable_count; i++)
        if (!isnan(model->variables[i].binary_threshold))
            return true;
    return false;
}

static bool open_request(evaluate_request_t *request, job_t *job, error_info_t *error)
{
    static const char *const PRESETS[] = {"default", "paper"};
    column_mapping_t *mapping = &request->mapping;
    spn_evaluation_config_t *config = &request->config;
    json_reader_t reader = json_reader_init(job_get_request(job), nullptr);
    config->binarizes_at_test_mean = JSON_READ_CHOICE(&reader, "preset", 0, PRESETS) == 1;
    config->bin_count = json_read_integer(&reader, "bins", 30, 1, MAX_BINS);
    config->truth_volume = config->input_volume =
        json_read_real(&reader, "volume", NAN, 1e-30, 1e30);
    const json_t *reference = json_read_object(&reader, "reference");
    json_read_object(&reader, "truth");
    if (!column_mapping_open(mapping, job, &reader, false, error) ||
        (reference && !open_reference(request, job, reference, error)))
        return false;
    config->model = mapping->model;
    config->input_bindings = mapping->bindings;
    config->seed = mapping->seed;
    if (config->binarizes_at_test_mean && !has_binarized_variable(mapping->model))
        return fail_invalid_field(
            error, "preset", "preset \"paper\" requires a model that was trained with that preset");
    return bind_true_values(request, job_get_request(job), error) &&
           column_mapping_validate_h(mapping, error);
}

static void release_request(evaluate_request_t *request)
{
    json_decref(request->provenance);
    batch_reader_close(request->reference);
    column_mapping_release(&request->mapping);
}

static bool add_catalogue_memory(job_t *job, const char *name, size_t *memory_bytes,
                                 error_info_t *error)
{
    batch_reader_t *catalogue = job_open_catalogue(job, name, nullptr, error);
    if (!catalogue)
        return false;
    *memory_bytes +=
        catalogue->row_count * (BYTES_PER_ROW + BYTES_PER_CELL * catalogue->schema->column_count);
    batch_reader_close(catalogue);
    return true;
}

static bool plan_evaluation(job_t *job, job_plan_t *plan, error_info_t *error)
{
    evaluate_request_t request = {};
    plan->memory_bytes = BASE_MEMORY_BYTES;
    bool ok =
        open_request(&request, job, error) &&
        add_catalogue_memory(job, request.mapping.catalogue_name, &plan->memory_bytes, error) &&
        (!request.reference ||
         add_catalogue_memory(job, request.reference_name, &plan->memory_bytes, error));
    release_request(&request);
    return ok;
}

static json_t *describe_log_likelihood(spn_log_likelihood_t log_likelihood)
{
    return json_pack("{so sI}", "mean", json_create_number(log_likelihood.mean), "impossible",
                     (json_int_t)log_likelihood.impossible_count);
}

static json_t *describe_metrics(spn_prediction_metrics_t metrics)
{
    return json_pack("{sI so so so so}", "rows", (json_int_t)metrics.row_count, "mse",
                     json_create_number(metrics.mse), "r2", json_create_number(metrics.r2),
                     "pearson_r", json_create_number(metrics.pearson_r), "bias",
                     json_create_number(metrics.bias));
}

static json_t *describe_predictions(const spn_variable_t *variable,
                                    const spn_target_evaluation_t *target)
{
    json_t *json = variable->labels
                       ? json_pack("{sI}", "rows", (json_int_t)target->metrics.row_count)
                       : describe_metrics(target->metrics);
    json_set_member(&json, "accuracy", json_create_number(target->accuracy));
    if (variable->scale == SPN_SCALE_NONE)
        return json;
    if (target->has_log10_metrics)
        json_set_member(&json, "log10", describe_metrics(target->log10_metrics));
    json_set_member(&json, "coverage_68", json_create_number(target->coverage_68));
    json_set_member(&json, "coverage_95", json_create_number(target->coverage_95));
    return json;
}

static json_t *describe_histogram(const spn_variable_t *variable, const spn_histogram_t *histogram)
{
    json_t *json = json_pack(
        "{sI so so}", "rows", (json_int_t)histogram->summary.finite_count, "zero_fraction",
        json_create_number(variable->labels ? NAN : histogram->summary.zero_fraction), "counts",
        json_create_number_array(histogram->counts, histogram->bin_count));
    if (histogram->number_densities)
        json_set_member(
            &json, "number_density",
            json_create_number_array(histogram->number_densities, histogram->bin_count));
    return json;
}

static json_t *describe_distributions(const spn_variable_t *variable,
                                      const spn_target_evaluation_t *target)
{
    const spn_grid_axis_t *axis = &target->axis;
    json_t *json =
        json_pack("{sb so}", "log", axis->is_log, axis->edges ? "point_masses" : "categories",
                  api_describe_levels(variable));
    if (axis->edges)
        json_set_member(&json, "edges", json_create_number_array(axis->edges, axis->bin_count + 1));
    json_set_member(&json, "ks_distance", json_create_number(target->ks_distance));
    json_set_member(&json, "true", describe_histogram(variable, &target->true_histogram));
    json_set_member(&json, "mock", describe_histogram(variable, &target->mock_histogram));
    return json;
}

static json_t *describe_target(const spn_variable_t *variable,
                               const spn_target_evaluation_t *target, bool is_paired)
{
    json_t *json = is_paired ? describe_predictions(variable, target) : json_object();
    api_add_unit(&json, variable);
    json_set_member(&json, "distribution", describe_distributions(variable, target));
    if (is_paired)
        json_set_member(&json, "log_likelihood", describe_log_likelihood(target->log_likelihood));
    return json;
}

static json_t *describe_evaluation(const evaluate_request_t *request,
                                   const spn_evaluation_t *evaluation)
{
    const column_mapping_t *mapping = &request->mapping;
    const spn_evaluation_config_t *config = &request->config;
    const spn_model_t *model = mapping->model;
    bool is_paired = !request->reference;
    json_t *inputs = json_array();
    for (size_t i = 0; i < model->variable_count; i++)
        if (mapping->bindings[i].usage != SPN_USAGE_NONE)
            json_append_element(&inputs, json_create_string(model->variables[i].name));
    json_t *targets = json_object();
    for (size_t i = 0; i < config->target_count; i++) {
        const spn_variable_t *variable = &model->variables[config->targets[i]];
        json_set_member(&targets, variable->name,
                        describe_target(variable, &evaluation->targets[i], is_paired));
    }
    json_t *json = json_pack("{ss sI ss sI sb so so}", "model", mapping->model_name, "model_id",
                             (json_int_t)mapping->model_id, "catalogue", mapping->catalogue_name,
                             "rows", (json_int_t)config->input_table->row_count, "paired",
                             is_paired, "inputs", inputs, "targets", targets);
    json_t *training_filter = json_object_get(request->provenance, "filter");
    if (training_filter && !json_is_null(training_filter))
        json_set_member(&json, "training_filter",
                        json_pack("{sO sb}", "filter", training_filter, "applied",
                                  request->uses_training_filter));
    if (is_paired)
        json_set_member(&json, "log_likelihood",
                        describe_log_likelihood(evaluation->log_likelihood));
    return json;
}

/* Returns the catalogue's rows that pass the model's training filter. Returns nullptr, with `error`
 * unset, if that filter does not apply to its columns or selects no row. */
static table_t *read_rows_in_training_filter(job_t *job, const evaluate_request_t *request,
                                             error_info_t *error)
{
    table_filter_t filter = {.unit_context = request->mapping.unit_context};
    json_reader_t provenance = json_reader_init(request->provenance, nullptr);
    json_read_filter(&provenance, "filter", &filter);
    batch_reader_t *reader = nullptr;
    if (!provenance.error.code &&
        table_filter_validate(&filter, request->mapping.reader->schema, nullptr, &provenance.error))
        reader = job_open_catalogue(job, request->mapping.catalogue_name, &filter, error);
    table_t *table =
        reader ? spn_read_compact_table(reader, job_get_execution(job), error) : nullptr;
    batch_reader_close(reader);
    table_filter_release(&filter);
    if (table && table->row_count > 0)
        return table;
    table_destroy(table);
    return nullptr;
}

/* Reads the rows that the request's filter selects or, if it has none, those that the model is
 * valid for. */
static table_t *read_input_rows(job_t *job, evaluate_request_t *request, error_info_t *error)
{
    const execution_context_t *execution = job_get_execution(job);
    const json_t *training_filter = json_object_get(request->provenance, "filter");
    if (training_filter && !json_is_null(training_filter) &&
        !json_object_get(job_get_request(job), "filter")) {
        error->code = ERROR_NONE;
        table_t *table = read_rows_in_training_filter(job, request, error);
        request->uses_training_filter = table != nullptr;
        if (table || error->code)
            return table;
        execution_warn(execution, "training_filter_not_applied",
                       "the model was trained with a filter that matches no column or no row of "
                       "\"%s\", so all rows are evaluated; see \"training_filter\" in the result",
                       request->mapping.catalogue_name);
    }
    return spn_read_compact_table(request->mapping.reader, execution, error);
}

static bool warn_about_training_rows(job_t *job, const evaluate_request_t *request,
                                     error_info_t *error)
{
    const column_mapping_t *mapping = &request->mapping;
    double row_count = (double)request->config.input_table->row_count;
    double training_row_count = json_number_value(json_object_get(request->provenance, "rows"));
    const char *catalogue = json_string_value(json_object_get(request->provenance, "catalogue"));
    double fraction = 0;
    if (!spn_estimate_training_overlap(mapping->model, request->config.input_table, &fraction,
                                       error))
        return false;
    if (isnan(fraction))
        fraction = catalogue && strcmp(catalogue, mapping->catalogue_name) == 0 &&
                   row_count == training_row_count;
    if (!request->reference && fraction * training_row_count > MAX_TRAINING_FRACTION * row_count)
        execution_warn(job_get_execution(job), "evaluated_on_training_rows",
                       "about %.0f%% of the evaluated rows are training rows of the model, so the "
                       "scores are optimistic",
                       100 * fmin(fraction * training_row_count / row_count, 1));
    return true;
}

static bool evaluate_request(job_t *job, evaluate_request_t *request, error_info_t *error)
{
    const execution_context_t *execution = job_get_execution(job);
    request->provenance = json_loads(request->mapping.model->provenance, 0, nullptr);
    table_t *inputs = read_input_rows(job, request, error);
    table_t *reference = inputs && request->reference
                             ? spn_read_compact_table(request->reference, execution, error)
                             : nullptr;
    request->config.input_table = inputs;
    request->config.truth_table = request->reference ? reference : inputs;
    spn_evaluation_t evaluation;
    bool ok = request->config.truth_table && warn_about_training_rows(job, request, error) &&
              spn_evaluate_model(&request->config, &evaluation, &request->mapping.arena, execution,
                                 error);
    if (ok) {
        json_t *result = describe_evaluation(request, &evaluation);
        ok = result || fail_no_memory(error);
        job_set_result(job, result);
    }
    table_destroy(reference);
    table_destroy(inputs);
    return ok;
}

static bool run_evaluation(job_t *job, error_info_t *error)
{
    evaluate_request_t request = {};
    bool ok = open_request(&request, job, error) && evaluate_request(job, &request, error);
    release_request(&request);
    return ok;
}

const job_kind_t EVALUATE_JOB = {
    .name = "evaluate", .plan = plan_evaluation, .run = run_evaluation};
