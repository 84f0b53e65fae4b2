/* The motions of objects that the velocity field of a periodic mesh leaves out: orbits and infall
 * within collapsed regions, waves too short for the mesh, and waves too long for a survey's box. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "field/survey/survey.h"

/* Along one axis, in km/s. */
typedef struct {
    double nonlinear_sd; /* at the mass-weighted mean density; it is proportional to the density */
    double linear_sd;    /* of the missing waves; the same everywhere */
} velocity_dispersion_t;

/* `virial_dispersion` is that of the tracers' fingers of god in km/s, or 0 if there are none. */
velocity_dispersion_t dispersion_estimate_motions(const survey_t *survey,
                                                  const cosmology_t *cosmology,
                                                  const linear_power_t *spectrum,
                                                  double virial_dispersion);

/* `relative_density` is the density over its mass-weighted mean, which is ⟨ρ²⟩ / ⟨ρ⟩. */
static inline double dispersion_compute_variance(velocity_dispersion_t dispersion,
                                                 double relative_density)
{
    double nonlinear_sd = dispersion.nonlinear_sd * relative_density;
    return nonlinear_sd * nonlinear_sd + dispersion.linear_sd * dispersion.linear_sd;
}

/* Sets `variance` for an object in each cell, given the posterior `mean` and `sd` of the density
 * contrast. `variance` may be `sd`. */
void dispersion_compute_field(velocity_dispersion_t dispersion, const mesh_t *mesh,
                              const float *mean, const float *sd, float *variance);
