/* Covariances from Hermite series, without sampling. */
#pragma once

#include "spn/query/covariance/covariance.h"

/* Returns whether each target is a smooth function of a latent that is Gaussian in every leaf. */
bool spn_has_hermite_covariance(const spn_posterior_t *posterior,
                                const spn_covariance_t *covariance);

/* Fills the lower triangles of the matrices of `covariance`. */
[[nodiscard]] bool spn_sum_hermite_covariance(const spn_posterior_t *posterior,
                                              const spn_covariance_t *covariance,
                                              error_info_t *error);
