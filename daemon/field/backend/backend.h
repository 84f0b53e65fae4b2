/* The back-end interface: a table of the operations that own or touch bulk memory.
 *
 * The sampler uses the vector operations through the functions below. Mesh code uses the rest
 * through field/mesh/, whose headers specify them. An element-wise result may alias an input, and
 * no result depends on the number of threads. */
#pragma once

#include "compute/execution.h"
#include "field/mesh/mesh.h"

#include <stdint.h>

typedef struct backend backend_t;

/* An array in a back end's memory. Host code may dereference `data` only on the CPU back end. */
typedef struct {
    float *data;
    size_t length;
} backend_vector_t;

/* Coefficients of momentum −= kick × gradient + spring × position; position += drift × momentum. */
typedef struct {
    float kick;
    float spring;
    float drift;
} backend_step_t;

typedef enum {
    MESH_OVERWRITE,
    MESH_ACCUMULATE,
} mesh_write_mode_t;

/* As the second axis of differentiate_potential, selects a first derivative. */
constexpr size_t BACKEND_NO_AXIS = 3;

/* Particles at positions[i] + offsets[i]. The arrays are in the back end's memory. */
typedef struct {
    size_t count;
    double (*positions)[3]; /* finite; wrapped periodically */
    float (*offsets)[3];    /* optional */
} cic_particles_t;

/* One particle of unit mass per cell, at the cell's centre + offset + displacement. */
typedef struct {
    double offset[3]; /* each less than half a cell */
    mesh_field_t displacement[3];
    mesh_field_t velocity[3];
} cic_lattice_t;

typedef struct {
    /* Memory and transfers. */
    backend_vector_t (*allocate)(const backend_t *backend, size_t length);
    void (*deallocate)(const backend_t *backend, backend_vector_t vector);
    void (*upload)(const backend_t *backend, const float *host, backend_vector_t vector);
    void (*download)(const backend_t *backend, backend_vector_t vector, float *host);
    void (*copy)(const backend_t *backend, backend_vector_t source, backend_vector_t destination);

    /* Element-wise kernels. */
    void (*clear)(const backend_t *backend, backend_vector_t vector);
    void (*fill_normal)(const backend_t *backend, uint64_t seed, uint64_t first_stream,
                        size_t block_length, backend_vector_t vector);
    void (*combine)(const backend_t *backend, float a, backend_vector_t x, float b,
                    backend_vector_t y, backend_vector_t result);
    void (*multiply)(const backend_t *backend, backend_vector_t x, backend_vector_t y,
                     backend_vector_t result);
    void (*add_product)(const backend_t *backend, backend_vector_t base, float a,
                        backend_vector_t x, backend_vector_t y, backend_vector_t result);
    void (*kick_and_drift)(const backend_t *backend, backend_step_t step, backend_vector_t gradient,
                           backend_vector_t position, backend_vector_t momentum,
                           backend_vector_t new_position);

    /* Reductions. */
    double (*compute_dot)(const backend_t *backend, backend_vector_t x, backend_vector_t y);

    /* Transforms, fused with the products around them. `fft` is the result of create_fft, which is
     * nullptr if out of memory. A `weight` or `kernel` whose data is nullptr is omitted. */
    void *(*create_fft)(const backend_t *backend, const mesh_t *mesh);
    void (*destroy_fft)(void *fft);
    void (*fft_forward)(void *fft, mesh_field_t field, mesh_field_t weight, mesh_kernel_t kernel,
                        mesh_write_mode_t write_mode, mesh_modes_t modes);
    void (*fft_inverse)(void *fft, mesh_modes_t modes, mesh_kernel_t kernel, mesh_field_t field);
    void (*filter_field)(void *fft, mesh_field_t field, mesh_kernel_t kernel, mesh_field_t result);
    void (*draw_gaussian_field)(void *fft, mesh_kernel_t power, uint64_t seed, mesh_field_t field);

    /* k-space kernels. differentiate_potential multiplies `modes` by k[first] k[second] / k², or by
     * i k[first] / k² if second_axis is BACKEND_NO_AXIS, and transforms the product to `field`. */
    void (*differentiate_potential)(void *fft, mesh_modes_t modes, size_t first_axis,
                                    size_t second_axis, mesh_field_t field);
    void (*apply_kernel)(const backend_t *backend, const mesh_t *mesh, mesh_modes_t modes,
                         mesh_kernel_t kernel, mesh_modes_t result);
    void (*shift_modes)(const backend_t *backend, const mesh_t *mesh, const double offset[3],
                        mesh_modes_t modes);

    /* Cloud-in-cell. */
    void (*scatter_particles)(const backend_t *backend, const mesh_t *mesh,
                              const cic_particles_t *particles, backend_vector_t masses,
                              mesh_field_t field);
    void (*gather_particles)(const backend_t *backend, const mesh_t *mesh,
                             const cic_particles_t *particles, mesh_field_t field,
                             backend_vector_t values);
    void (*scatter_lattice)(const backend_t *backend, const mesh_t *mesh,
                            const cic_lattice_t *lattice, mesh_field4_t matter);

    /* Triangular-shaped cloud. */
    void (*scatter_lattice_mass)(const backend_t *backend, const mesh_t *mesh,
                                 const cic_lattice_t *lattice, mesh_field_t mass);
    void (*kick_lattice)(const backend_t *backend, const mesh_t *mesh, const cic_lattice_t *lattice,
                         float decay, float kick, mesh_field_t potential);
} backend_operations_t;

