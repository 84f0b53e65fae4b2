/* Triangular-shaped-cloud assignment of a lattice of particles, and the force on them. */
#pragma once

#include "field/mesh/context.h"

/* Overwrites each cell of `mass` with its mass, whose mean is 1. */
static inline void tsc_scatter_lattice(const mesh_context_t *context, const cic_lattice_t *lattice,
                                       mesh_field_t mass)
{
    context->backend.operations->scatter_lattice_mass(&context->backend, &context->mesh, lattice,
                                                      mass);
}

/* velocity = decay × velocity + kick × the gradient of `potential` interpolated at the particle. */
static inline void tsc_kick_lattice(const mesh_context_t *context, const cic_lattice_t *lattice,
                                    double decay, double kick, mesh_field_t potential)
{
    context->backend.operations->kick_lattice(&context->backend, &context->mesh, lattice,
                                              (float)decay, (float)kick, potential);
}
