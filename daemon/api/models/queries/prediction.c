#include "api/models/queries/prediction.h"

#include "api/models/evidence_columns.h"
#include "api/models/queries/model_query.h"
#include "api/models/storage.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"
#include "spn/query/metrics/evidence_checks.h"
#include "spn/query/prediction/sample_stream.h"

#include <stdio.h>
#include <string.h>

static constexpr double MAX_SAMPLE_CELLS = 1e9;
static constexpr size_t MAX_STATISTICS = 64;
static constexpr size_t MAX_OUTPUT_COLUMNS = 10000;

bool handle_model_sample(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    const spn_model_t *model = query.model;
    variable_list_t columns = api_read_variable_list(&query.reader, "targets", model, query.arena);
    if (!columns.indices)
        return fail_no_memory(error);
    bool uses_all_variables = columns.count == 0;
    for (size_t i = 0; uses_all_variables && i < model->variable_count; i++)
        columns.indices[columns.count++] = i;
    size_t row_count = json_read_integer(
        &query.reader, "n", 1000, 0, (int64_t)(MAX_SAMPLE_CELLS / (double)MAX(columns.count, 10)));
    uint64_t seed = json_read_seed(&query.reader, 0);
    if (!model_query_apply_evidence(&query, error))
        return false;
    spn_sample_config_t config = {.posterior = &query.posterior,
                                  .variables = columns.indices,
                                  .variable_count = columns.count,
                                  .row_count = row_count,
                                  .seed = seed};
    bool ok = api_send_table(context, spn_open_sample_stream(&config, &context->execution, error),
                             "sample", error);
    spn_posterior_release(&query.posterior);
    return ok;
}

/* The state of a score or predict request. */
typedef struct {
    request_context_t *context;
    arena_t *arena;
    json_reader_t parameters;
    batch_reader_t *body;
    spn_column_binding_t *bindings;
    bool *is_named_target; /* by variable, or nullptr */
    spn_prediction_config_t config;
} prediction_request_t;

/* Returns the index in `schema` of the column for `variable`, or -1. The variables V0, V1, ... of
 * an imported model also match the columns col1, col2, ... of a file without a header. */
static int find_body_column(const table_t *schema, const spn_model_t *model, size_t variable)
{
    char imported_name[32];
    char positional_name[32];
    snprintf(imported_name, sizeof imported_name, "V%zu", variable);
    snprintf(positional_name, sizeof positional_name, "col%zu", variable + 1);
    int column = table_find_column(schema, model->variables[variable].name);
    if (column < 0 && schema->column_count == model->variable_count &&
        strcmp(imported_name, model->variables[variable].name) == 0)
        return table_find_column(schema, positional_name);
    return column;
}

static bool open_request(prediction_request_t *request, request_context_t *context,
                         spn_usage_t usage, error_info_t *error)
{
    *request = (prediction_request_t){.context = context,
                                      .arena = &context->request->arena,
                                      .parameters = api_read_query(context)};
    const spn_model_t *model = request->config.model = api_load_model(context->resource, error);
    if (!model)
        return false;
    request->config.bindings = request->bindings =
        ARENA_NEW_ARRAY(request->arena, spn_column_binding_t, model->variable_count);
    request->body = request->bindings ? api_open_body_table(context, nullptr, error) : nullptr;
    for (size_t i = 0; request->body && i < model->variable_count; i++) {
        int column = find_body_column(request->body->schema, model, i);
        request->bindings[i] = spn_bind_column(column < 0 ? SPN_USAGE_NONE : usage, column);
    }
    return request->bindings ? request->body != nullptr : fail_no_memory(error);
}

static bool is_kept_column(const spn_prediction_config_t *config, int column)
{
    for (size_t i = 0; i < config->kept_count; i++)
        if (config->kept_columns[i] == column)
            return true;
    return false;
}

/* Sets the conversion of each bound column, and rejects a column that is probably a misspelt
 * variable. */
