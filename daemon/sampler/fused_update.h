/* An optional CPU path that fuses the gradient with the integrator's kick and drift.
 *
 * The target's `evaluate_and_update` passes each range of ∇U to mcmc_apply_update while the range
 * is still in the cache, which saves one pass through memory per gradient. It must pass every
 * element exactly once. */
#pragma once

#include "field/backend/backend.h"

/* One kick and the following drift, on host arrays. */
typedef struct {
    backend_step_t step;
    const float *position;
    float *new_position;
    float *momentum;       /* nullptr to leave the position unchanged */
    float *saved_gradient; /* receives a copy of the gradient, unless nullptr */
} mcmc_update_t;

typedef struct {
    const float *position;
    /* `position` is the result of the previous evaluation's update, so state that the target
     * derived from the return value of mcmc_apply_update is still valid. */
    bool is_continuation;
    /* The update does not change the position, and the target must return U. Otherwise it may
     * return 0. */
    bool is_final;
    const mcmc_update_t *update;
} mcmc_evaluation_t;

/* Updates the elements [offset, offset + count), whose gradient is gradient[0, count), and returns
 * their new position. Thread safe for disjoint ranges. */
const float *mcmc_apply_update(const mcmc_update_t *update, size_t offset, size_t count,
                               const float *gradient);
