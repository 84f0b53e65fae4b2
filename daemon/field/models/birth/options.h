/* The request options of the BIRTH model. */
#pragma once

#include "field/forward/lpt.h"

typedef struct {
    const lpt_scheme_t *lpt_scheme; /* nullptr selects the particle-mesh solver */
    bool linear_bias;               /* omit the non-linear Lagrangian bias */
    double velocity_dispersion;     /* of virial motions, in km/s; NaN to fit it */
} birth_options_t;
