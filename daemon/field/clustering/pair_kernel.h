/* The pair-counting kernel, for every binning and geometry.
 *
 * It computes separations in single precision with SIMD, and finds their radial bins in a table
 * indexed by the leading bits of the squared separation. A pair that is within rounding error of an
 * edge is classified again by pair_bins_find, so the counts are those of double precision. */
#pragma once

#include "field/clustering/pair_count.h"
#include "field/clustering/point_grid.h"

typedef struct {
    pair_query_t query;
    point_grid_t grid; /* of the second set */
    double tolerance;  /* an upper bound on the rounding error of a separation */
    double radius;     /* of the search: of a cylinder along z if `half_length` is positive */
    double half_length;
    int32_t first_key; /* the leading bits that correspond to bin_table[0] */
    uint16_t *bin_table;
} pair_kernel_t;

/* `max_coordinate` bounds the absolute coordinates of the first set. The arrays are in `arena`. */
[[nodiscard]] bool pair_kernel_init(pair_kernel_t *kernel, const pair_query_t *query,
                                    double max_coordinate, arena_t *arena, error_info_t *error);

/* Consecutive pairs go to different copies of a bin, so that their additions do not wait for each
 * other. */
constexpr size_t PAIR_LANE_COUNT = 4;

/* Both arrays are [bin][lane], with los_count extra bins for the pairs that are in none. `sums` is
 * nullptr if neither set has weights. */
typedef struct {
    uint64_t *counts;
    double *sums;
} pair_histogram_t;

/* Adds the pairs of the `count` points of the first set that `indices` lists. */
void pair_kernel_count(const pair_kernel_t *kernel, const uint32_t *indices, size_t count,
                       pair_histogram_t histogram);
