/* Hamiltonian Monte Carlo (HMC) transitions. Vectors are in single precision, and energies in
 * double precision. */
#pragma once

#include "common/serializer.h"
#include "sampler/integrator.h"
#include "sampler/target.h"

typedef struct {
    const mcmc_integrator_t *integrator;
    bool is_split;    /* integrate U = ½|x|² exactly, and kick only with the remaining gradient */
    double step_size; /* integration time of one complete integrator step */
    size_t step_count;
    double tolerance; /* burn-in only: divides the energy error by 1 + tolerance × |ΔU| */
} mcmc_trajectory_t;

typedef struct {
    bool is_accepted;
    bool is_divergent;       /* `effective_error` would be above 1000, or not finite */
    double energy_error;     /* ΔH from the start of the trajectory to its end */
    double potential_change; /* ΔU, likewise */
    double typical_change;   /* √dimension: the rms ΔU between independent Gaussian draws */
    double potential;        /* U after the Metropolis test */
    double effective_error;  /* the energy error after the tolerance; infinite if divergent */
} mcmc_transition_t;

typedef struct {
    backend_vector_t position;
    backend_vector_t gradient;
    double potential;
} mcmc_point_t;

typedef struct {
    mcmc_target_t target;
    backend_t backend;
    mcmc_point_t current; /* an accepted transition swaps `current` and `proposal` */
    mcmc_point_t proposal;
    backend_vector_t momentum;
    bool is_evaluated; /* current.gradient and current.potential are valid */
} mcmc_hmc_t;

/* Allocates the vectors, with a position of zero, and copies `target` and `backend`. Call
 * mcmc_hmc_release even on failure. */
[[nodiscard]] bool mcmc_hmc_init(mcmc_hmc_t *hmc, const mcmc_target_t *target,
                                 const backend_t *backend, error_info_t *error);
void mcmc_hmc_release(mcmc_hmc_t *hmc);
size_t mcmc_hmc_estimate_bytes(size_t dimension);

/* Call after modifying current.position or the target. */
void mcmc_hmc_invalidate_gradient(mcmc_hmc_t *hmc);

/* Returns ∇U at the current position, and evaluates it if necessary. The vector is valid until the
 * next transition. */
backend_vector_t mcmc_hmc_get_gradient(mcmc_hmc_t *hmc);

/* Draws a momentum from `seed`, integrates `trajectory` and applies the Metropolis test. The last
 * evaluation of the target is at the proposal. Fails only with ERROR_CANCELLED, which leaves the
 * position unchanged. */
[[nodiscard]] bool mcmc_hmc_run_transition(mcmc_hmc_t *hmc, const mcmc_trajectory_t *trajectory,
                                           uint64_t seed, mcmc_transition_t *transition,
                                           error_info_t *error);

/* The deterministic part of a transition: integrates `trajectory` from `current` to `proposal`,
 * updating `momentum` in place. Sets energy_error, potential_change and typical_change. */
[[nodiscard]] bool mcmc_hmc_integrate_trajectory(mcmc_hmc_t *hmc,
                                                 const mcmc_trajectory_t *trajectory,
                                                 mcmc_transition_t *transition,
                                                 error_info_t *error);

/* Serializes the first `length` elements of the position, which must be in host memory. Reading
 * invalidates the gradient. */
void mcmc_hmc_serialize_position(mcmc_hmc_t *hmc, size_t length, serializer_t *serializer);
