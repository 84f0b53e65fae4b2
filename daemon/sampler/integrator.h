/* Symplectic integrators as coefficient tables. One step is kick, drift, kick, …, drift, kick. The
 * kicks sum to 1, as do the drifts, and the sequence is palindromic, hence time-reversible. */
#pragma once

#include "common/error.h"

#include <stddef.h>

constexpr int MCMC_MAX_REPEATS = 16;
constexpr int MCMC_MAX_STAGES = (2 * MCMC_MAX_REPEATS + 1) * (2 * MCMC_MAX_REPEATS + 1);

typedef struct {
    const char *name;
    int order;           /* the global error is proportional to step_size^order */
    size_t stage_count;  /* gradients per step */
    size_t repeat_count; /* i, or 0 for a scheme that is not recursive */
    /* The integration time of one step divided by the user's "step". It is 1 except for the
     * recursive schemes, whose "step" is the size of one forward leapfrog step. */
    double step_scale;
    double kicks[MCMC_MAX_STAGES + 1];
    double drifts[MCMC_MAX_STAGES];
} mcmc_integrator_t;

/* `name` is "leapfrog", "three-stage", "omelyan", "fourth-order" or "sixth-order". The last two are
 * T(n+2) = T(n)^i T(n, backward) T(n)^i with i = `repeat_count`, which the others ignore. The
 * error's field is "integrator" or "i". */
[[nodiscard]] bool mcmc_build_integrator(mcmc_integrator_t *integrator, const char *name,
                                         size_t repeat_count, error_info_t *error);
