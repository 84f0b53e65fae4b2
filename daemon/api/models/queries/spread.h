/* The standard deviation of each number in a set of JSON values of one shape. */
#pragma once

#include <jansson.h>

/* Returns a new value with the numbers, arrays and objects of `shape`, in which each number is the
 * standard deviation of the corresponding ones in `samples`, or null if fewer than half have one.
 */
json_t *api_describe_spread(const json_t *shape, const json_t *const *samples, size_t sample_count);
