#include "spn/inference/batch.h"

#include "spn/inference/ancestral_sampling.h"
#include "spn/inference/draw_decoding.h"
#include "spn/inference/evaluator.h"
#include "spn/inference/outlier_score.h"
#include "spn/query/marginal/moments.h"
#include "spn/query/marginal/quantile.h"

#include <stdlib.h>
#include <xxhash.h>

static constexpr size_t ROWS_PER_TASK = 1024;

typedef struct {
    bool is_initialized;
    error_info_t error;
    spn_encoded_table_t table;
    spn_evaluator_t evaluator;
    spn_marginal_t marginal;
    spn_draws_t draws[2]; /* for SPN_STATISTIC_DRAW and SPN_STATISTIC_MPE */
} batch_worker_t;

typedef struct {
    const spn_batch_t *batch;
    const execution_context_t *execution;
    batch_worker_t *workers; /* by thread index */
    bool needs_summaries;
    bool flags_outliers;
    bool needs_draws[2];
} batch_run_t;

static bool is_joint_statistic(const spn_output_t *output)
{
    return output->statistic >= SPN_STATISTIC_DRAW;
}

/* Returns whether spn_compute_log10_means computes `output`, so that it needs no marginal. */
static bool has_fast_path(const spn_batch_t *batch, const spn_output_t *output)
{
    const spn_variable_t *variable = &batch->model->variables[output->variable];
    return output->statistic == SPN_STATISTIC_LOG10_MEAN && variable->scale == SPN_SCALE_LOG &&
           !variable->is_integer && batch->usages[output->variable] == SPN_USAGE_NONE;
}

static bool init_worker(const batch_run_t *run, batch_worker_t *worker)
{
    const spn_model_t *model = run->batch->model;
    size_t capacity = MIN(run->batch->row_count, ROWS_PER_TASK);
    worker->is_initialized =
        spn_encoded_table_create(&worker->table, model, run->batch->usages, capacity,
                                 &worker->error) &&
        spn_evaluator_create(&worker->evaluator, &model->circuit, &worker->error);
    for (size_t i = 0; i < ARRAY_SIZE(worker->draws); i++)
        if (worker->is_initialized && run->needs_draws[i])
            worker->is_initialized = spn_draws_create(&worker->draws[i], model->variable_count,
                                                      capacity, &worker->error);
    return worker->is_initialized;
}

static void release_worker(batch_worker_t *worker)
{
    arena_release(&worker->table.arena);
    spn_evaluator_release(&worker->evaluator);
    spn_marginal_release(&worker->marginal);
    for (size_t i = 0; i < ARRAY_SIZE(worker->draws); i++)
        spn_draws_release(&worker->draws[i]);
}

static double find_most_probable_level(const spn_marginal_t *marginal)
{
    size_t best = 0;
    for (size_t level = 1; level < marginal->variable->level_count; level++)
        best = marginal->level_masses[level] > marginal->level_masses[best] ? level : best;
    return marginal->variable->scale == SPN_SCALE_NONE ? marginal->variable->levels[best] : NAN;
}

/* Writes `row` of each of `outputs`, which must all refer to `marginal->variable`. */
static void write_statistics(const spn_batch_t *batch, const spn_marginal_t *marginal,
                             const spn_output_t *outputs, size_t output_count, size_t row)
{
    bool has_moments = false;
    bool has_sd = false;
    for (size_t i = 0; i < output_count; i++) {
        has_moments |=
            outputs[i].statistic <= SPN_STATISTIC_LOG10_SD && !has_fast_path(batch, &outputs[i]);
        has_sd |= outputs[i].statistic == SPN_STATISTIC_SD;
    }
    spn_moments_t moments = {};
    if (has_moments)
        moments = has_sd ? spn_compute_moments(marginal) : spn_compute_moments_without_sd(marginal);
    for (const spn_output_t *output = outputs; output < outputs + output_count; output++) {
        double *value = &output->values[row];
        switch (output->statistic) {
        case SPN_STATISTIC_MEAN:
            *value = moments.mean;
            break;
        case SPN_STATISTIC_SD:
            *value = moments.sd;
            break;
        case SPN_STATISTIC_LOG10_MEAN:
            *value = moments.log10_mean;
            break;
        case SPN_STATISTIC_LOG10_SD:
            *value = moments.log10_sd;
            break;
        case SPN_STATISTIC_P_ZERO:
            *value = spn_compute_zero_mass(marginal);
            break;
        case SPN_STATISTIC_MODE:
            *value = find_most_probable_level(marginal);
            break;
        case SPN_STATISTIC_QUANTILE:
            *value = spn_compute_quantile(marginal, output->probability);
            break;
        default:
            break;
        }
    }
}

