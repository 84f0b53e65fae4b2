/* The CPU back end's operations on a displaced lattice of particles. */
#pragma once

#include "field/backend/backend.h"

void cpu_scatter_lattice(const backend_t *backend, const mesh_t *mesh, const cic_lattice_t *lattice,
                         mesh_field4_t matter);
void cpu_scatter_lattice_mass(const backend_t *backend, const mesh_t *mesh,
                              const cic_lattice_t *lattice, mesh_field_t mass);
void cpu_kick_lattice(const backend_t *backend, const mesh_t *mesh, const cic_lattice_t *lattice,
                      float decay, float kick, mesh_field_t potential);
