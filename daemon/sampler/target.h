/* The distribution to sample, defined by its negative log-density U and the gradient of U.
 *
 * The sampler's mass matrix is the identity. A target applies another mass matrix by its choice of
 * coordinates, in which the distribution should be close to a unit Gaussian. */
#pragma once

#include "field/backend/backend.h"
#include "sampler/fused_update.h"

typedef struct {
    size_t dimension;

    /* Writes ∇U at `position` to `gradient`. Returns U, up to a constant; may return 0 if
     * `needs_potential` is false. A result that is not finite rejects the proposal. */
    double (*compute_gradient)(void *context, backend_vector_t position, backend_vector_t gradient,
                               bool needs_potential);

    /* Optional replacement for `compute_gradient` on the CPU back end; see fused_update.h. */
    double (*evaluate_and_update)(void *context, const mcmc_evaluation_t *evaluation);

    /* Optional: projects `momentum` orthogonally onto the subspace of valid positions. */
    void (*project_momentum)(void *context, backend_vector_t momentum);

    void *context;
} mcmc_target_t;
