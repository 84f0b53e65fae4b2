#include "field/chain/sampler_benchmark.h"

#include "common/system/clock.h"

#include <gsl/gsl_statistics_double.h>
#include <stdlib.h>

constexpr size_t EQUILIBRIUM_DRAW_COUNT = 100;
constexpr size_t MIN_CONSECUTIVE_ITERATIONS = 10;
constexpr double MAX_DEVIATION_SIGMAS = 4;

/* Different replica indices make the equilibrium measurement independent of the trials. */
constexpr size_t TRIAL_REPLICA_INDEX = 0;
constexpr size_t EQUILIBRIUM_REPLICA_INDEX = 1;

typedef struct {
    chain_input_t input;
    chain_t chain;
    chain_replica_t *replica;
} sampler_trial_t;

static bool start_trial(sampler_trial_t *trial, const chain_benchmark_t *benchmark,
                        const mcmc_settings_t *sampler, size_t replica_index, error_info_t *error)
{
    *trial = (sampler_trial_t){.input = benchmark->config.input};
    trial->input.sampler = *sampler;
    if (chain_prepare(&trial->chain, benchmark->config.model, &trial->input, &benchmark->execution,
                      error))
        trial->replica =
            chain_replica_create(&trial->chain, benchmark->config.seed, replica_index, error);
    return trial->replica != nullptr;
}

static void finish_trial(sampler_trial_t *trial, chain_benchmark_t *benchmark)
{
    if (trial->replica)
        benchmark->gradient_count +=
            chain_trace_sum_column(trial->replica->trace, CHAIN_TRACE_GRADIENT_COUNT, 0);
    chain_replica_destroy(trial->replica);
    chain_release(&trial->chain);
}

/* Finishes any remaining warm-up, makes `draw_count` more draws, and returns their summary. */
static chain_summary_t *summarise_new_draws(sampler_trial_t *trial, size_t draw_count,
                                            error_info_t *error)
{
    size_t target_draw_count = chain_replica_get_draw_count(trial->replica) + draw_count;
    if (!chain_advance_replicas(&trial->replica, 1, &target_draw_count, INFINITY, error))
        return nullptr;
    chain_trace_set_t set = {};
    chain_trace_set_add(&set, trial->replica->trace, trial->replica->trace->row_count - draw_count);
    return chain_summarise_traces(&set, &trial->chain.execution, error);
}

bool chain_benchmark_init(chain_benchmark_t *benchmark, const chain_benchmark_config_t *config,
                          const execution_context_t *execution, error_info_t *error)
{
    *benchmark = (chain_benchmark_t){.config = *config,
                                     .execution = execution ? *execution : (execution_context_t){}};
    sampler_trial_t trial;
    if (start_trial(&trial, benchmark, &(mcmc_settings_t){}, EQUILIBRIUM_REPLICA_INDEX, error))
        benchmark->equilibrium = summarise_new_draws(&trial, EQUILIBRIUM_DRAW_COUNT, error);
    finish_trial(&trial, benchmark);
    return benchmark->equilibrium != nullptr;
}

void chain_benchmark_release(chain_benchmark_t *benchmark)
{
    free(benchmark->equilibrium);
}

static bool is_in_equilibrium(const chain_benchmark_t *benchmark, const table_t *trace)
{
    for (size_t column = CHAIN_TRACE_LOG_POSTERIOR; column < trace->column_count; column++) {
        const chain_quantity_summary_t *expected = &benchmark->equilibrium->columns[column];
        double value = trace->columns[column].reals[trace->row_count - 1];
        if (chain_trace_get_quantity_kind(trace, column) <= CHAIN_QUANTITY_POWER &&
            !(fabs(value - expected->mean) <= MAX_DEVIATION_SIGMAS * expected->sd))
            return false;
    }
    return true;
}

/* Requires MIN_CONSECUTIVE_ITERATIONS iterations in the equilibrium range, because a chain can
 * overshoot through it. `result` gets the cost up to the first of those iterations. */
static bool run_to_equilibrium(const chain_benchmark_t *benchmark, sampler_trial_t *trial,
                               chain_benchmark_result_t *result, error_info_t *error)
{
    const table_t *trace = trial->replica->trace;
    double start_time = get_monotonic_time();
    for (size_t consecutive_count = 0, gradient_count = 0;
         consecutive_count < MIN_CONSECUTIVE_ITERATIONS;) {
        if (consecutive_count == 0 && gradient_count >= benchmark->config.max_gradients)
            return true;
        if (!chain_replica_iterate(trial->replica, error))
            return false;
        gradient_count +=
            chain_trace_sum_column(trace, CHAIN_TRACE_GRADIENT_COUNT, trace->row_count - 1);
        consecutive_count = is_in_equilibrium(benchmark, trace) ? consecutive_count + 1 : 0;
        if (consecutive_count > 1)
            continue;
        result->iteration_count = trace->row_count;
        result->gradient_count = gradient_count;
        result->seconds = get_monotonic_time() - start_time;
    }
    result->has_converged = true;
    return true;
}

static void average_last_transitions(const table_t *trace, size_t row_count,
                                     chain_benchmark_result_t *result)
{
    size_t first_row = trace->row_count - row_count;
    result->step_size =
        gsl_stats_mean(trace->columns[CHAIN_TRACE_STEP_SIZE].reals + first_row, 1, row_count);
    result->acceptance =
        (double)chain_trace_sum_column(trace, CHAIN_TRACE_ACCEPTED, first_row) / (double)row_count;
    result->gradients_per_iteration =
        (double)chain_trace_sum_column(trace, CHAIN_TRACE_GRADIENT_COUNT, first_row) /
        (double)row_count;
}

static bool measure_draws(const chain_benchmark_t *benchmark, sampler_trial_t *trial,
                          chain_benchmark_result_t *result, error_info_t *error)
{
    if (!result->has_converged) {
        average_last_transitions(trial->replica->trace, result->iteration_count, result);
        return true;
    }
    chain_summary_t *summary = summarise_new_draws(trial, benchmark->config.draw_count, error);
    if (!summary)
        return false;
    average_last_transitions(trial->replica->trace, benchmark->config.draw_count, result);
    result->cell_correlation_length = summary->kinds[CHAIN_QUANTITY_CELL].median_correlation_length;
    result->power_correlation_length =
        summary->kinds[CHAIN_QUANTITY_POWER].median_correlation_length;
    free(summary);
    return true;
}

bool chain_benchmark_run_sampler(chain_benchmark_t *benchmark, const mcmc_settings_t *sampler,
                                 chain_benchmark_result_t *result, error_info_t *error)
{
    *result =
        (chain_benchmark_result_t){.cell_correlation_length = NAN, .power_correlation_length = NAN};
    sampler_trial_t trial;
    bool ok = start_trial(&trial, benchmark, sampler, TRIAL_REPLICA_INDEX, error) &&
              run_to_equilibrium(benchmark, &trial, result, error) &&
              measure_draws(benchmark, &trial, result, error);
    result->sampler = trial.chain.layout.sampler;
    finish_trial(&trial, benchmark);
    return ok;
}
