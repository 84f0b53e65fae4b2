/* A two-dimensional target with known moments: U = exp(x) − 2x + ½(y − x)², so exp(x) is Gamma(2)
 * and y − x is a unit normal. */
#pragma once

#include "sampler/target.h"

#include <math.h>

constexpr size_t GAMMA_DIMENSION = 2;

/* `context` is nullptr, or points to a float: U is NaN where |x| exceeds it. */
static inline double compute_gamma_gradient(void *context, backend_vector_t position,
                                            backend_vector_t gradient, bool /*needs_potential*/)
{
    const float *max_magnitude = context;
    double x = position.data[0];
    double y = position.data[1];
    if (max_magnitude && fabs(x) > *max_magnitude)
        x = NAN;
    gradient.data[0] = (float)(exp(x) - 2 - (y - x));
    gradient.data[1] = (float)(y - x);
    return exp(x) - 2 * x + (y - x) * (y - x) / 2;
}

static inline mcmc_target_t make_gamma_target(float *max_magnitude)
{
    return (mcmc_target_t){.dimension = GAMMA_DIMENSION,
                           .compute_gradient = compute_gamma_gradient,
                           .context = max_magnitude};
}
