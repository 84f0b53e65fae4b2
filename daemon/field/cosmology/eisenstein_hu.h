/* The matter transfer function with baryon oscillations, as fitted by Eisenstein and Hu (1998,
 * ApJ 496, 605). */
#pragma once

#include "field/cosmology/background.h"

/* The constants of the fit for one cosmology. Lengths are in Mpc, not Mpc/h, as in the paper. */
typedef struct {
    double h;
    double baryon_fraction;
    double k_equality;
    double k_silk;
    double sound_horizon;
    double alpha_cdm, beta_cdm;
    double alpha_baryon, beta_baryon, beta_node;
} eisenstein_hu_t;

eisenstein_hu_t eisenstein_hu_compute_constants(const cosmology_t *cosmology);

/* Returns T(k) for `k` in h/Mpc, normalised to 1 at k = 0. */
double eisenstein_hu_evaluate_transfer(const eisenstein_hu_t *transfer, double k);
