/* Cloud-in-cell weights for one particle: a cube of one cell's size, distributed over the eight
 * cells that it overlaps. Scatter and gather use the same weights, so each is the other's
 * transpose. These inline functions work on host memory, inside the caller's loop. */
#pragma once

#include "compute/simd.h"
#include "field/mesh/mesh.h"

#include <stdint.h>

/* Constants of a mesh, precomputed for the inner loops. */
typedef struct {
    double inverse_spacing[3];
    int64_t shape[3];
    int64_t strides[3];
} cic_grid_t;

typedef struct {
    size_t cell_indices[8];
    float weights[8];
} cic_stencil_t;

static inline cic_grid_t cic_make_grid(const mesh_t *mesh)
{
    cic_grid_t grid = {.strides = {mesh->shape[1] * mesh->shape[2], mesh->shape[2], 1}};
    for (size_t axis = 0; axis < 3; axis++) {
        grid.inverse_spacing[axis] = 1 / mesh_get_spacing(mesh, axis);
        grid.shape[axis] = (int64_t)mesh->shape[axis];
    }
    return grid;
}

ALWAYS_INLINE int64_t cic_wrap_index(int64_t index, int64_t count)
{
    return index < 0 || index >= count ? (index % count + count) % count : index;
}

/* `lower` holds the lower cell along each axis, wrapped into the mesh, and `fractions` the
 * particle's distance from that cell's centre, in cells. */
ALWAYS_INLINE cic_stencil_t cic_make_stencil(const cic_grid_t *grid, const int64_t lower[3],
                                             const float fractions[3])
{
    int64_t offsets[3][2];
    float axis_weights[3][2];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        offsets[axis][0] = lower[axis] * grid->strides[axis];
        offsets[axis][1] =
            lower[axis] + 1 < grid->shape[axis] ? offsets[axis][0] + grid->strides[axis] : 0;
        axis_weights[axis][0] = 1 - fractions[axis];
        axis_weights[axis][1] = fractions[axis];
    }
    cic_stencil_t stencil;
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; corner++) {
        int x = corner >> 2, y = corner >> 1 & 1, z = corner & 1;
        stencil.cell_indices[corner] = (size_t)(offsets[0][x] + offsets[1][y] + offsets[2][z]);
        stencil.weights[corner] = axis_weights[0][x] * axis_weights[1][y] * axis_weights[2][z];
    }
    return stencil;
}

/* `position` must be finite, and is wrapped periodically. */
ALWAYS_INLINE cic_stencil_t cic_compute_stencil(const cic_grid_t *grid, const double position[3])
{
    int64_t lower[3];
    float fractions[3];
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        double coordinate = position[axis] * grid->inverse_spacing[axis] - 0.5;
        double lower_coordinate = floor(coordinate);
        lower[axis] = cic_wrap_index((int64_t)lower_coordinate, grid->shape[axis]);
        fractions[axis] = (float)(coordinate - lower_coordinate);
    }
    return cic_make_stencil(grid, lower, fractions);
}

/* Returns the stencil at position + offset. */
ALWAYS_INLINE cic_stencil_t cic_compute_offset_stencil(const cic_grid_t *grid,
                                                       const double position[3],
                                                       const float offset[3])
{
    return cic_compute_stencil(grid, (double[]){position[0] + offset[0], position[1] + offset[1],
                                                position[2] + offset[2]});
}

ALWAYS_INLINE void cic_scatter(const cic_stencil_t *stencil, float value, float *field)
{
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; corner++)
        field[stencil->cell_indices[corner]] += stencil->weights[corner] * value;
}

ALWAYS_INLINE float cic_gather(const cic_stencil_t *stencil, const float *field)
{
    float sum = 0;
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; corner++)
        sum += stencil->weights[corner] * field[stencil->cell_indices[corner]];
    return sum;
}

ALWAYS_INLINE float4_t cic_gather4(const cic_stencil_t *stencil, const float4_t *field)
{
    float4_t sum = {};
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; corner++)
        sum += stencil->weights[corner] * field[stencil->cell_indices[corner]];
    return sum;
}

/* Returns the index of the cell that contains the particle. */
ALWAYS_INLINE size_t cic_find_nearest_cell(const cic_stencil_t *stencil)
{
    int nearest = 0;
    for (int corner = 1; corner < 8; corner++)
        nearest = stencil->weights[corner] >= stencil->weights[nearest] ? corner : nearest;
    return stencil->cell_indices[nearest];
}
