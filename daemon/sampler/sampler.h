/* Adaptive HMC for any target. Call mcmc_sampler_run_iteration repeatedly, and mcmc_sampler_adapt
 * after each iteration that has `is_warmup` set. */
#pragma once

#include "sampler/adaptation.h"

typedef struct {
    mcmc_hmc_t hmc;
    mcmc_adaptation_t adaptation;
} mcmc_sampler_t;

typedef struct {
    bool is_warmup;
    bool is_burn_in; /* the part of warm-up before equilibrium */
    mcmc_transition_t transition;
    double step_size; /* in the units of mcmc_settings_t */
    size_t step_count;
    size_t gradient_count;
} mcmc_iteration_t;

/* Linear functions of the position, all on one scale. */
typedef struct {
    const double *values;
    size_t count;
} mcmc_probes_t;

/* The adaptation schedule passed to a target with an adaptive mass matrix after each warm-up
 * iteration. */
typedef struct {
    bool is_transient;      /* the iteration was in MCMC_PHASE_BURN_IN: do not average over it */
    bool is_update_due;     /* the mass matrix may be updated at this iteration */
    bool is_in_equilibrium; /* the next iteration is past burn-in and equilibration */
} mcmc_mass_schedule_t;

/* `settings` must have been resolved. The position starts at zero. Call mcmc_sampler_release even
 * on failure. */
[[nodiscard]] bool mcmc_sampler_init(mcmc_sampler_t *sampler, const mcmc_settings_t *settings,
                                     const mcmc_target_t *target, const backend_t *backend,
                                     error_info_t *error);
void mcmc_sampler_release(mcmc_sampler_t *sampler);

/* Runs one transition with random numbers from `random`. Fails only with ERROR_CANCELLED, which
 * leaves the position and the adaptation unchanged. */
[[nodiscard]] bool mcmc_sampler_run_iteration(mcmc_sampler_t *sampler, random_stream_t random,
                                              mcmc_iteration_t *iteration, error_info_t *error);

/* Adapts the integration time so that the slowest of at most MCMC_MAX_PROBE_GROUPS `groups` has an
 * autocorrelation of `target_correlation` per accepted transition, and advances the warm-up. */
mcmc_mass_schedule_t mcmc_sampler_adapt(mcmc_sampler_t *sampler, const mcmc_probes_t *groups,
                                        size_t group_count, double target_correlation);
