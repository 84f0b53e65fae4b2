/* The cumulative distribution function (CDF) of a marginal, and its inverse. */
#pragma once

#include "spn/query/marginal/marginal.h"

/* These exclude the levels, so their masses range from 0 to `marginal->continuous_mass`. */
double spn_compute_latent_cdf(const spn_marginal_t *marginal, double latent);
double spn_compute_continuous_cdf(const spn_marginal_t *marginal, double value);
double spn_compute_latent_quantile(const spn_marginal_t *marginal, double mass);

/* Excludes finite fill values. */
double spn_compute_quantile(const spn_marginal_t *marginal, double probability);
double spn_compute_fill_mass(const spn_marginal_t *marginal);
double spn_compute_zero_mass(const spn_marginal_t *marginal);
