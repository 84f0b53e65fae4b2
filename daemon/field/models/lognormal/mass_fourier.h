/* Mass matrices that are diagonal in Fourier space. A gradient takes one pass over x planes and one
 * over ky planes, which together are one FFT pair. */
#pragma once

#include "field/models/lognormal/hmc_target.h"

extern const lognormal_mass_t LOGNORMAL_PRIOR_MASS;   /* S⁻¹ */
extern const lognormal_mass_t LOGNORMAL_FOURIER_MASS; /* S⁻¹ + the mean of W */
