#include "spn/query/prediction/prediction_stream.h"

#include "spn/circuit/column_conversion.h"
#include "table/units/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct {
    batch_reader_t reader;
    batch_reader_t *evidence;
    const spn_prediction_config_t *config;
    const execution_context_t *execution;
    table_t *schema;
    table_t *result;
    size_t next_row;
} prediction_stream_t;

typedef struct {
    spn_batch_t batch;
    double **values; /* by variable */
    spn_output_t *outputs;
    arena_t arena;
} batch_buffers_t;

static uint64_t derive_seed(const spn_prediction_config_t *config)
{
    uint64_t seed = config->seed;
    for (size_t i = 0; config->has_default_seed && i < config->output_count; i++) {
        const char *name = config->model->variables[config->outputs[i].variable].name;
        if (config->outputs[i].statistic == SPN_STATISTIC_DRAW)
            seed = XXH3_64bits_withSeed(name, strlen(name), seed);
    }
    return seed;
}

static bool prepare_buffers(batch_buffers_t *buffers, const prediction_stream_t *stream,
                            const table_t *evidence)
{
    const spn_prediction_config_t *config = stream->config;
    const spn_model_t *model = config->model;
    arena_t *arena = &buffers->arena;
    size_t row_count = evidence->row_count;
    spn_usage_t *usages = ARENA_NEW_ARRAY(arena, spn_usage_t, model->variable_count);
    buffers->values = ARENA_NEW_ARRAY(arena, double *, model->variable_count);
    buffers->outputs =
        arena_copy(arena, config->outputs, config->output_count, sizeof(spn_output_t));
    for (size_t i = 0; i < config->output_count && !arena->failed; i++)
        buffers->outputs[i].values = ARENA_NEW_ARRAY(arena, double, row_count);
    for (size_t i = 0; i < model->variable_count && !arena->failed; i++) {
        usages[i] = config->bindings[i].usage;
        buffers->values[i] =
            usages[i] == SPN_USAGE_NONE ? nullptr : ARENA_NEW_ARRAY(arena, double, row_count);
        if (buffers->values[i])
            spn_read_bound_values(&config->bindings[i], &model->variables[i], evidence,
                                  buffers->values[i]);
    }
    buffers->batch = (spn_batch_t){
        .model = model,
        .row_count = row_count,
        .usages = usages,
        .values = (const double *const *)buffers->values,
        .seed = derive_seed(config),
        .keys_streams_by_evidence = config->has_default_seed,
        .first_row = stream->next_row,
        .output_count = config->output_count,
        .outputs = buffers->outputs,
        .log_densities = config->score_name ? ARENA_NEW_ARRAY(arena, double, row_count) : nullptr,
        .flags = ARENA_NEW_ARRAY(arena, uint8_t, row_count),
    };
    return !arena->failed;
}

/* Flags each row whose cells of evidence are all empty, since its result describes the whole
 * population. Returns their number. */
static size_t flag_rows_without_evidence(const spn_prediction_config_t *config,
                                         const spn_batch_t *batch)
{
    size_t variables[SPN_MAX_VARIABLES];
    size_t variable_count = 0;
    for (size_t i = 0; i < batch->model->variable_count; i++)
        if (config->bindings[i].usage == SPN_USAGE_GIVEN && config->bindings[i].column >= 0)
            variables[variable_count++] = i;
    size_t flagged_count = 0;
    for (size_t row = 0; variable_count > 0 && row < batch->row_count; row++) {
        size_t i = 0;
        while (i < variable_count && isnan(batch->values[variables[i]][row]))
            i++;
        batch->flags[row] |= i == variable_count ? SPN_FLAG_OUT_OF_RANGE : 0;
        flagged_count += i == variable_count;
    }
    return flagged_count;
}

static void record_substitution(const spn_batch_t *batch, spn_prediction_report_t *report)
{
    for (size_t i = 0; i < batch->model->variable_count; i++) {
        const spn_variable_t *variable = &batch->model->variables[i];
        for (size_t row = 0; variable->is_ordered && batch->usages[i] == SPN_USAGE_GIVEN &&
                             !report->substituted_variable && row < batch->row_count;
             row++) {
            report->substituted_value = batch->values[i][row];
            if (!isnan(spn_get_substituted_level(variable, report->substituted_value)))
                report->substituted_variable = variable;
        }
    }
}

