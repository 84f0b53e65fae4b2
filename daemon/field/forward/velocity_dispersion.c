#include "field/forward/velocity_dispersion.h"

#include "common/macros.h"

/* By the cosmic virial theorem, the non-linear dispersion is aH √Ω_m times a length that grows with
 * the clustering. This is that length in Mpc/h for a linear rms contrast of 1 in spheres of
 * 8 Mpc/h, as measured for haloes in N-body simulations. It includes the linear waves that cells of
 * NONLINEAR_SPACING do not resolve. */
constexpr double VIRIAL_LENGTH = 2.1;
constexpr double NONLINEAR_SPACING = 6;

/* Infall and the damping of the Kaiser effect make up the rest of a finger of god. */
constexpr double VIRIAL_FRACTION = 0.25;

/* Returns ∫ P dk / 6π² from `min_k` to `max_k`: the variance of the linear displacement along one
 * axis at z = 0. */
static double integrate_displacement(const linear_power_t *spectrum, double min_k, double max_k)
{
    constexpr int interval_count = 64;
    double step = log(max_k / min_k) / interval_count, sum = 0;
    for (int i = 0; i < interval_count; i++) {
        double k = min_k * exp((i + 0.5) * step);
        sum += linear_power_evaluate(spectrum, k) * k * step;
    }
    return fmax(sum, 0) / (6 * M_PI * M_PI);
}

velocity_dispersion_t dispersion_estimate_motions(const survey_t *survey,
                                                  const cosmology_t *cosmology,
                                                  const linear_power_t *spectrum,
                                                  double virial_dispersion)
{
    double redshift = survey->samples[0].redshift;
    growth_t growth = cosmology_compute_growth(cosmology, redshift);
    double spacing = cbrt(mesh_get_cell_volume(&survey->mesh));
    double variance = integrate_displacement(spectrum, M_PI / spacing, M_PI / NONLINEAR_SPACING);
    if (survey->is_bounded) {
        /* The sphere in k-space whose volume is that of the box's missing mode. */
        double max_k = cbrt(6 * M_PI * M_PI / mesh_get_volume(&survey->mesh));
        variance += integrate_displacement(spectrum, max_k / 30, max_k);
    }
    double amplitude = growth.factor * cosmology->sigma8;
    double virial_rate = 100 * sqrt(cosmology->omega_m * (1 + redshift)); /* aH √Ω_m(z) */
    return (velocity_dispersion_t){
        .nonlinear_sd = fmax(VIRIAL_LENGTH * virial_rate * amplitude * amplitude,
                             VIRIAL_FRACTION * virial_dispersion),
        .linear_sd = growth.conformal_hubble * growth.rate * growth.factor * sqrt(variance)};
}

void dispersion_compute_field(velocity_dispersion_t dispersion, const mesh_t *mesh,
                              const float *mean, const float *sd, float *variance)
{
    size_t cell_count = mesh_get_cell_count(mesh);
    double mean_square = 0;
    for (size_t i = 0; i < cell_count; i++)
        mean_square += (pow(1 + mean[i], 2) + sd[i] * sd[i]) / (double)cell_count;
    for (size_t i = 0; i < cell_count; i++) {
        /* An object is more probable in the draws that have more mass at its position. */
        double density = MAX(1 + mean[i], 1e-3),
               weighted_density = density + sd[i] * sd[i] / density;
        variance[i] =
            (float)dispersion_compute_variance(dispersion, weighted_density / mean_square);
    }
}