/* May be copied: copies share the same memory. */
struct backend {
    const backend_operations_t *operations;
    execution_context_t execution;
};

/* Returns a zeroed vector, whose data is nullptr if out of memory. */
[[nodiscard]] static inline backend_vector_t backend_allocate(const backend_t *backend,
                                                              size_t length)
{
    return backend->operations->allocate(backend, length);
}

/* Does nothing if vector.data is nullptr. */
static inline void backend_free(const backend_t *backend, backend_vector_t vector)
{
    if (vector.data)
        backend->operations->deallocate(backend, vector);
}

static inline void backend_upload(const backend_t *backend, const float *host,
                                  backend_vector_t vector)
{
    backend->operations->upload(backend, host, vector);
}

static inline void backend_download(const backend_t *backend, backend_vector_t vector, float *host)
{
    backend->operations->download(backend, vector, host);
}

static inline void backend_copy(const backend_t *backend, backend_vector_t source,
                                backend_vector_t destination)
{
    backend->operations->copy(backend, source, destination);
}

static inline void backend_clear(const backend_t *backend, backend_vector_t vector)
{
    backend->operations->clear(backend, vector);
}

/* Fills `vector` with standard normal deviates. Block i of `block_length` elements comes from
 * stream first_stream + i of `seed`. */
static inline void backend_fill_normal(const backend_t *backend, uint64_t seed,
                                       uint64_t first_stream, size_t block_length,
                                       backend_vector_t vector)
{
    backend->operations->fill_normal(backend, seed, first_stream, block_length, vector);
}

/* result = a x + b y */
static inline void backend_combine(const backend_t *backend, double a, backend_vector_t x, double b,
                                   backend_vector_t y, backend_vector_t result)
{
    backend->operations->combine(backend, (float)a, x, (float)b, y, result);
}

/* Updates `momentum` in place, and writes the drifted `position` to `new_position`. */
static inline void backend_kick_and_drift(const backend_t *backend, backend_step_t step,
                                          backend_vector_t gradient, backend_vector_t position,
                                          backend_vector_t momentum, backend_vector_t new_position)
{
    backend->operations->kick_and_drift(backend, step, gradient, position, momentum, new_position);
}

/* Returns Σ x y, accumulated in double precision. */
static inline double backend_compute_dot(const backend_t *backend, backend_vector_t x,
                                         backend_vector_t y)
{
    return backend->operations->compute_dot(backend, x, y);
}
