#include "field/chain/convergence.h"

#include "common/macros.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

constexpr double MAX_RHAT = 1.1;
constexpr double MAX_MEDIAN_RHAT = 1.02;
/* The bulk and the tail ESS of every quantity must reach this. */
constexpr double MIN_ESS = 60;

/* Few independent draws exceed those limits by chance. They pass if the largest and the median
 * R-hat have at least these probabilities under independence, the former over all quantities, and
 * if the median ESS is at least this fraction of the draws. */
constexpr size_t MIN_LONG_DRAW_COUNT = 200; /* per replica; from here on only the limits apply */
constexpr double MIN_MAX_RHAT_PROBABILITY = 5e-4;
constexpr double MIN_MEDIAN_RHAT_PROBABILITY = 0.14;
constexpr double MIN_INDEPENDENT_ESS_FRACTION = 0.8;

constexpr size_t MAX_QUANTITY_COUNT = 1 + CHAIN_MAX_PARAMETERS + CHAIN_MONITOR_MAX_VALUES;

void chain_trace_set_add(chain_trace_set_t *set, const table_t *trace, size_t first_row)
{
    size_t draw_count = trace->row_count - first_row;
    set->draw_count = set->trace_count ? MIN(set->draw_count, draw_count) : draw_count;
    set->traces[set->trace_count] = trace;
    set->first_rows[set->trace_count++] = first_row;
}

static const double *get_draws(const chain_trace_set_t *set, size_t replica_index, size_t column)
{
    return set->traces[replica_index]->columns[column].reals + set->first_rows[replica_index];
}

double *chain_trace_set_copy_column(const chain_trace_set_t *set, size_t column,
                                    error_info_t *error)
{
    double *values = calloc(set->trace_count * set->draw_count + 1, sizeof *values);
    if (!values)
        error_set_no_memory(error);
    for (size_t i = 0; values && set->draw_count > 0 && i < set->trace_count; i++)
        memcpy(values + i * set->draw_count, get_draws(set, i, column),
               set->draw_count * sizeof *values);
    return values;
}

double chain_trace_set_average_latest(const chain_trace_set_t *set, size_t column)
{
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < set->trace_count; i++) {
        const table_t *trace = set->traces[i];
        sum += trace->row_count ? trace->columns[column].reals[trace->row_count - 1] : 0;
        count += trace->row_count > 0;
    }
    return sum / count;
}

typedef struct {
    const chain_trace_set_t *set;
    chain_summary_t *summary;
    atomic_bool is_out_of_memory;
} convergence_task_t;

static void summarise_column(void *context, size_t quantity_index, size_t /*thread_index*/)
{
    convergence_task_t *task = context;
    const chain_trace_set_t *set = task->set;
    chain_quantity_summary_t *summary =
        &task->summary->columns[CHAIN_TRACE_LOG_POSTERIOR + quantity_index];
    size_t count = set->trace_count * set->draw_count;
    error_info_t error;
    double *values =
        chain_trace_set_copy_column(set, CHAIN_TRACE_LOG_POSTERIOR + quantity_index, &error);
    if (values &&
        mcmc_compute_diagnostics(&(mcmc_draws_t){values, set->trace_count, set->draw_count},
                                 &summary->diagnostics, &error)) {
        summary->mean = count > 0 ? gsl_stats_mean(values, 1, count) : NAN;
        summary->sd = count > 1 ? gsl_stats_sd_m(values, 1, count, summary->mean) : NAN;
    } else {
        task->is_out_of_memory = true;
    }
    free(values);
}

