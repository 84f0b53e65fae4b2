/* Means and standard deviations of a marginal, in the catalogue's units. */
#pragma once

#include "spn/query/marginal/marginal.h"

/* All moments exclude fill values, and the log10 moments are conditional on a positive value. An
 * undefined moment is NaN. */
typedef struct {
    double mean, sd, log10_mean, log10_sd;
} spn_moments_t;

spn_moments_t spn_compute_moments(const spn_marginal_t *marginal);

/* Faster than spn_compute_moments. Sets `sd` to NaN. */
spn_moments_t spn_compute_moments_without_sd(const spn_marginal_t *marginal);

/* Computes `log10_mean` for all lanes without building marginals. The variable must be logarithmic,
 * non-integer and unobserved. `means` and `sds` come from spn_condition_latents. */
void spn_compute_log10_means(const spn_pass_t *pass, size_t variable_index, const double *means,
                             const double *sds, double results[SPN_LANES]);
