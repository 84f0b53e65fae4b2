/* Counts of the tracers at their Lagrangian positions, under a reference field's displacements.
 *
 * Moving the tracers back removes the reference's convergence from their counts, so it is added
 * again. The result responds linearly to the true field for any reference; a better reference only
 * reduces the noise. This is one Gauss-Newton step on the forward model. */
#pragma once

#include "field/models/birth/reconstruction/response.h"
#include "field/models/birth/reconstruction/tracer_groups.h"

typedef struct {
    birth_groups_t groups;
    mesh_field_t expected;   /* count for a zero density contrast */
    mesh_field_t edge_error; /* sd of `expected` where the mesh does not resolve an edge */
    mesh_field_t excess;     /* count minus `expected`, filtered to whiten its shot noise */
} birth_sample_counts_t;

typedef struct {
    const birth_context_t *birth;
    mesh_context_t *context;
    mesh_workspace_t *workspace;
    birth_sample_counts_t samples[SURVEY_MAX_SAMPLES];
    mesh_kernel_t window;        /* transfer function of the signal in `excess` */
    mesh_kernel_t aliased_power; /* linear power aliased from above the Nyquist wavenumber */

    lpt_state_t lpt;
    birth_mapping_t mapping;
    mesh_kernel_t whitening_kernel, high_pass;
    /* Kernels from white noise to: the smoothed reference that displaces matter; that reference as
     * it appears in the counts; and the inverse Laplacian of the latter. */
    mesh_kernel_t reference_kernel, counted_kernel, counted_potential_kernel;
} birth_counts_t;

/* Allocates in `workspace`, and keeps all three pointers. */
void birth_init_counts(birth_counts_t *counts, const birth_context_t *birth,
                       mesh_context_t *context, mesh_workspace_t *workspace);

/* Updates each sample's `offsets` and counts for the reference field whose white noise is
 * `reference`. `response` supplies the biases. Returns the rms change of the offsets
 * per axis, in Mpc/h. */
double birth_update_counts(birth_counts_t *counts, mesh_modes_t reference,
                           const birth_response_t *response, lagrangian_offset_t *const *offsets);
