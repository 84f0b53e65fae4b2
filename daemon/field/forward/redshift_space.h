/* Linear redshift-space distortions (RSD) for a plane-parallel or radial line of sight, on the CPU
 * back end.
 *
 * Velocities add f μ² δ to the density contrast in redshift space, where μ is the cosine between
 * the wave vector and the line of sight n. For a radial n this is f ∇·(n n·∇) ∇⁻² δ, which takes
 * six transforms with spectral derivatives. Finite differences between cell centres and corners
 * reduce that to one transform, and make the operator symmetric. */
#pragma once

#include "field/mesh/context.h"
#include "field/mesh/workspace.h"
#include "field/survey/survey.h"

typedef struct {
    float *direction[3]; /* per axis: n, not normalised, at the upper corner of each cell */
    float softening;     /* added to |n|², for the corners next to the observer */
    mesh_kernel_t inverse_laplacian; /* 1 / k², with the finite differences' effective k */
} rsd_operator_t;

/* Buffers that rsd_apply_operator borrows. The caller reserves them. */
constexpr size_t RSD_SCRATCH_COUNT = 1;

/* survey->line_of_sight must not be LINE_OF_SIGHT_NONE. */
void rsd_init_operator(rsd_operator_t *rsd, const survey_t *survey, mesh_workspace_t *workspace);

/* Applies −∇·(n n·∇) to `field` in place, which multiplies a plane wave by k² μ². */
void rsd_apply_operator(const rsd_operator_t *rsd, const mesh_context_t *context,
                        mesh_workspace_t *workspace, mesh_field_t field);

/* Sets `kernel` to k² μ², averaged over the cells with `weights`. */
void rsd_compute_mean_kernel(const rsd_operator_t *rsd, const mesh_t *mesh, mesh_field_t weights,
                             mesh_kernel_t kernel);

/* Sets `direction` to the unit vector n at `position`; zero in real space and at the observer. */
static inline void rsd_get_line_of_sight(const survey_t *survey, line_of_sight_t line_of_sight,
                                         const double position[3], double direction[3])
{
    if (line_of_sight != LINE_OF_SIGHT_RADIAL) {
        for (int axis = 0; axis < 3; axis++)
            direction[axis] = line_of_sight == (line_of_sight_t)axis;
        return;
    }
    double inverse_distance = 1 / (survey_get_observer_offset(survey, position, direction) + 1e-9);
    for (int axis = 0; axis < 3; axis++)
        direction[axis] *= inverse_distance;
}
