/* The map from Lagrangian positions q to observed positions s = q + Ψ(q) + u(q) n, and its inverse.
 * u is the velocity along the line of sight n, in units of length. */
#pragma once

#include "field/forward/lpt.h"
#include "field/survey/survey.h"

typedef struct {
    const survey_t *survey;
    const mesh_context_t *context;
    mesh_field4_t displacement; /* the three components of s − q, then u */
    /* Bounded surveys only: the mean displacement of the tracers counted in each cell. The
     * completeness must be displaced equally, or the mismatch at an edge feeds back on the field.
     */
    mesh_field4_t mean_displacement;
} birth_mapping_t;

void birth_init_mapping(birth_mapping_t *mapping, const survey_t *survey,
                        const mesh_context_t *context, mesh_workspace_t *workspace);

/* Sets the map from the displacements and velocities of `lpt`. */
void birth_update_mapping(birth_mapping_t *mapping, const lpt_state_t *lpt);

/* A tracer's Lagrangian position minus its observed position. */
typedef float lagrangian_offset_t[3];

/* Refines `offsets` by relaxed fixed-point steps. `patch_radii` are those of birth_groups_t.
 * Returns the sum of the squared changes. */
double birth_invert_displacement(const birth_mapping_t *mapping, const tracer_set_t *tracers,
                                 const float *patch_radii, lagrangian_offset_t *offsets);

/* Sets `completeness` to that of a bounded `sample` in Lagrangian space: the value at each cell's
 * observed position, with the smooth selection function evaluated at its true distance. */
void birth_remap_completeness(const birth_mapping_t *mapping, const tracer_sample_t *sample,
                              mesh_field_t completeness);
