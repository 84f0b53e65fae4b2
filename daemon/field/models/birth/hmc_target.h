/* The posterior of wiener_filter.h as a target for Hamiltonian Monte Carlo, as in the BIRTH paper.
 * The position is the white noise, so the mass matrix is the inverse prior covariance. */
#pragma once

#include "field/models/birth/wiener_filter.h"
#include "sampler/settings.h"
#include "sampler/target.h"

/* Fills in BIRTH's defaults. Fails if `settings` names a mass other than "prior". */
[[nodiscard]] bool birth_resolve_hmc_settings(mcmc_settings_t *settings, error_info_t *error);

/* The target keeps `solver`, and each evaluation overwrites the solver's results. */
mcmc_target_t birth_make_hmc_target(wiener_solver_t *solver);