static bool match_body_columns(prediction_request_t *request, unit_context_t context,
                               error_info_t *error)
{
    const spn_model_t *model = request->config.model;
    const table_t *schema = request->body->schema;
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        spn_column_binding_t *binding = &request->bindings[i];
        bool is_absent =
            binding->column < 0 && !(request->is_named_target && request->is_named_target[i]);
        int similar = is_absent ? api_find_similar_column(schema, model, variable) : -1;
        if (similar >= 0 && !is_kept_column(&request->config, similar))
            return fail_invalid_input(
                error,
                "the body's column \"%s\" is not in the model; did you mean \"%s\"? Rename it, or "
                "list it in \"keep\" if it is another quantity",
                schema->columns[similar].name, variable->name);
        if (binding->usage == SPN_USAGE_NONE)
            continue;
        const column_t *column = &schema->columns[binding->column];
        if (!api_find_column_conversion(column->name, column->unit, variable, context,
                                        &binding->conversion, &request->context->execution, error))
            return false;
    }
    return true;
}

/* Reads ?keep=, the columns that are copied to the response, and checks that at least one variable
 * has `usage`. */
static bool validate_request(prediction_request_t *request, spn_usage_t usage, error_info_t *error)
{
    spn_prediction_config_t *config = &request->config;
    const char **names = json_read_strings(&request->parameters, "keep", MAX_OUTPUT_COLUMNS,
                                           request->arena, &config->kept_count);
    int *kept_columns = ARENA_NEW_ARRAY(request->arena, int, config->kept_count);
    config->kept_columns = kept_columns;
    unit_context_t unit_context =
        unit_complete_context(api_read_unit_context(&request->parameters), request->body->schema);
    if (!json_reader_finish(&request->parameters, error))
        return false;
    if (request->arena->failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < config->kept_count; i++) {
        kept_columns[i] = table_require_column(request->body->schema, names[i], error);
        if (kept_columns[i] < 0) {
            error_set_field(error, "keep");
            return false;
        }
    }
    /* A kept column takes precedence over the default "flag". */
    if (config->flag_name && !json_read_value(&request->parameters, "flag") &&
        is_kept_column(config, table_find_column(request->body->schema, config->flag_name)))
        config->flag_name = nullptr;
    if (!match_body_columns(request, unit_context, error))
        return false;
    for (size_t i = 0; i < config->model->variable_count; i++)
        if (request->bindings[i].usage == usage)
            return true;
    return fail_invalid_input(
        error, "the body has no column to %s; expected a column of the model, such as \"%s\"",
        usage == SPN_USAGE_GIVEN ? "use as evidence" : "score", config->model->variables[0].name);
}

static bool send_predictions(prediction_request_t *request, spn_usage_t usage, const char *name,
                             error_info_t *error)
{
    if (!validate_request(request, usage, error)) {
        batch_reader_close(request->body);
        return false;
    }
    request_context_t *context = request->context;
    spn_prediction_report_t report = {};
    request->config.report = &report;
    bool ok = api_send_table(
        context,
        spn_open_prediction_stream(request->body, &request->config, &context->execution, error),
        name, error);
    if (ok)
        spn_warn_about_rows(&report, request->config.flag_name, &context->execution);
    return ok;
}

bool handle_model_score(request_context_t *context, error_info_t *error)
{
    prediction_request_t request;
    if (!open_request(&request, context, SPN_USAGE_SCORED, error))
        return false;
    const spn_model_t *model = request.config.model;
    variable_list_t given =
        api_read_variable_list(&request.parameters, "given", model, request.arena);
    for (size_t i = 0; i < given.count; i++) {
        spn_column_binding_t *binding = &request.bindings[given.indices[i]];
        if (binding->usage == SPN_USAGE_NONE)
            json_reader_reject(&request.parameters, "given",
                               "lists \"%s\", which is not a column of the body",
                               model->variables[given.indices[i]].name);
        binding->usage = SPN_USAGE_GIVEN;
    }
    request.config.score_name = "log_density";
    return send_predictions(&request, SPN_USAGE_SCORED, "scores", error);
}

