#include "field/backend/cpu_cic.h"

#include "field/backend/cic_stencil.h"

constexpr size_t GATHER_BLOCK_LENGTH = 1024;

ALWAYS_INLINE cic_stencil_t compute_particle_stencil(const cic_grid_t *grid,
                                                     const cic_particles_t *particles, size_t index)
{
    return cic_compute_offset_stencil(grid, particles->positions[index],
                                      particles->offsets ? particles->offsets[index]
                                                         : (const float[3]){});
}

/* Serial, which fixes the summation order for particles at arbitrary positions. */
VECTORISED void cpu_scatter_particles(const backend_t *, const mesh_t *mesh,
                                      const cic_particles_t *particles, backend_vector_t masses,
                                      mesh_field_t field)
{
    cic_grid_t grid = cic_make_grid(mesh);
    for (size_t i = 0; i < particles->count; i++) {
        cic_stencil_t stencil = compute_particle_stencil(&grid, particles, i);
        float mass = masses.data ? masses.data[i] : 1;
        cic_scatter(&stencil, mass, field.data);
    }
}

typedef struct {
    cic_grid_t grid;
    const cic_particles_t *particles;
    const float *field;
    float *values;
} particle_gather_t;

VECTORISED static void gather_range(void *context, size_t first, size_t end, size_t)
{
    const particle_gather_t gather = *(particle_gather_t *)context;
    for (size_t i = first; i < end; i++) {
        cic_stencil_t stencil = compute_particle_stencil(&gather.grid, gather.particles, i);
        gather.values[i] = cic_gather(&stencil, gather.field);
    }
}

void cpu_gather_particles(const backend_t *backend, const mesh_t *mesh,
                          const cic_particles_t *particles, mesh_field_t field,
                          backend_vector_t values)
{
    particle_gather_t gather = {cic_make_grid(mesh), particles, field.data, values.data};
    parallel_for_ranges(&backend->execution, particles->count, GATHER_BLOCK_LENGTH, gather_range,
                        &gather);
}
