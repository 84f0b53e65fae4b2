/* Matches request paths against the route table. */
#pragma once

#include "api/api.h"
#include "api/route.h"

constexpr int LATENCY_BUCKET_COUNT = 8;
constexpr int STATUS_CLASS_COUNT = 6; /* indexed by the first digit of the status */

/* A route and its request metrics. */
typedef struct route_entry {
    const api_route_t *route;
    atomic_uint_fast64_t response_counts[STATUS_CLASS_COUNT];
    /* The upper bound of bucket i is 10^(i - 4) seconds. */
    atomic_uint_fast64_t latency_counts[LATENCY_BUCKET_COUNT];
    atomic_uint_fast64_t total_microseconds;
} route_entry_t;

/* Returns the first route that matches `method` and `path`, or nullptr. HEAD matches GET. */
route_entry_t *router_find_route(const api_t *api, const char *method, const char *path);

/* Appends the methods of the routes that match `path`, in the syntax of an Allow header. */
void router_list_methods(const api_t *api, const char *path, buffer_t *methods);

/* Sets ERROR_NOT_FOUND for `path`, and suggests the nearest route. */
void router_set_not_found(const api_t *api, const char *path, error_info_t *error);

/* Returns the start of the segment of `path` that matches {name} in `pattern`, and sets
 * `*length`. */
const char *router_get_path_segment(const char *pattern, const char *path, const char *name,
                                    size_t *length);
