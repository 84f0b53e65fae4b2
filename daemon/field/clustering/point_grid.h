/* Points sorted into columns along z, each divided into short cells. The points of a column within
 * a range of z are then contiguous, so a neighbour search reads long runs. */
#pragma once

#include "common/arena.h"
#include "field/clustering/points.h"

/* The arrays of points may be read this far past their end. */
constexpr size_t POINT_GRID_PADDING = 8;

typedef struct {
    double origin[3];
    double spacing[3];
    double inverse_spacing[3];
    int64_t shape[3];
    double max_coordinate; /* the largest absolute value */
    uint32_t *cell_starts; /* in C order [x][y][z], and one for the end */
    float *coordinates[3];
    float *weights;
    uint32_t *source_indices; /* in the point set */
} point_grid_t;

/* Builds a grid for searches within `radius` in the x-y plane. `box_size` is 0 unless the box is
 * periodic. The arrays are in `arena`. */
[[nodiscard]] bool point_grid_build(point_grid_t *grid, const point_set_t *points, double box_size,
                                    double radius, arena_t *arena, error_info_t *error);

/* Returns an upper bound on the memory of a grid. */
size_t point_grid_estimate_bytes(size_t point_count);
