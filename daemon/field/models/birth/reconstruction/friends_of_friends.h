/* Friends-of-friends groups of points, in linear time. The space is not periodic. */
#pragma once

#include "field/mesh/workspace.h"

typedef struct {
    size_t point_count;
    uint32_t *roots; /* result: for each point, the lowest index in its group */

    /* A hash table of cubic cells, with a linked list of points for each bucket. An entry is an
     * index plus 1, or 0 at the end of a list. */
    size_t bucket_count;
    uint32_t *list_heads, *list_links;
} friends_of_friends_t;

/* Allocates in `workspace`, which must use the CPU back end. */
void fof_init_finder(friends_of_friends_t *finder, size_t point_count, mesh_workspace_t *workspace);

/* Links each pair that is closer than both of its positive `linking_lengths`. A pair within an
 * eighth of that limit may be missed. Call it once for each `finder`. */
void fof_link_points(friends_of_friends_t *finder, double (*positions)[3],
                     const float *linking_lengths);
