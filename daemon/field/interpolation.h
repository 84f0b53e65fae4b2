/* Linear interpolation in one-dimensional tables. */
#pragma once

#include "common/macros.h"

#include <gsl/gsl_interp.h>
#include <math.h>
#include <stddef.h>

/* A position between the nodes `index` and `index + 1`. `fraction` is 0 at the first and 1 at the
 * second, and is outside [0, 1] beyond the ends of the table. */
typedef struct {
    size_t index;
    double fraction;
} table_interval_t;

/* Locates `position`, which is in units of the node spacing with node 0 at 0. */
static inline table_interval_t interpolation_find_interval(double position, size_t node_count)
{
    size_t index = (size_t)MAX(MIN(position, (double)node_count - 2), 0);
    return (table_interval_t){index, position - (double)index};
}

static inline double interpolate_linear(double first, double second, double fraction)
{
    return first + fraction * (second - first);
}

/* Interpolates equally spaced `values` at `position`, and extrapolates linearly beyond the ends. */
static inline double interpolate_uniform_table(const double *values, size_t node_count,
                                               double position)
{
    table_interval_t interval = interpolation_find_interval(position, node_count);
    return interpolate_linear(values[interval.index], values[interval.index + 1],
                              interval.fraction);
}

/* Interpolates `values` at `x`, and returns the first or last value beyond the ends. `nodes` is
 * non-decreasing and has at least two elements. */
static inline double interpolate_sorted_table(const double *nodes, const double *values,
                                              size_t node_count, double x)
{
    size_t index = gsl_interp_bsearch(nodes, x, 0, node_count - 1);
    double fraction = (x - nodes[index]) / (nodes[index + 1] - nodes[index]);
    return interpolate_linear(values[index], values[index + 1], fmin(fmax(fraction, 0), 1));
}
