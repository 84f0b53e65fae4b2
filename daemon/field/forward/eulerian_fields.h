/* The Eulerian density and velocity of the displaced lattice, by cloud-in-cell assignment. */
#pragma once

#include "field/mesh/context.h"

/* Each cell's momentum includes this mass at the velocity of the particle that started in it, which
 * defines the velocity of an empty cell. */
constexpr float EULERIAN_REGULARISING_MASS = 1e-3F;

/* Sets each cell of `matter` to its momentum along x, y and z, and its mass. */
void eulerian_deposit_lattice(const mesh_context_t *context, const cic_lattice_t *lattice,
                              mesh_field4_t matter);

/* Sets `density` to the density contrast in real space. */
void eulerian_extract_density(const mesh_context_t *context, mesh_field4_t matter,
                              mesh_field_t density);

/* Sets `velocity` to the mass-weighted velocity along `axis`, in km/s. */
void eulerian_extract_velocity(const mesh_context_t *context, mesh_field4_t matter, size_t axis,
                               mesh_field_t velocity);