static bool read_statistic(const char *name, const spn_variable_t *variable, spn_output_t *output,
                           error_info_t *error)
{
    static const char *const NAMES[] = {
        [SPN_STATISTIC_MEAN] = "mean",
        [SPN_STATISTIC_SD] = "sd",
        [SPN_STATISTIC_LOG10_MEAN] = "log10_mean",
        [SPN_STATISTIC_LOG10_SD] = "log10_sd",
        [SPN_STATISTIC_P_ZERO] = "p_zero",
        [SPN_STATISTIC_MODE] = "mode",
        [SPN_STATISTIC_QUANTILE] = "q0.5",
        [SPN_STATISTIC_DRAW] = "draw",
        [SPN_STATISTIC_MPE] = "mpe",
    };
    bool is_quantile =
        name[0] == 'q' && number_parse_real(name + 1, strlen(name + 1), &output->probability);
    int statistic =
        is_quantile ? SPN_STATISTIC_QUANTILE : LOOKUP_NAME(NAMES, name, "statistic", error);
    if (statistic < 0)
        return false;
    output->statistic = statistic;
    if (is_quantile && !(output->probability > 0 && output->probability < 1))
        return fail_invalid_input(error, "quantile \"%s\" must lie strictly between 0 and 1", name);
    if (statistic == SPN_STATISTIC_MODE && variable->scale != SPN_SCALE_NONE)
        return fail_invalid_input(
            error, "\"mode\" requires a categorical column, and \"%s\" is continuous; use \"q0.5\"",
            variable->name);
    if (variable->labels && statistic != SPN_STATISTIC_MODE && statistic < SPN_STATISTIC_DRAW)
        return fail_invalid_input(error,
                                  "\"%s\" has type text, so \"%s\" is undefined; use \"mode\"",
                                  variable->name, name);
    return true;
}

static void read_outputs(prediction_request_t *request, variable_list_t targets)
{
    spn_prediction_config_t *config = &request->config;
    size_t statistic_count = 0;
    const char **statistics = json_read_strings(&request->parameters, "stats", MAX_STATISTICS,
                                                request->arena, &statistic_count);
    size_t statistics_per_target = MAX(statistic_count, 1);
    if (targets.count * statistics_per_target > MAX_OUTPUT_COLUMNS)
        json_reader_reject(&request->parameters, "stats", "gives %zu columns; the limit is %zu",
                           targets.count * statistics_per_target, MAX_OUTPUT_COLUMNS);
    spn_output_t *outputs =
        ARENA_NEW_ARRAY(request->arena, spn_output_t, targets.count * statistics_per_target);
    const char **names =
        ARENA_NEW_ARRAY(request->arena, const char *, targets.count *statistics_per_target);
    for (size_t i = 0; i < targets.count * statistics_per_target && !request->arena->failed; i++) {
        const spn_variable_t *variable =
            &config->model->variables[targets.indices[i / statistics_per_target]];
        const char *default_statistic = variable->labels ? "mode" : "mean";
        const char *statistic =
            statistic_count ? statistics[i % statistics_per_target] : default_statistic;
        error_info_t error;
        outputs[i].variable = targets.indices[i / statistics_per_target];
        names[i] = arena_printf(request->arena, "%s.%s", variable->name, statistic);
        if (!read_statistic(statistic, variable, &outputs[i], &error))
            json_reader_reject(&request->parameters, "stats", "is invalid: %s", error.message);
    }
    config->output_count = targets.count * statistics_per_target;
    config->outputs = outputs;
    config->output_names = names;
}

bool handle_model_predict(request_context_t *context, error_info_t *error)
{
    prediction_request_t request;
    if (!open_request(&request, context, SPN_USAGE_GIVEN, error))
        return false;
    const spn_model_t *model = request.config.model;
    variable_list_t targets =
        api_read_variable_list(&request.parameters, "targets", model, request.arena);
    request.is_named_target = ARENA_NEW_ARRAY(request.arena, bool, model->variable_count);
    if (!targets.indices || !request.is_named_target) {
        batch_reader_close(request.body);
        return fail_no_memory(error);
    }
    bool uses_default_targets = targets.count == 0;
    for (size_t i = 0; uses_default_targets && i < model->variable_count; i++)
        if (request.bindings[i].usage == SPN_USAGE_NONE)
            targets.indices[targets.count++] = i;
    if (targets.count == 0)
        json_reader_reject(&request.parameters, "targets",
                           "is required, since the body has every column of the model");
    for (size_t i = 0; i < targets.count; i++) {
        request.bindings[targets.indices[i]].usage = SPN_USAGE_NONE;
        request.is_named_target[targets.indices[i]] = !uses_default_targets;
    }
    api_unbind_uninformative_columns(model, targets, request.bindings);
    request.config.has_default_seed = !json_read_value(&request.parameters, "seed");
    read_outputs(&request, targets);
    request.config.seed = json_read_seed(&request.parameters, 0);
    request.config.flag_name = json_read_bool(&request.parameters, "flag", true) ? "flag" : nullptr;
    return send_predictions(&request, SPN_USAGE_GIVEN, "predictions", error);
}
