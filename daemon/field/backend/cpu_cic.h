/* The CPU back end's cloud-in-cell kernels: entries of backend_operations_t. */
#pragma once

#include "field/backend/backend.h"

void cpu_scatter_particles(const backend_t *backend, const mesh_t *mesh,
                           const cic_particles_t *particles, backend_vector_t masses,
                           mesh_field_t field);
void cpu_gather_particles(const backend_t *backend, const mesh_t *mesh,
                          const cic_particles_t *particles, mesh_field_t field,
                          backend_vector_t values);
