/* Convergence diagnostics for one scalar, after Vehtari, Gelman, Simpson, Carpenter and Bürkner
 * (2021) and as in ArviZ: each chain is split in half, and the values are rank-normalised. */
#pragma once

#include "common/error.h"

#include <stddef.h>

constexpr size_t MCMC_MIN_DIAGNOSTIC_DRAWS = 8;

typedef struct {
    const double *values; /* [chain][draw] */
    size_t chain_count;
    size_t draw_count;
} mcmc_draws_t;

/* All members are NaN with fewer than MCMC_MIN_DIAGNOSTIC_DRAWS draws. If any half-chain is
 * constant, or a value is not finite, `rhat` is infinite and both ESS are zero. */
typedef struct {
    double rhat;               /* the larger of the bulk and tail R-hat */
    double ess;                /* bulk effective sample size over all chains */
    double correlation_length; /* integrated autocorrelation time: draws per effective sample */
    double tail_ess;           /* the smaller ESS of the 5% and 95% quantiles */
} mcmc_diagnostics_t;

[[nodiscard]] bool mcmc_compute_diagnostics(const mcmc_draws_t *draws,
                                            mcmc_diagnostics_t *diagnostics, error_info_t *error);

/* Writes the autocorrelation at lags [0, lag_count), averaged over the chains, to `correlations`.
 * `lag_count` must not exceed the draw count. */
[[nodiscard]] bool mcmc_compute_autocorrelation(const mcmc_draws_t *draws, size_t lag_count,
                                                double *correlations, error_info_t *error);