static void update_report(const spn_prediction_config_t *config, const batch_buffers_t *buffers)
{
    const spn_batch_t *batch = &buffers->batch;
    spn_prediction_report_t *report = config->report;
    report->no_evidence_count += flag_rows_without_evidence(config, batch);
    record_substitution(batch, report);
    for (size_t i = 0; report->input_statistics && i < batch->model->variable_count; i++)
        if (buffers->values[i])
            spn_accumulate_inputs(&report->input_statistics[i], &batch->model->variables[i],
                                  buffers->values[i], batch->row_count,
                                  batch->usages[i] == SPN_USAGE_SCORED ? batch->flags : nullptr);
    report->row_count += batch->row_count;
    for (size_t row = 0; row < batch->row_count; row++) {
        report->out_of_range_count += batch->flags[row] == SPN_FLAG_OUT_OF_RANGE;
        report->impossible_count += (batch->flags[row] & SPN_FLAG_IMPOSSIBLE) != 0;
    }
}

/* Writes the column `original` with its missing cells filled from `output`. Existing cells must not
 * change, so a real column stays real even if the variable is an integer. */
static bool write_imputed_column(const batch_buffers_t *buffers, const spn_output_t *output,
                                 const column_t *original, table_t *result, error_info_t *error)
{
    spn_variable_t variable = buffers->batch.model->variables[output->variable];
    const double *observed_values = buffers->values[output->variable];
    if (!variable.labels && original->type == COLUMN_REAL)
        variable.type = COLUMN_REAL;
    variable.unit = original->unit;
    for (size_t row = 0; row < result->row_count; row++) {
        if (variable.labels && observed_values[row] < 0)
            return fail_invalid_input(
                error,
                "cannot impute column \"%s\": row %zu has a category that is not in the model",
                original->name, buffers->batch.first_row + row + 1);
        output->values[row] =
            isnan(observed_values[row]) ? output->values[row] : observed_values[row];
    }
    return spn_append_column(&variable, original->name, output->values, result, error);
}

static bool write_kept_column(const spn_prediction_config_t *config, const batch_buffers_t *buffers,
                              const table_t *evidence, int column_index, table_t *result,
                              error_info_t *error)
{
    const column_t *original = &evidence->columns[column_index];
    for (size_t i = 0; i < config->output_count; i++)
        if (!config->output_names[i] &&
            config->bindings[config->outputs[i].variable].column == column_index)
            return write_imputed_column(buffers, &buffers->outputs[i], original, result, error);
    return table_add_column(result, original, error) &&
           column_copy_cells(&result->columns[result->column_count - 1], 0, original, nullptr,
                             result->row_count, error);
}

static bool write_output_column(const spn_model_t *model, const spn_output_t *output,
                                const char *name, table_t *result, error_info_t *error)
{
    const spn_variable_t *variable = &model->variables[output->variable];
    spn_statistic_t statistic = output->statistic;
    if (statistic == SPN_STATISTIC_MODE || statistic >= SPN_STATISTIC_DRAW)
        return spn_append_column(variable, name, output->values, result, error);
    spn_variable_t real_variable = spn_make_real_variable(name);
    if (statistic == SPN_STATISTIC_MEAN || statistic == SPN_STATISTIC_SD ||
        statistic == SPN_STATISTIC_QUANTILE)
        real_variable.unit = variable->unit;
    char log_unit[128];
    if (statistic == SPN_STATISTIC_LOG10_MEAN && unit_is_valid(variable->unit) && *variable->unit &&
        !unit_is_logarithmic(variable->unit) &&
        snprintf(log_unit, sizeof log_unit, "log(%s)", variable->unit) < (int)sizeof log_unit)
        real_variable.unit = log_unit;
    return spn_append_column(&real_variable, name, output->values, result, error);
}

static bool write_flag_column(const batch_buffers_t *buffers, const char *name, table_t *result,
                              error_info_t *error)
{
    if (!table_add_column(result, &(column_t){.name = name, .type = COLUMN_INTEGER}, error))
        return false;
    for (size_t row = 0; row < result->row_count; row++) {
        uint8_t flags = buffers->batch.flags[row];
        result->columns[result->column_count - 1].integers[row] =
            flags & SPN_FLAG_IMPOSSIBLE ? SPN_FLAG_IMPOSSIBLE : flags;
    }
    return true;
}