static void summarize_variable(const spn_batch_t *batch, batch_worker_t *worker,
                               const spn_output_t *outputs, size_t output_count, size_t first_row)
{
    const spn_evaluator_t *evaluator = &worker->evaluator;
    size_t variable = outputs->variable;
    const double *means = nullptr;
    const double *sds = nullptr;
    spn_condition_latents(evaluator->pass, variable, &means, &sds);
    bool needs_marginals = false;
    for (size_t i = 0; i < output_count; i++)
        needs_marginals |= !is_joint_statistic(&outputs[i]) && !has_fast_path(batch, &outputs[i]);
    for (size_t lane = 0; needs_marginals && lane < evaluator->row_count; lane++) {
        size_t row = evaluator->rows[lane];
        if (worker->table.flags[row] & SPN_FLAG_IMPOSSIBLE)
            continue;
        spn_marginal_reset(&worker->marginal, &batch->model->variables[variable]);
        spn_marginal_add_lane(&worker->marginal, evaluator->pass, variable, lane, means, sds,
                              false);
        if (!worker->marginal.failed)
            write_statistics(batch, &worker->marginal, outputs, output_count, first_row + row);
    }
    for (size_t i = 0; i < output_count; i++) {
        if (!has_fast_path(batch, &outputs[i]))
            continue;
        double results[SPN_LANES];
        spn_compute_log10_means(evaluator->pass, variable, means, sds, results);
        for (size_t lane = 0; lane < evaluator->row_count; lane++)
            outputs[i].values[first_row + evaluator->rows[lane]] = results[lane];
    }
}

static void summarize_block(const spn_batch_t *batch, batch_worker_t *worker, size_t first_row)
{
    const spn_output_t *outputs = batch->outputs;
    for (size_t start = 0, end = 0; start < batch->output_count; start = end) {
        while (end < batch->output_count && outputs[end].variable == outputs[start].variable)
            end++;
        summarize_variable(batch, worker, outputs + start, end - start, first_row);
    }
}

static void flag_outliers(const spn_model_t *model, batch_worker_t *worker)
{
    const spn_evaluator_t *evaluator = &worker->evaluator;
    double scores[SPN_LANES] = {};
    spn_add_outlier_scores(evaluator->pass, model, scores);
    for (size_t lane = 0; lane < evaluator->row_count; lane++) {
        uint8_t *flags = &worker->table.flags[evaluator->rows[lane]];
        *flags |= scores[lane] > 1 && !(*flags & SPN_FLAG_IMPOSSIBLE) ? SPN_FLAG_OUT_OF_RANGE : 0;
    }
}

static random_stream_t create_row_stream(const spn_batch_t *batch, size_t row)
{
    uint64_t seed = batch->seed;
    for (size_t i = 0; batch->keys_streams_by_evidence && i < batch->model->variable_count; i++)
        if (batch->usages[i] != SPN_USAGE_NONE && !isnan(batch->values[i][row]))
            seed = XXH3_64bits_withSeed(&batch->values[i][row], sizeof(double), seed);
    return random_create_stream(seed, batch->first_row + row);
}

static void run_block(const batch_run_t *run, batch_worker_t *worker, size_t first_row)
{
    const spn_batch_t *batch = run->batch;
    spn_evaluator_t *evaluator = &worker->evaluator;
    const double *log_likelihoods = spn_evaluate_block(evaluator);
    for (size_t lane = 0; lane < evaluator->row_count; lane++) {
        size_t row = evaluator->rows[lane];
        uint8_t *flags = &worker->table.flags[row];
        *flags |= isfinite(log_likelihoods[lane]) ? 0 : SPN_FLAG_IMPOSSIBLE;
        bool is_possible = !(*flags & SPN_FLAG_IMPOSSIBLE);
        if (batch->log_densities)
            batch->log_densities[first_row + row] =
                is_possible ? log_likelihoods[lane] + worker->table.log_jacobians[row] : -INFINITY;
        random_stream_t random =
            run->needs_draws[0] ? create_row_stream(batch, first_row + row) : (random_stream_t){};
        for (size_t i = 0; is_possible && i < ARRAY_SIZE(worker->draws); i++)
            if (run->needs_draws[i])
                spn_draw_row(&worker->draws[i], row, evaluator->pass, lane,
                             i == 0 ? &random : nullptr);
    }
    if (run->needs_summaries || run->flags_outliers)
        spn_compute_flows(evaluator->pass, nullptr);
    if (run->flags_outliers)
        flag_outliers(batch->model, worker);
    if (run->needs_summaries)
        summarize_block(batch, worker, first_row);
}

static void decode_draws(const spn_batch_t *batch, spn_draws_t *draws, size_t first_row,
                         size_t row_count)
{
    const spn_model_t *model = batch->model;
    bool is_decoded[SPN_MAX_VARIABLES] = {};
    for (size_t i = 0; i < batch->output_count; i++)
        is_decoded[batch->outputs[i].variable] |= is_joint_statistic(&batch->outputs[i]);
    spn_draws_decode(draws, model, is_decoded, row_count);
    for (size_t i = 0; model->order_count && i < model->variable_count; i++)
        for (size_t row = 0; is_decoded[i] && batch->usages[i] != SPN_USAGE_NONE && row < row_count;
             row++)
            if (!isnan(batch->values[i][first_row + row]))
                spn_draws_set_evidence(draws, i, row, batch->values[i][first_row + row]);
    spn_draws_apply_orders(draws, model, row_count);
}

