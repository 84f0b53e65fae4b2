/* Detection of fill values, such as -99 or 1e37, which catalogues write instead of a measurement.
 */
#pragma once

#include <stddef.h>

/* Returns the number of elements at the upper or lower end of the ascending, finite `values` that
 * hold one fill value, or 0. */
size_t spn_count_fill_run(const double *values, size_t count, bool is_upper);
