/* Jackknife regions of equal expected weight. */
#pragma once

#include "common/arena.h"
#include "compute/execution.h"
#include "field/clustering/pair_bins.h"
#include "field/clustering/points.h"

/* Sets the regions of every point set of `input`, with arrays in `arena`. A periodic box is divided
 * into side_count^3 cubes. A survey is divided into as many regions by bisecting the first sample's
 * randoms: their directions if the line of sight is radial, and otherwise their positions. */
[[nodiscard]] bool regions_assign_points(const clustering_input_t *input, size_t side_count,
                                         arena_t *arena, error_info_t *error);

/* For a periodic box. Sets fractions[region][bin] to the share of `region` in the pairs that
 * uniform randoms in it form with `points`, as pair_count_points would count them with infinitely
 * many randoms as its first set. */
[[nodiscard]] bool regions_compute_uniform_shares(const point_set_t *points, double box_size,
                                                  size_t side_count, const pair_bins_t *bins,
                                                  bool is_ordered,
                                                  const execution_context_t *execution,
                                                  double *fractions, error_info_t *error);