/* `kind_mask` has one bit for each chain_quantity_kind_t to include. */
static chain_convergence_t aggregate_diagnostics(const chain_trace_set_t *set,
                                                 const chain_summary_t *summary, unsigned kind_mask)
{
    const table_t *trace = set->traces[0];
    double rhats[MAX_QUANTITY_COUNT];
    double ess_values[MAX_QUANTITY_COUNT];
    double min_tail_ess = INFINITY;
    size_t count = 0;
    for (size_t column = CHAIN_TRACE_LOG_POSTERIOR; column < trace->column_count; column++)
        if (kind_mask >> chain_trace_get_quantity_kind(trace, column) & 1) {
            min_tail_ess = fmin(min_tail_ess, summary->columns[column].diagnostics.tail_ess);
            rhats[count] = summary->columns[column].diagnostics.rhat;
            ess_values[count++] = summary->columns[column].diagnostics.ess;
        }
    if (count == 0 || set->draw_count < MCMC_MIN_DIAGNOSTIC_DRAWS)
        return (chain_convergence_t){count, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    chain_convergence_t convergence = {.quantity_count = count,
                                       .max_rhat = gsl_stats_max(rhats, 1, count),
                                       .median_rhat = gsl_stats_median(rhats, 1, count),
                                       .min_ess = gsl_stats_min(ess_values, 1, count),
                                       .median_ess = gsl_stats_median(ess_values, 1, count),
                                       .min_tail_ess = min_tail_ess};
    double draw_count = (double)(set->trace_count * set->draw_count);
    convergence.max_correlation_length = draw_count / convergence.min_ess;
    convergence.median_correlation_length = draw_count / convergence.median_ess;
    return convergence;
}

/* Returns the probability that independent draws give a split R-hat above `rhat`. It is a function
 * of the F statistic of an analysis of variance among the half-chains. */
static double compute_rhat_probability(const chain_trace_set_t *set, double rhat)
{
    double half_count = 2 * (double)set->trace_count;
    double half_length = floor((double)set->draw_count / 2);
    double statistic = fmax(1 + half_length * (rhat * rhat - 1), 0);
    return gsl_cdf_fdist_Q(statistic, half_count - 1, half_count * (half_length - 1));
}

static bool are_draws_independent(const chain_trace_set_t *set, const chain_convergence_t *overall)
{
    double draw_count = (double)(set->trace_count * set->draw_count);
    return isfinite(overall->max_rhat) &&
           overall->median_ess >= MIN_INDEPENDENT_ESS_FRACTION * draw_count &&
           (double)overall->quantity_count * compute_rhat_probability(set, overall->max_rhat) >=
               MIN_MAX_RHAT_PROBABILITY &&
           compute_rhat_probability(set, overall->median_rhat) >= MIN_MEDIAN_RHAT_PROBABILITY;
}

static bool meets_limits(const chain_convergence_t *overall)
{
    return overall->max_rhat < MAX_RHAT && overall->median_rhat < MAX_MEDIAN_RHAT &&
           overall->min_ess >= MIN_ESS && overall->min_tail_ess >= MIN_ESS;
}

chain_summary_t *chain_summarise_traces(const chain_trace_set_t *set,
                                        const execution_context_t *execution, error_info_t *error)
{
    size_t column_count = set->traces[0]->column_count;
    chain_summary_t *summary = calloc(1, sizeof *summary + column_count * sizeof *summary->columns);
    convergence_task_t task = {.set = set, .summary = summary};
    if (summary && column_count > CHAIN_TRACE_LOG_POSTERIOR)
        parallel_for(execution, column_count - CHAIN_TRACE_LOG_POSTERIOR, summarise_column, &task);
    if (!summary || task.is_out_of_memory) {
        free(summary);
        error_set_no_memory(error);
        return nullptr;
    }
    for (chain_quantity_kind_t kind = 0; kind < CHAIN_QUANTITY_KIND_COUNT; kind++)
        summary->kinds[kind] = aggregate_diagnostics(set, summary, 1U << kind);
    summary->overall = aggregate_diagnostics(set, summary, ~0U);
    summary->has_converged =
        meets_limits(&summary->overall) ||
        (set->draw_count < MIN_LONG_DRAW_COUNT && are_draws_independent(set, &summary->overall));
    return summary;
}