static bool write_result(const spn_prediction_config_t *config, const batch_buffers_t *buffers,
                         const table_t *evidence, table_t *result, error_info_t *error)
{
    bool ok = table_resize_rows(result, evidence->row_count, error);
    for (size_t i = 0; ok && i < config->kept_count; i++)
        ok = write_kept_column(config, buffers, evidence, config->kept_columns[i], result, error);
    for (size_t i = 0; ok && i < config->output_count; i++)
        ok =
            !config->output_names[i] || write_output_column(config->model, &buffers->outputs[i],
                                                            config->output_names[i], result, error);
    if (ok && config->score_name) {
        spn_variable_t score = spn_make_real_variable(config->score_name);
        ok = spn_append_column(&score, score.name, buffers->batch.log_densities, result, error);
    }
    return ok &&
           (!config->flag_name || write_flag_column(buffers, config->flag_name, result, error));
}

static table_t *predict_batch(prediction_stream_t *stream, const table_t *evidence,
                              error_info_t *error)
{
    const spn_prediction_config_t *config = stream->config;
    batch_buffers_t buffers = {};
    table_t *result = table_create(error);
    bool ok = result && (prepare_buffers(&buffers, stream, evidence) || fail_no_memory(error)) &&
              (config->score_name ? spn_score_batch : spn_run_batch)(&buffers.batch,
                                                                     stream->execution, error);
    if (ok)
        update_report(config, &buffers);
    ok = ok && write_result(config, &buffers, evidence, result, error);
    arena_release(&buffers.arena);
    stream->next_row += evidence->row_count;
    if (ok)
        return result;
    table_destroy(result);
    return nullptr;
}

static bool read_next_batch(batch_reader_t *reader, const table_t **batch, error_info_t *error)
{
    prediction_stream_t *stream = (prediction_stream_t *)reader;
    const spn_prediction_config_t *config = stream->config;
    const table_t *evidence = nullptr;
    table_destroy(stream->result);
    *batch = stream->result = nullptr;
    if (!stream->evidence->read_batch(stream->evidence, &evidence, error))
        return false;
    if (!evidence)
        return true;
    for (size_t i = 0; i < config->model->variable_count; i++) {
        const spn_column_binding_t *binding = &config->bindings[i];
        if (binding->usage != SPN_USAGE_NONE && binding->column >= 0 &&
            !spn_validate_column_type(&config->model->variables[i],
                                      &evidence->columns[binding->column], error))
            return false;
    }
    *batch = stream->result = predict_batch(stream, evidence, error);
    return stream->result != nullptr;
}

static void close_stream(batch_reader_t *reader)
{
    prediction_stream_t *stream = (prediction_stream_t *)reader;
    batch_reader_close(stream->evidence);
    table_destroy(stream->schema);
    table_destroy(stream->result);
    free(stream);
}

static bool check_unique_names(const table_t *schema, error_info_t *error)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (table_find_column(schema, schema->columns[i].name) != (int)i)
            return fail_invalid_input(error, "duplicate column name \"%s\" in the result",
                                      schema->columns[i].name);
    return true;
}

batch_reader_t *spn_open_prediction_stream(batch_reader_t *evidence,
                                           const spn_prediction_config_t *config,
                                           const execution_context_t *execution,
                                           error_info_t *error)
{
    prediction_stream_t *stream =
        batch_reader_allocate(sizeof *stream, read_next_batch, close_stream, error);
    if (!stream) {
        batch_reader_close(evidence);
        return nullptr;
    }
    stream->evidence = evidence;
    stream->config = config;
    stream->execution = execution;
    stream->reader.row_count = evidence->row_count;
    table_t *empty_table = table_create_like(evidence->schema, error);
    stream->reader.schema = stream->schema =
        empty_table ? predict_batch(stream, empty_table, error) : nullptr;
    table_destroy(empty_table);
    return batch_reader_close_unless(stream->schema && check_unique_names(stream->schema, error),
                                     &stream->reader);
}