static void finalize_outputs(const batch_run_t *run, batch_worker_t *worker, size_t first_row)
{
    const spn_batch_t *batch = run->batch;
    const spn_encoded_table_t *table = &worker->table;
    for (size_t i = 0; i < ARRAY_SIZE(worker->draws); i++)
        if (run->needs_draws[i])
            decode_draws(batch, &worker->draws[i], first_row, table->row_count);
    for (size_t i = 0; i < batch->output_count; i++) {
        const spn_output_t *output = &batch->outputs[i];
        const double *values = output->values + first_row;
        if (is_joint_statistic(output))
            values = spn_draws_get_column(&worker->draws[output->statistic - SPN_STATISTIC_DRAW],
                                          output->variable);
        for (size_t row = 0; row < table->row_count; row++)
            output->values[first_row + row] =
                table->flags[row] & SPN_FLAG_IMPOSSIBLE ? NAN : values[row];
    }
    for (size_t row = 0; batch->flags && row < table->row_count; row++)
        batch->flags[first_row + row] = table->flags[row];
}

static bool prepare_mixed_pattern_draws(const batch_run_t *run, batch_worker_t *worker,
                                        const spn_pattern_blocks_t *blocks)
{
    spn_draws_t *draws = &worker->draws[0];
    return !run->needs_draws[0] || blocks->first_mixed_block == blocks->block_count ||
           draws->single_lane ||
           spn_draws_enable_mixed_pattern(draws, &run->batch->model->circuit, &worker->error);
}

static void run_task(void *context, size_t task, size_t thread_index)
{
    const batch_run_t *run = context;
    const spn_batch_t *batch = run->batch;
    batch_worker_t *worker = &run->workers[thread_index];
    if (worker->error.code || !execution_check_cancellation(run->execution, &worker->error) ||
        !(worker->is_initialized || init_worker(run, worker)))
        return;
    size_t first_row = task * ROWS_PER_TASK;
    size_t row_count = MIN(batch->row_count - first_row, ROWS_PER_TASK);
    spn_encode_rows(&worker->table, batch->model, batch->usages, batch->values, first_row,
                    row_count);
    spn_pattern_blocks_t blocks;
    if (spn_pattern_blocks_create(&blocks, &worker->table, nullptr, row_count, &worker->error) &&
        prepare_mixed_pattern_draws(run, worker, &blocks)) {
        for (size_t block = 0; block < blocks.block_count; block++) {
            spn_evaluator_load_block(&worker->evaluator, &blocks, block);
            run_block(run, worker, first_row);
        }
        finalize_outputs(run, worker, first_row);
    }
    spn_pattern_blocks_release(&blocks);
    if (worker->marginal.failed)
        error_set_no_memory(&worker->error);
}

bool spn_run_batch(const spn_batch_t *batch, const execution_context_t *execution,
                   error_info_t *error)
{
    batch_run_t run = {.batch = batch, .execution = execution};
    for (const spn_output_t *output = batch->outputs; output < batch->outputs + batch->output_count;
         output++)
        *(is_joint_statistic(output) ? &run.needs_draws[output->statistic - SPN_STATISTIC_DRAW]
                                     : &run.needs_summaries) = true;
    run.flags_outliers = batch->flags != nullptr;
    for (size_t i = 0; i < batch->model->variable_count; i++)
        run.flags_outliers &= batch->usages[i] != SPN_USAGE_SCORED;
    run.workers = calloc(execution_get_thread_count(execution), sizeof *run.workers);
    if (!run.workers)
        return fail_no_memory(error);
    parallel_for(execution, DIV_ROUND_UP(batch->row_count, ROWS_PER_TASK), run_task, &run);

    bool succeeded = true;
    for (size_t thread_index = 0; thread_index < execution_get_thread_count(execution);
         thread_index++) {
        if (run.workers[thread_index].error.code) {
            *error = run.workers[thread_index].error;
            succeeded = false;
        }
        release_worker(&run.workers[thread_index]);
    }
    free(run.workers);
    return succeeded;
}

bool spn_score_batch(const spn_batch_t *batch, const execution_context_t *execution,
                     error_info_t *error)
{
    spn_usage_t usages[SPN_MAX_VARIABLES];
    bool has_conditions = false;
    for (size_t i = 0; i < batch->model->variable_count; i++) {
        usages[i] = batch->usages[i] == SPN_USAGE_GIVEN ? SPN_USAGE_GIVEN : SPN_USAGE_NONE;
        has_conditions |= usages[i] == SPN_USAGE_GIVEN;
    }
    if (!spn_run_batch(batch, execution, error))
        return false;
    if (!has_conditions)
        return true;

    spn_batch_t conditions = {.model = batch->model,
                              .row_count = batch->row_count,
                              .usages = usages,
                              .values = batch->values};
    conditions.log_densities = calloc(batch->row_count + 1, sizeof(double));
    bool succeeded = conditions.log_densities ? spn_run_batch(&conditions, execution, error)
                                              : fail_no_memory(error);
    for (size_t row = 0; succeeded && row < batch->row_count; row++)
        batch->log_densities[row] -= conditions.log_densities[row];
    free(conditions.log_densities);
    return succeeded;
}
