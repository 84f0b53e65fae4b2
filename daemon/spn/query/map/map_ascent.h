/* Gradient ascent to a local maximum of a model's density in the catalogue's units. */
#pragma once

#include "spn/query/posterior.h"

/* Updates `values`, which is by variable. Optimizes each continuous value whose evidence is not a
 * value or a set, within its bounds and its range. Counts are fixed, unless `relax_counts` is set:
 * then they are optimized as real numbers and rounded at the end. */
[[nodiscard]] bool spn_run_gradient_ascent(const spn_posterior_t *posterior, double *values,
                                           bool relax_counts, error_info_t *error);
