/* The user's choices for the sampler. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef enum : uint8_t {
    MCMC_SPLIT_AUTOMATIC,
    MCMC_SPLIT_ON,
    MCMC_SPLIT_OFF,
} mcmc_split_t;

/* A member that is zero or nullptr gets a default, or is adapted during warm-up. */
typedef struct {
    const char *integrator; /* a name for mcmc_build_integrator */
    size_t repeat_count;    /* i of a recursive integrator */
    const char *mass;       /* interpreted by the model */
    mcmc_split_t split;
    double step_size;  /* in units of the integrator's step_scale */
    size_t step_count; /* per trajectory */
    bool randomise;    /* draw each trajectory from (0, step_size) and [1, step_count] */
    double target_acceptance;
    size_t warmup_iterations;
} mcmc_settings_t;

/* Checks `integrator` and `repeat_count`. The error's field is "integrator" or "i". */
[[nodiscard]] bool mcmc_validate_settings(const mcmc_settings_t *settings, error_info_t *error);

/* Returns whether any member differs from its default. */
bool mcmc_has_explicit_settings(const mcmc_settings_t *settings);

/* Replaces the defaults of `integrator`, `repeat_count` and `split` by their values. */
void mcmc_resolve_settings(mcmc_settings_t *settings, bool split_by_default);

/* Returns `warmup_iterations` or, if that is 0, the typical length of an adaptive warm-up. */
size_t mcmc_estimate_warmup(const mcmc_settings_t *settings);
