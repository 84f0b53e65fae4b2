#include "spn/query/metrics/evaluation.h"

#include "spn/circuit/column_conversion.h"

/* The statistics that are computed for each row of a target. */
enum {
    OUTPUT_DRAW,
    OUTPUT_PREDICTION,
    OUTPUT_LOG10_MEAN,
    OUTPUT_MEDIAN,
    OUTPUT_LOW_68,
    OUTPUT_HIGH_68,
    OUTPUT_LOW_95,
    OUTPUT_HIGH_95,
    OUTPUT_COUNT
};

typedef struct {
    const spn_evaluation_config_t *config;
    const execution_context_t *execution;
    arena_t *arena;
    double **values;     /* [variable][row]: the evidence, and the targets' true values */
    spn_usage_t *usages; /* [variable] */
    double *scratch;     /* [OUTPUT_COUNT][row] */
    spn_batch_t batch;
} evaluation_state_t;

static bool has_paired_rows(const spn_evaluation_config_t *config)
{
    return config->truth_table == config->input_table;
}

static bool read_variable(evaluation_state_t *state, size_t index, error_info_t *error)
{
    const spn_evaluation_config_t *config = state->config;
    bool is_target = config->truth_bindings[index].usage != SPN_USAGE_NONE;
    const spn_column_binding_t *binding =
        is_target ? &config->truth_bindings[index] : &config->input_bindings[index];
    const table_t *table = is_target ? config->truth_table : config->input_table;
    spn_variable_t variable = config->model->variables[index];
    state->usages[index] = config->input_bindings[index].usage;
    if (binding->usage == SPN_USAGE_NONE)
        return true;
    if (binding->column >= 0 &&
        !spn_validate_column_type(&variable, &table->columns[binding->column], error))
        return false;
    double *values = state->values[index] = ARENA_NEW_ARRAY(state->arena, double, table->row_count);
    if (!values)
        return fail_no_memory(error);
    if (config->binarizes_at_test_mean && !isnan(variable.binary_threshold)) {
        variable.binary_threshold = NAN;
        spn_read_bound_values(binding, &variable, table, values);
        variable.binary_threshold = spn_summarize_sample(values, table->row_count).mean;
    }
    spn_read_bound_values(binding, &variable, table, values);
    return true;
}

static bool compute_log_likelihood(evaluation_state_t *state, const size_t *targets,
                                   size_t target_count, spn_log_likelihood_t *result,
                                   error_info_t *error)
{
    spn_batch_t batch = state->batch;
    batch.log_densities = state->scratch;
    for (size_t i = 0; i < target_count; i++)
        state->usages[targets[i]] = SPN_USAGE_SCORED;
    bool ok = spn_score_batch(&batch, state->execution, error);
    for (size_t i = 0; i < target_count; i++)
        state->usages[targets[i]] = SPN_USAGE_NONE;
    spn_sample_summary_t summary = spn_summarize_sample(state->scratch, batch.row_count);
    *result = (spn_log_likelihood_t){summary.mean, batch.row_count - summary.finite_count};
    return ok;
}

/* Overwrites the values of OUTPUT_PREDICTION and OUTPUT_MEDIAN. */
static void compare_predictions(const spn_variable_t *variable, const double *truth,
                                const spn_output_t *outputs, size_t row_count,
                                spn_target_evaluation_t *result)
{
    result->metrics =
        spn_compute_prediction_metrics(truth, outputs[OUTPUT_PREDICTION].values, row_count);
    result->accuracy = result->metrics.accuracy;
    if (variable->scale == SPN_SCALE_NONE)
        return;
    double *transformed_truth = outputs[OUTPUT_PREDICTION].values;
    double *medians = outputs[OUTPUT_MEDIAN].values;
    double mean = spn_summarize_sample(truth, row_count).mean;
    for (size_t row = 0; row < row_count; row++) {
        transformed_truth[row] = isnan(truth[row]) ? NAN : truth[row] > mean;
        medians[row] = isnan(medians[row]) ? NAN : medians[row] > mean;
    }
    result->accuracy =
        spn_compute_prediction_metrics(transformed_truth, medians, row_count).accuracy;
    result->has_log10_metrics = spn_has_log_moments(variable);
    if (result->has_log10_metrics) {
        for (size_t row = 0; row < row_count; row++)
            transformed_truth[row] = log10(truth[row]);
        result->log10_metrics = spn_compute_prediction_metrics(
            transformed_truth, outputs[OUTPUT_LOG10_MEAN].values, row_count);
    }
    result->coverage_68 = spn_compute_coverage(truth, outputs[OUTPUT_LOW_68].values,
                                               outputs[OUTPUT_HIGH_68].values, row_count);
    result->coverage_95 = spn_compute_coverage(truth, outputs[OUTPUT_LOW_95].values,
                                               outputs[OUTPUT_HIGH_95].values, row_count);
}

