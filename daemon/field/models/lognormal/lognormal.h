/* The chain model "lognormal": tracer counts in cells, at the observed positions, sample a
 * lognormal density. likelihood.h has the equations. */
#pragma once

#include "field/chain/model.h"

/* The type of chain_input_t.options for this model. */
typedef struct {
    double beta;         /* of the negative binomial; 0 for Poisson counts */
    double mean_density; /* in (h/Mpc)³ at completeness 1; 0 to estimate it from the catalogue */
    bool is_mean_density_sampled;
} lognormal_options_t;

extern const chain_model_t LOGNORMAL_MODEL;

/* Checks settings->mass, and calls mcmc_validate_settings. The error's field is relative to the
 * sampler object. */
[[nodiscard]] bool lognormal_validate_sampler(const mcmc_settings_t *settings, error_info_t *error);
