/* Expectation-maximisation (EM) of the sum weights and Gaussian leaves of a circuit.
 *
 * Missing values, point masses and counts are integrated out, not imputed. A leaf's statistics are
 * accumulated in its whitened coordinates, where an unobserved coordinate is a standard normal, and
 * are transformed back with its Cholesky factor whenever the observation pattern changes. */
#pragma once

#include "compute/execution.h"
#include "spn/inference/encoding.h"
#include "spn/inference/pattern_blocks.h"

/* A conjugate prior for each leaf, in pseudo-observations. If it is zeroed, EM maximises the
 * likelihood. */
typedef struct {
    double strength;                        /* pseudo-observation count of `covariance` */
    const double *covariance;               /* [variable][variable]; nullptr for the identity */
    double variance_floor;                  /* added to every diagonal element */
    const double *ridges;                   /* [variable], added to the diagonal; may be nullptr */
    double state_strength;                  /* pseudo-observation count of `state_frequencies` */
    const double *const *state_frequencies; /* [variable][state] */
} spn_prior_t;

/* Runs `iteration_count` iterations on `blocks`. Sets `*log_likelihood` to the weighted sum over
 * the rows before the last update, so an `iteration_count` of 0 only scores them. The result does
 * not depend on the thread count. */
[[nodiscard]] bool spn_run_em(spn_circuit_t *circuit, const spn_pattern_blocks_t *blocks,
                              const spn_prior_t *prior, size_t iteration_count,
                              const execution_context_t *execution, double *log_likelihood,
                              error_info_t *error);
