/* Chooses each trajectory, and adapts the step size and the integration time during warm-up.
 *
 *   burn-in        Energy errors that are small relative to ΔU are tolerated, and the mass matrix
 *                  may change after every transition. Ends when ΔU has changed sign twice.
 *   equilibration  Both of those bias the chain, so it continues without them until the
 *                  fluctuations of U are no larger than in equilibrium.
 *   windows        After each window the integration time is rescaled so that the slowest probe
 *                  group reaches its target correlation, and the mass matrix may change. Ends when
 *                  U and the integration time are stationary.
 *   step size      Only the step size is adapted.
 *   sampling       Nothing is adapted, so the chain is Markovian. */
#pragma once

#include "compute/random.h"
#include "sampler/hmc.h"
#include "sampler/settings.h"

constexpr size_t MCMC_MAX_PROBE_GROUPS = 2;
constexpr size_t MCMC_MAX_PROBES = 128; /* per group */

/* The values and the underlying type are part of the checkpoint format. */
typedef enum : uint64_t {
    MCMC_PHASE_BURN_IN = 0,
    MCMC_PHASE_EQUILIBRATION = 1,
    MCMC_PHASE_WINDOWS = 2,
    MCMC_PHASE_STEP_SIZE = 3,
    MCMC_PHASE_SAMPLING = 4,
} mcmc_phase_t;

/* Running sums over the accepted states of the current window. */
typedef struct {
    uint64_t probe_count;
    uint64_t sample_count;
    double target_correlation;
    double squared_jumps;      /* Σ (value − previous value)² */
    double squared_deviations; /* Σ (value − mean)² */
    double previous[MCMC_MAX_PROBES];
    double mean[MCMC_MAX_PROBES];
} mcmc_probe_group_t;

typedef struct {
    mcmc_settings_t settings;
    mcmc_integrator_t integrator;
    mcmc_phase_t phase;
    uint64_t iteration_count;
    uint64_t phase_iteration_count; /* reset at each phase and each window */
    uint64_t window_count;
    uint64_t reversal_count; /* sign changes of ΔU */
    double step_size;
    double step_update_count; /* sets the Robbins-Monro gain; capped at each phase and window */
    double integration_time;
    double last_change;  /* ΔU of the last accepted transition */
    double net_change;   /* Σ ΔU over this phase or window */
    double gross_change; /* Σ |ΔU|, likewise */
    bool was_accepted;   /* the last transition */
    mcmc_probe_group_t groups[MCMC_MAX_PROBE_GROUPS];
} mcmc_adaptation_t;

/* `settings` must have been resolved by mcmc_resolve_settings. */
[[nodiscard]] bool mcmc_init_adaptation(mcmc_adaptation_t *adaptation,
                                        const mcmc_settings_t *settings, error_info_t *error);

static inline bool mcmc_is_in_equilibrium(const mcmc_adaptation_t *adaptation)
{
    return adaptation->phase > MCMC_PHASE_EQUILIBRATION;
}

static inline bool mcmc_is_warming_up(const mcmc_adaptation_t *adaptation)
{
    return adaptation->phase != MCMC_PHASE_SAMPLING;
}

/* Returns the next trajectory. Its `integrator` points into `adaptation`. */
mcmc_trajectory_t mcmc_propose_trajectory(const mcmc_adaptation_t *adaptation,
                                          random_stream_t *random);

/* Each warm-up iteration calls mcmc_record_transition, then mcmc_record_probes for each probe
 * group, then mcmc_advance_adaptation, which returns true if the mass matrix may be updated. */
void mcmc_record_transition(mcmc_adaptation_t *adaptation, const mcmc_transition_t *transition);
void mcmc_record_probes(mcmc_adaptation_t *adaptation, size_t group_index, const double *probes,
                        size_t probe_count, double target_correlation);
bool mcmc_advance_adaptation(mcmc_adaptation_t *adaptation);

void mcmc_serialize_adaptation(mcmc_adaptation_t *adaptation, serializer_t *serializer);
