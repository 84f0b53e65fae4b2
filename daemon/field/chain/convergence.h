/* Convergence diagnostics over the traces of all replicas. */
#pragma once

#include "field/chain/trace.h"
#include "sampler/diagnostics.h"

constexpr int CHAIN_MAX_REPLICAS = 64;

/* A view of `draw_count` consecutive rows of each replica's trace. */
typedef struct {
    size_t trace_count;
    const table_t *traces[CHAIN_MAX_REPLICAS];
    size_t first_rows[CHAIN_MAX_REPLICAS];
    size_t draw_count;
} chain_trace_set_t;

/* Adds the rows of `trace` from `first_row` on, and truncates the set to its shortest trace. */
void chain_trace_set_add(chain_trace_set_t *set, const table_t *trace, size_t first_row);

/* Returns one column as [replica][draw]. Release with free. */
[[nodiscard]] double *chain_trace_set_copy_column(const chain_trace_set_t *set, size_t column,
                                                  error_info_t *error);

/* Returns the mean over the replicas of the last value of `column`, which may be from warm-up. */
double chain_trace_set_average_latest(const chain_trace_set_t *set, size_t column);

typedef struct {
    double mean;
    double sd;
    mcmc_diagnostics_t diagnostics;
} chain_quantity_summary_t;

/* Diagnostics aggregated over several quantities. NaN below MCMC_MIN_DIAGNOSTIC_DRAWS draws. */
typedef struct {
    size_t quantity_count;
    double max_rhat;
    double median_rhat;
    double min_ess;
    double median_ess;
    double min_tail_ess;
    double max_correlation_length;
    double median_correlation_length;
} chain_convergence_t;

typedef struct {
    bool has_converged;
    chain_convergence_t overall; /* over every quantity, including the sampled parameters */
    chain_convergence_t kinds[CHAIN_QUANTITY_KIND_COUNT];
    chain_quantity_summary_t columns[]; /* by trace column; zero below CHAIN_TRACE_LOG_POSTERIOR */
} chain_summary_t;

/* Release the result with free. */
[[nodiscard]] chain_summary_t *chain_summarise_traces(const chain_trace_set_t *set,
                                                      const execution_context_t *execution,
                                                      error_info_t *error);