/* Returns false if an allocation fails. */
static bool fill_histogram(spn_histogram_t *histogram, const spn_variable_t *variable,
                           const spn_grid_axis_t *axis, const double *values, size_t row_count,
                           double volume, arena_t *arena)
{
    histogram->bin_count = axis->edges ? axis->bin_count : variable->level_count;
    histogram->counts = ARENA_NEW_ARRAY(arena, double, histogram->bin_count);
    if (!isnan(volume))
        histogram->number_densities = ARENA_NEW_ARRAY(arena, double, histogram->bin_count);
    if (arena->failed)
        return false;
    spn_accumulate_histogram(values, row_count, axis->edges, axis->bin_count, histogram->counts);
    for (size_t row = 0; !axis->edges && row < row_count; row++) {
        int level = spn_find_level(variable, values[row]);
        if (level >= 0)
            histogram->counts[level]++;
    }
    for (size_t bin = 0; histogram->number_densities && bin < histogram->bin_count; bin++)
        histogram->number_densities[bin] =
            histogram->counts[bin] / (volume * (axis->edges ? spn_get_bin_width(axis, bin) : 1));
    return true;
}

/* Returns false if an allocation fails. */
static bool compare_distributions(const evaluation_state_t *state, size_t index,
                                  const double *truth, const double *draws,
                                  spn_target_evaluation_t *result)
{
    const spn_evaluation_config_t *config = state->config;
    const spn_variable_t *variable = &config->model->variables[index];
    size_t truth_count = config->truth_table->row_count;
    size_t draw_count = config->input_table->row_count;
    spn_sample_summary_t true_summary = result->true_histogram.summary =
        spn_summarize_sample(truth, truth_count);
    spn_sample_summary_t mock_summary = result->mock_histogram.summary =
        spn_summarize_sample(draws, draw_count);
    double low = variable->scale == SPN_SCALE_LOG
                     ? fmin(true_summary.min_positive, mock_summary.min_positive)
                     : fmin(true_summary.min, mock_summary.min);
    double high = fmax(true_summary.max, mock_summary.max);
    if (variable->scale != SPN_SCALE_NONE && low < high &&
        !spn_grid_axis_create(&result->axis, config->model, index, low, high, config->bin_count,
                              state->arena))
        return false;
    return spn_compute_ks_distance(truth, truth_count, draws, draw_count, &result->ks_distance) &&
           fill_histogram(&result->true_histogram, variable, &result->axis, truth, truth_count,
                          config->truth_volume, state->arena) &&
           fill_histogram(&result->mock_histogram, variable, &result->axis, draws, draw_count,
                          config->input_volume, state->arena);
}

static spn_statistic_t get_point_estimator(const spn_variable_t *variable)
{
    if (variable->scale != SPN_SCALE_NONE)
        return SPN_STATISTIC_MEAN;
    return isnan(variable->binary_threshold) ? SPN_STATISTIC_MODE : SPN_STATISTIC_MPE;
}

