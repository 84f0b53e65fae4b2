/* The mass matrix for masks and dense tracers, where W differs by orders of magnitude between
 * cells. A gradient takes two FFT pairs. */
#pragma once

#include "field/models/lognormal/hmc_target.h"

extern const lognormal_mass_t LOGNORMAL_LOCAL_MASS;
