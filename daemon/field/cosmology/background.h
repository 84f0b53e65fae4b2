/* Expansion and growth in a flat universe of matter and a cosmological constant.
 *
 * Lengths are comoving Mpc/h and velocities km/s. Radiation is neglected, which changes distances
 * by less than 3 parts in 10^4 below z = 3. Massive neutrinos count as matter. */
#pragma once

#include "common/error.h"

#include <stddef.h>

constexpr double SPEED_OF_LIGHT = 299792.458; /* km/s */

typedef struct {
    double omega_m; /* all matter, baryons included */
    double omega_b;
    double h;
    double n_s;
    double sigma8; /* rms of the linear field in spheres of 8 Mpc/h at z = 0 */
} cosmology_t;

/* Planck 2018, with lensing and baryon acoustic oscillations. */
constexpr cosmology_t COSMOLOGY_DEFAULT = {
    .omega_m = 0.3111, .omega_b = 0.049, .h = 0.6766, .n_s = 0.9665, .sigma8 = 0.8102};

/* Checks the range of each parameter. The other functions require a valid `cosmology`. */
[[nodiscard]] bool cosmology_validate(const cosmology_t *cosmology, error_info_t *error);

/* Returns H(z) / H(0). */
double cosmology_compute_expansion_rate(const cosmology_t *cosmology, double redshift);

/* Returns the comoving distance to `redshift`, which is negative for a blueshift. */
double cosmology_compute_distance(const cosmology_t *cosmology, double redshift);
/* Inverts cosmology_compute_distance. */
double cosmology_compute_redshift(const cosmology_t *cosmology, double distance);

typedef struct {
    double factor;             /* D, which is 1 at z = 0 */
    double rate;               /* f = dlnD / dlna */
    double second_order_ratio; /* D2 / D^2, close to -3/7 */
    double second_order_rate;  /* dlnD2 / dlna, close to 2f */
    double conformal_hubble;   /* aH, in km/s per Mpc/h */
} growth_t;

/* Integrates the first- and second-order growth equations to `redshift`, to a relative error of
 * 1e-9. */
growth_t cosmology_compute_growth(const cosmology_t *cosmology, double redshift);

/* Sets `growths[i]` for each of `count` (at least 1) non-decreasing `redshifts`. It integrates
 * once, so it is much faster than repeated calls of cosmology_compute_growth. */
void cosmology_tabulate_growth(const cosmology_t *cosmology, const double *redshifts, size_t count,
                               growth_t *growths);