static bool evaluate_target(evaluation_state_t *state, size_t index,
                            spn_target_evaluation_t *result, error_info_t *error)
{
    const spn_variable_t *variable = &state->config->model->variables[index];
    spn_output_t outputs[OUTPUT_COUNT] = {
        [OUTPUT_DRAW] = {.statistic = SPN_STATISTIC_DRAW},
        [OUTPUT_PREDICTION] = {.statistic = get_point_estimator(variable)},
        [OUTPUT_LOG10_MEAN] = {.statistic = SPN_STATISTIC_LOG10_MEAN},
        [OUTPUT_MEDIAN] = {.statistic = SPN_STATISTIC_QUANTILE, .probability = 0.5},
        [OUTPUT_LOW_68] = {.statistic = SPN_STATISTIC_QUANTILE, .probability = 0.16},
        [OUTPUT_HIGH_68] = {.statistic = SPN_STATISTIC_QUANTILE, .probability = 0.84},
        [OUTPUT_LOW_95] = {.statistic = SPN_STATISTIC_QUANTILE, .probability = 0.025},
        [OUTPUT_HIGH_95] = {.statistic = SPN_STATISTIC_QUANTILE, .probability = 0.975},
    };
    spn_batch_t batch = state->batch;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        outputs[i].variable = index;
        outputs[i].values = state->scratch + i * batch.row_count;
    }
    bool is_paired = has_paired_rows(state->config);
    batch.outputs = outputs;
    batch.output_count = !is_paired                          ? OUTPUT_DRAW + 1
                         : variable->scale == SPN_SCALE_NONE ? OUTPUT_PREDICTION + 1
                                                             : OUTPUT_COUNT;
    if (!spn_run_batch(&batch, state->execution, error))
        return false;
    size_t truth_count = state->config->truth_table->row_count;
    double *truth = state->values[index];
    if (spn_has_fill_values(variable))
        truth = arena_copy(state->arena, truth, truth_count, sizeof *truth);
    if (!truth)
        return fail_no_memory(error);
    spn_mask_fill_values(variable, truth_count, truth);
    spn_mask_fill_values(variable, batch.row_count, outputs[OUTPUT_DRAW].values);
    if (!compare_distributions(state, index, truth, outputs[OUTPUT_DRAW].values, result))
        return fail_no_memory(error);
    if (!is_paired)
        return true;
    compare_predictions(variable, truth, outputs, batch.row_count, result);
    return compute_log_likelihood(state, &index, 1, &result->log_likelihood, error);
}

bool spn_evaluate_model(const spn_evaluation_config_t *config, spn_evaluation_t *evaluation,
                        arena_t *arena, const execution_context_t *execution, error_info_t *error)
{
    const spn_model_t *model = config->model;
    size_t row_count = config->input_table->row_count;
    if (row_count == 0 || config->truth_table->row_count == 0)
        return fail_invalid_input(error, "no rows to evaluate: %zu input rows and %zu true rows",
                                  row_count, config->truth_table->row_count);
    evaluation_state_t state = {
        .config = config,
        .execution = execution,
        .arena = arena,
        .values = ARENA_NEW_ARRAY(arena, double *, model->variable_count),
        .usages = ARENA_NEW_ARRAY(arena, spn_usage_t, model->variable_count),
        .scratch = arena_allocate(arena, row_count, OUTPUT_COUNT * sizeof(double)),
    };
    state.batch = (spn_batch_t){.model = model,
                                .row_count = row_count,
                                .usages = state.usages,
                                .values = (const double *const *)state.values,
                                .seed = config->seed};
    *evaluation = (spn_evaluation_t){
        .targets = ARENA_NEW_ARRAY(arena, spn_target_evaluation_t, config->target_count)};
    if (arena->failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < model->variable_count; i++)
        if (!read_variable(&state, i, error))
            return false;
    for (size_t i = 0; i < config->target_count; i++)
        if (!execution_report_progress(execution, "evaluating",
                                       (double)i / (double)config->target_count, error) ||
            !evaluate_target(&state, config->targets[i], &evaluation->targets[i], error))
            return false;
    return !has_paired_rows(config) ||
           compute_log_likelihood(&state, config->targets, config->target_count,
                                  &evaluation->log_likelihood, error);
}
