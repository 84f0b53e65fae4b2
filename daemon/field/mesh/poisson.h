/* Derivatives of the potential φ of a density contrast δ, where ∇²φ = δ. */
#pragma once

#include "field/mesh/context.h"

constexpr size_t TIDAL_COMPONENT_COUNT = 6;

/* Sets `displacement` to −∂φ along `axis`: the Zel'dovich displacement, in Mpc/h. */
static inline void poisson_compute_displacement(mesh_context_t *context, mesh_modes_t contrast,
                                                size_t axis, mesh_field_t displacement)
{
    context->backend.operations->differentiate_potential(context->fft, contrast, axis,
                                                         BACKEND_NO_AXIS, displacement);
}

/* Sets `tensor` to the components xx, yy, zz, xy, xz and yz of ∂∂φ, whose trace is δ. */
static inline void poisson_compute_tidal_tensor(mesh_context_t *context, mesh_modes_t contrast,
                                                const mesh_field_t tensor[TIDAL_COMPONENT_COUNT])
{
    static const size_t AXES[][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}};
    for (size_t i = 0; i < TIDAL_COMPONENT_COUNT; i++)
        context->backend.operations->differentiate_potential(context->fft, contrast, AXES[i][0],
                                                             AXES[i][1], tensor[i]);
}
