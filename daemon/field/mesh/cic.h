/* Cloud-in-cell assignment of particles to a mesh, and interpolation of a mesh at particles. */
#pragma once

#include "field/backend/cic_stencil.h"
#include "field/mesh/context.h"

/* Adds masses[i] of each particle to `field`, or 1 if masses.data is nullptr. */
static inline void cic_scatter_particles(const mesh_context_t *context,
                                         const cic_particles_t *particles, backend_vector_t masses,
                                         mesh_field_t field)
{
    context->backend.operations->scatter_particles(&context->backend, &context->mesh, particles,
                                                   masses, field);
}

/* Sets values[i] to `field` interpolated at particle i. */
static inline void cic_gather_particles(const mesh_context_t *context,
                                        const cic_particles_t *particles, mesh_field_t field,
                                        backend_vector_t values)
{
    context->backend.operations->gather_particles(&context->backend, &context->mesh, particles,
                                                  field, values);
}

/* Overwrites each cell of `matter` with its momentum along x, y and z, and its mass. */
static inline void cic_scatter_lattice(const mesh_context_t *context, const cic_lattice_t *lattice,
                                       mesh_field4_t matter)
{
    context->backend.operations->scatter_lattice(&context->backend, &context->mesh, lattice,
                                                 matter);
}
