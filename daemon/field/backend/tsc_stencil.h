/* Three-point interpolation along each axis, of which the triangular-shaped cloud is one case.
 * Unlike cloud-in-cell it has a continuous gradient, and a width that does not depend on the
 * position within a cell. These inline functions work on host memory, inside the caller's loop. */
#pragma once

#include "field/backend/cic_stencil.h"

#include <string.h>

/* The variance of the triangular-shaped cloud, in cells squared. */
constexpr float TSC_VARIANCE = 0.25F;

/* The 3 × 3 × 3 cells around a particle. The fourth lane of each vector is 0. */
typedef struct {
    int64_t x_offsets[3], y_offsets[3];
    int64_t first_z, z_count;
    float4_t weights[3];
    float4_t slopes[3]; /* of the weights, per cell that the particle moves */
} tsc_stencil_t;

/* `first` holds the lowest cell along each axis, wrapped into the mesh. `fractions` holds the
 * particle's position within the middle cell, from 0 to 1. A `variance` below TSC_VARIANCE gives
 * some negative weights. */
ALWAYS_INLINE tsc_stencil_t tsc_make_stencil(const cic_grid_t *grid, const int32_t first[3],
                                             const float fractions[3], float variance)
{
    tsc_stencil_t stencil = {.first_z = first[2], .z_count = grid->shape[2]};
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        int64_t x = first[0] + i, y = first[1] + i;
        stencil.x_offsets[i] = (x < grid->shape[0] ? x : x - grid->shape[0]) * grid->strides[0];
        stencil.y_offsets[i] = (y < grid->shape[1] ? y : y - grid->shape[1]) * grid->strides[1];
        const float4_t even = {0.5F, -1, 0.5F}, odd = {-0.5F, 0, 0.5F}, centre = {0, 1};
        float offset = fractions[i] - 0.5F;
        stencil.weights[i] = centre + offset * odd + (offset * offset + variance) * even;
        stencil.slopes[i] = odd + 2 * offset * even;
    }
    return stencil;
}

/* `position` must be finite, and is wrapped periodically. */
ALWAYS_INLINE tsc_stencil_t tsc_compute_stencil(const cic_grid_t *grid, const double position[3],
                                                float variance)
{
    int32_t first[3];
    float fractions[3];
    for (int axis = 0; axis < 3; axis++) {
        double coordinate = position[axis] * grid->inverse_spacing[axis], cell = floor(coordinate);
        first[axis] = (int32_t)cic_wrap_index((int64_t)cell - 1, grid->shape[axis]);
        fractions[axis] = (float)(coordinate - cell);
    }
    return tsc_make_stencil(grid, first, fractions, variance);
}

/* Returns the three cells along z of the stencil's row (x, y). The fourth lane is unspecified. */
ALWAYS_INLINE float4_t tsc_load_row(const tsc_stencil_t *stencil, const float *field, int x, int y)
{
    const float *row = field + stencil->x_offsets[x] + stencil->y_offsets[y];
    float4_t values = {};
    if (stencil->first_z + 4 <= stencil->z_count)
        memcpy(&values, row + stencil->first_z, sizeof values);
    else
        for (int z = 0; z < 3; z++)
            values[z] = row[cic_wrap_index(stencil->first_z + z, stencil->z_count)];
    return values;
}

ALWAYS_INLINE float tsc_sum_lanes(float4_t values)
{
    return values[0] + values[1] + values[2];
}

/* Adds a unit mass to `field`. */
ALWAYS_INLINE void tsc_scatter(const tsc_stencil_t *stencil, float *field)
{
#pragma GCC unroll 9
    for (int i = 0; i < 9; i++) {
        int x = i / 3, y = i % 3;
        float *row = field + stencil->x_offsets[x] + stencil->y_offsets[y];
        float4_t sums = tsc_load_row(stencil, field, x, y) +
                        stencil->weights[0][x] * stencil->weights[1][y] * stencil->weights[2];
        if (stencil->first_z + 4 <= stencil->z_count)
            memcpy(row + stencil->first_z, &sums, sizeof sums);
        else
            for (int z = 0; z < 3; z++)
                row[cic_wrap_index(stencil->first_z + z, stencil->z_count)] = sums[z];
    }
}

/* Returns the derivatives of `field` per cell along x, y and z, and then its value. */
ALWAYS_INLINE float4_t tsc_gather(const tsc_stencil_t *stencil, const float *field)
{
    float4_t values = {}, x_slopes = {}, y_slopes = {};
#pragma GCC unroll 3
    for (int x = 0; x < 3; x++) {
        float4_t plane_values = {}, plane_slopes = {};
#pragma GCC unroll 3
        for (int y = 0; y < 3; y++) {
            float4_t row = tsc_load_row(stencil, field, x, y);
            plane_values += stencil->weights[1][y] * row;
            plane_slopes += stencil->slopes[1][y] * row;
        }
        values += stencil->weights[0][x] * plane_values;
        x_slopes += stencil->slopes[0][x] * plane_values;
        y_slopes += stencil->weights[0][x] * plane_slopes;
    }
    float4_t z_weights = stencil->weights[2];
    return (float4_t){tsc_sum_lanes(x_slopes * z_weights), tsc_sum_lanes(y_slopes * z_weights),
                      tsc_sum_lanes(values * stencil->slopes[2]),
                      tsc_sum_lanes(values * z_weights)};
}
