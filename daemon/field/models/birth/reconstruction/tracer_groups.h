/* Groups of tracers, and their deposit in Lagrangian space.
 *
 * The members of a compact group, or the weight of one massive halo, map to a single Lagrangian
 * point, although the matter came from a patch whose volume is proportional to its mass. Counted at
 * that point they would be a spike in the initial field, so they are spread over the patch. */
#pragma once

#include "field/mesh/workspace.h"
#include "field/models/birth/reconstruction/inverse_mapping.h"

typedef struct {
    float *weights; /* per tracer, with a mean of 1 */
    /* Per tracer, in Mpc/h: the radius of its group's patch at the mean tracer density, less in
     * quadrature that of one tracer of weight 1. */
    float *patch_radii;
    float *group_weights;      /* per tracer: the total weight of its group */
    double mean_square_weight; /* a cell's shot-noise variance over its expected count */
} birth_groups_t;

/* Allocates in `workspace`, and finds the groups of `tracers`, a sorted copy of those of `sample`.
 */
void birth_init_groups(birth_groups_t *groups, const survey_t *survey,
                       const tracer_sample_t *sample, const tracer_set_t *tracers,
                       mesh_workspace_t *workspace);

typedef struct {
    const mesh_t *mesh;
    const birth_groups_t *groups;
    const tracer_set_t *tracers;
    lagrangian_offset_t *offsets;
    double bias; /* Eulerian; sets the tracer density in a collapsing patch */
    /* Bounded surveys only: the expected counts, which also weight the parts of a patch. */
    const float *expected;
} birth_deposit_t;

/* Adds the tracers' weights to `counts` by cloud-in-cell assignment. */
void birth_deposit_groups(const birth_deposit_t *deposit, mesh_field_t counts);
