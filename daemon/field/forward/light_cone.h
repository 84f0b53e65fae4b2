/* The growth of structure in each cell: at one redshift, or on an observer's past light cone. */
#pragma once

#include "field/cosmology/background.h"
#include "field/mesh/workspace.h"

typedef struct {
    growth_t effective; /* at the effective redshift */
    /* growth_t's factor and rate for each cell, and the rate times conformal_hubble. The
     * second-order members vary little with time, so those of `effective` apply everywhere. */
    mesh_field_t factor, rate, velocity_factor;
} growth_fields_t;

/* If `observer` (in box coordinates) is not nullptr, each cell has the redshift of its distance and
 * `redshift` sets only growth->effective. `workspace` must use the CPU back end. */
void light_cone_init_growth(growth_fields_t *growth, const cosmology_t *cosmology, double redshift,
                            const double *observer, mesh_workspace_t *workspace);
