/* Geometry of a periodic mesh and of its Fourier modes. Lengths are in Mpc/h, wavenumbers in h/Mpc.
 *
 * A real field is stored in C order [x][y][z]; element i of an axis is the value at
 * (i + ½) × spacing. Modes are stored as [ky][kx][kz ≤ shape[2]/2], so that each plane of constant
 * ky is contiguous. The modes that are not stored follow from Hermitian symmetry. */
#pragma once

#include "common/error.h"

#include <complex.h>
#include <math.h>
#include <stddef.h>

typedef float _Complex mesh_complex_t;

/* Four interleaved components of one cell, loaded or added by one SIMD instruction. */
typedef float float4_t __attribute__((vector_size(4 * sizeof(float))));

/* Limits on the number of cells along one axis. */
constexpr int MESH_MIN_CELLS = 8;
constexpr int MESH_MAX_CELLS = 4096;

typedef struct {
    size_t shape[3]; /* cells along each axis; even */
    double box_size[3];
} mesh_t;

/* Typed handles to arrays in a back end's memory, passed by value. Host code may dereference `data`
 * only on the CPU back end. */
typedef struct {
    float *data; /* one value per cell */
} mesh_field_t;

typedef struct {
    float4_t *data; /* four components per cell */
} mesh_field4_t;

typedef struct {
    mesh_complex_t *data; /* one value per stored mode */
} mesh_modes_t;

typedef struct {
    float *data; /* one real multiplier per stored mode */
} mesh_kernel_t;

/* Handles to existing host arrays, for use with the CPU back end. A const array may be passed only
 * as an input. */
static inline mesh_field_t mesh_wrap_field(const float *values)
{
    return (mesh_field_t){(float *)values};
}

static inline mesh_modes_t mesh_wrap_modes(const mesh_complex_t *values)
{
    return (mesh_modes_t){(mesh_complex_t *)values};
}

static inline mesh_kernel_t mesh_wrap_kernel(const float *values)
{
    return (mesh_kernel_t){(float *)values};
}

/* Fails unless each axis has an even cell count within the limits and a finite, positive size. */
[[nodiscard]] bool mesh_validate(const mesh_t *mesh, error_info_t *error);

static inline mesh_t mesh_make_cube(size_t cells_per_axis, double box_size)
{
    return (mesh_t){{cells_per_axis, cells_per_axis, cells_per_axis},
                    {box_size, box_size, box_size}};
}

static inline size_t mesh_get_cell_count(const mesh_t *mesh)
{
    return mesh->shape[0] * mesh->shape[1] * mesh->shape[2];
}

/* Returns the number of cells in a plane of constant x. */
static inline size_t mesh_get_plane_cell_count(const mesh_t *mesh)
{
    return mesh->shape[1] * mesh->shape[2];
}

static inline size_t mesh_get_cell_index(const mesh_t *mesh, size_t x, size_t y, size_t z)
{
    return (x * mesh->shape[1] + y) * mesh->shape[2] + z;
}

static inline double mesh_get_spacing(const mesh_t *mesh, size_t axis)
{
    return mesh->box_size[axis] / (double)mesh->shape[axis];
}

static inline double mesh_get_max_spacing(const mesh_t *mesh)
{
    return fmax(mesh_get_spacing(mesh, 0),
                fmax(mesh_get_spacing(mesh, 1), mesh_get_spacing(mesh, 2)));
}

static inline double mesh_get_volume(const mesh_t *mesh)
{
    return mesh->box_size[0] * mesh->box_size[1] * mesh->box_size[2];
}

static inline double mesh_get_cell_volume(const mesh_t *mesh)
{
    return mesh_get_volume(mesh) / (double)mesh_get_cell_count(mesh);
}

static inline void mesh_get_cell_centre(const mesh_t *mesh, size_t cell, double centre[3])
{
    size_t column = cell / mesh->shape[2];
    size_t index[3] = {column / mesh->shape[1], column % mesh->shape[1], cell % mesh->shape[2]};
    for (size_t axis = 0; axis < 3; axis++)
        centre[axis] = ((double)index[axis] + 0.5) * mesh_get_spacing(mesh, axis);
}

/* Returns the index of the cell that contains `position`, which must be finite and is wrapped
 * periodically. */
size_t mesh_find_cell(const mesh_t *mesh, const double position[3]);

/* Returns the mean over all cells of the host array `field`. */
double mesh_compute_mean(const mesh_t *mesh, const float *field);

/* Returns the number of modes stored along kz. */
static inline size_t mesh_get_kz_count(const mesh_t *mesh)
{
    return mesh->shape[2] / 2 + 1;
}

/* Returns the number of modes stored in a plane of constant ky. */
static inline size_t mesh_get_plane_mode_count(const mesh_t *mesh)
{
    return mesh->shape[0] * mesh_get_kz_count(mesh);
}

static inline size_t mesh_get_mode_count(const mesh_t *mesh)
{
    return mesh->shape[1] * mesh_get_plane_mode_count(mesh);
}

static inline size_t mesh_get_mode_index(const mesh_t *mesh, size_t x, size_t y, size_t z)
{
    return (y * mesh->shape[0] + x) * mesh_get_kz_count(mesh) + z;
}

/* The inverse of mesh_get_mode_index: sets `index` to the x, y and z indices of `mode`. */
static inline void mesh_unravel_mode_index(const mesh_t *mesh, size_t mode, size_t index[3])
{
    size_t row = mode / mesh_get_kz_count(mesh);
    index[0] = row % mesh->shape[0];
    index[1] = row / mesh->shape[0];
    index[2] = mode % mesh_get_kz_count(mesh);
}

/* Returns the weight of a stored mode in a sum over all modes: 1 if its complex conjugate is also
 * stored, otherwise 2. */
static inline int mesh_get_mode_multiplicity(const mesh_t *mesh, size_t z)
{
    return z == 0 || 2 * z == mesh->shape[2] ? 1 : 2;
}

/* Returns the wave vector's component along `axis`. It is positive at the Nyquist index. */
static inline double mesh_get_wavenumber(const mesh_t *mesh, size_t axis, size_t index)
{
    double frequency = (double)index;
    if (2 * index > mesh->shape[axis])
        frequency -= (double)mesh->shape[axis];
    return 2 * M_PI * frequency / mesh->box_size[axis];
}

double mesh_get_k_magnitude(const mesh_t *mesh, size_t x, size_t y, size_t z);

/* Fills the host array `values` with function(context, |k|) for each mode, and 0 for k = 0. */
typedef double (*mesh_isotropic_fn)(const void *context, double k);
void mesh_tabulate_modes(const mesh_t *mesh, mesh_isotropic_fn function, const void *context,
                         float *values);

/* Fills the host array `values` with the Gaussian smoothing kernel exp(−k² radius² / 2). */
void mesh_tabulate_gaussian(const mesh_t *mesh, double radius, float *values);
