/* Tables of diagnostics. Each function requires at least MCMC_MIN_DIAGNOSTIC_DRAWS draws in `set`.
 * Release the result with table_destroy. */
#pragma once

#include "field/chain/convergence.h"

/* One row per sampled quantity: quantity, kind, mean, sd, rhat, ess and correlation_length. */
[[nodiscard]] table_t *chain_tabulate_diagnostics(const chain_trace_set_t *set,
                                                  const execution_context_t *execution,
                                                  error_info_t *error);

/* One row per lag up to `max_lag`: lag, then the autocorrelation of each of the distinct trace
 * columns `columns`. */
[[nodiscard]] table_t *chain_tabulate_autocorrelation(const chain_trace_set_t *set,
                                                      const size_t *columns, size_t column_count,
                                                      size_t max_lag, error_info_t *error);

/* One row per block length, up to half the draws: samples (the length), error and independent.
 * `error` is the rms error of the mean of a block of consecutive draws, in posterior standard
 * deviations, measured on the monitored cells against the mean of all draws. `independent` is its
 * value for independent draws. */
[[nodiscard]] table_t *chain_tabulate_mean_errors(const chain_trace_set_t *set,
                                                  error_info_t *error);
