/* A radix sort of doubles. It keeps training linear in the row count, and is about ten times faster
 * than qsort. */
#pragma once

#include <stddef.h>

/* Sorts `count` finite `values` in ascending order. `scratch` must have `count` elements. */
void radix_sort_doubles(double *values, double *scratch, size_t count);
