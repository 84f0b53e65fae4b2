/* Exact pair counts. */
#pragma once

#include "common/arena.h"
#include "compute/execution.h"
#include "field/clustering/pair_bins.h"
#include "field/clustering/points.h"

typedef struct {
    const point_set_t *first;
    const point_set_t *second;
    /* Counts only the pairs whose second point follows the first in the order of x, then y, then z.
     * For one set, that is each pair once. Otherwise all pairs are counted, except coincident ones,
     * which are taken to be one object in both sets. */
    bool is_ordered;
    double box_size; /* 0 unless the box is periodic; at least twice the largest separation */
    const pair_bins_t *bins;
    size_t region_count;
} pair_query_t;

typedef struct {
    uint64_t *counts; /* [bin] */
    double *sums;     /* [region of the first point][bin], of the products of the weights */
} pair_counts_t;

/* Fills `result`, with arrays in `arena`. */
[[nodiscard]] bool pair_count_points(const pair_query_t *query,
                                     const execution_context_t *execution, arena_t *arena,
                                     pair_counts_t *result, error_info_t *error);

/* Returns an upper bound on the memory for sets with `point_count` points in total. */
size_t pair_count_estimate_bytes(size_t point_count, size_t bin_count, size_t region_count);
