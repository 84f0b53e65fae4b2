/* Equation numbers refer to Eisenstein and Hu (1998). */
#include "field/cosmology/eisenstein_hu.h"

#include <math.h>

constexpr double THETA = 2.7255 / 2.7; /* CMB temperature in units of 2.7 K */

/* Equation 4. */
static double compute_drag_redshift(double omega_m_h2, double omega_b_h2)
{
    double b1 = 0.313 * pow(omega_m_h2, -0.419) * (1 + 0.607 * pow(omega_m_h2, 0.674));
    double b2 = 0.238 * pow(omega_m_h2, 0.223);
    return 1291 * pow(omega_m_h2, 0.251) / (1 + 0.659 * pow(omega_m_h2, 0.828)) *
           (1 + b1 * pow(omega_b_h2, b2));
}

/* Equations 11 and 12. */
static void compute_cdm_constants(eisenstein_hu_t *transfer, double omega_m_h2)
{
    double baryon_fraction = transfer->baryon_fraction;
    double a1 = pow(46.9 * omega_m_h2, 0.670) * (1 + pow(32.1 * omega_m_h2, -0.532));
    double a2 = pow(12.0 * omega_m_h2, 0.424) * (1 + pow(45.0 * omega_m_h2, -0.582));
    double b1 = 0.944 / (1 + pow(458 * omega_m_h2, -0.708));
    double b2 = pow(0.395 * omega_m_h2, -0.0266);
    transfer->alpha_cdm =
        pow(a1, -baryon_fraction) * pow(a2, -baryon_fraction * baryon_fraction * baryon_fraction);
    transfer->beta_cdm = 1 / (1 + b1 * (pow(1 - baryon_fraction, b2) - 1));
}

/* Equations 2, 3, 5 to 7, 14, 15, 23 and 24. */
eisenstein_hu_t eisenstein_hu_compute_constants(const cosmology_t *cosmology)
{
    double omega_m_h2 = cosmology->omega_m * cosmology->h * cosmology->h;
    double omega_b_h2 = cosmology->omega_b * cosmology->h * cosmology->h;
    double baryon_fraction = omega_b_h2 / omega_m_h2;
    double z_equality = 2.5e4 * omega_m_h2 / pow(THETA, 4);
    double z_drag = compute_drag_redshift(omega_m_h2, omega_b_h2);
    double r_equality = 31.5e3 * omega_b_h2 / pow(THETA, 4) / z_equality;
    double r_drag = r_equality * z_equality / z_drag;
    double y = (1 + z_equality) / (1 + z_drag);
    double root = sqrt(1 + y);
    double suppression = y * (-6 * root + (2 + 3 * y) * log((root + 1) / (root - 1)));

    eisenstein_hu_t transfer = {
        .h = cosmology->h,
        .baryon_fraction = baryon_fraction,
        .k_equality = 7.46e-2 * omega_m_h2 / (THETA * THETA),
        .k_silk = 1.6 * pow(omega_b_h2, 0.52) * pow(omega_m_h2, 0.73) *
                  (1 + pow(10.4 * omega_m_h2, -0.95)),
        .beta_baryon =
            0.5 + baryon_fraction + (3 - 2 * baryon_fraction) * hypot(17.2 * omega_m_h2, 1),
        .beta_node = 8.41 * pow(omega_m_h2, 0.435),
    };
    transfer.sound_horizon =
        2 / (3 * transfer.k_equality) * sqrt(6 / r_equality) *
        log((sqrt(1 + r_drag) + sqrt(r_drag + r_equality)) / (1 + sqrt(r_equality)));
    transfer.alpha_baryon =
        2.07 * transfer.k_equality * transfer.sound_horizon * pow(1 + r_drag, -0.75) * suppression;
    compute_cdm_constants(&transfer, omega_m_h2);
    return transfer;
}

/* Equations 19 and 20. */
static double evaluate_pressureless_transfer(double q, double alpha, double beta)
{
    double logarithm = log(M_E + 1.8 * beta * q);
    return logarithm / (logarithm + (14.2 / alpha + 386 / (1 + 69.9 * pow(q, 1.08))) * q * q);
}

/* Equations 10, 16 to 18, 21 and 22. */
double eisenstein_hu_evaluate_transfer(const eisenstein_hu_t *transfer, double k)
{
    k *= transfer->h;
    double q = k / (13.41 * transfer->k_equality);
    double phase = k * transfer->sound_horizon;

    double interpolation_weight = 1 / (1 + pow(phase / 5.4, 4));
    double cdm_transfer =
        interpolation_weight * evaluate_pressureless_transfer(q, 1, transfer->beta_cdm) +
        (1 - interpolation_weight) *
            evaluate_pressureless_transfer(q, transfer->alpha_cdm, transfer->beta_cdm);

    double shifted_phase = phase / cbrt(1 + pow(transfer->beta_node / phase, 3));
    double envelope = evaluate_pressureless_transfer(q, 1, 1) / (1 + pow(phase / 5.2, 2)) +
                      transfer->alpha_baryon / (1 + pow(transfer->beta_baryon / phase, 3)) *
                          exp(-pow(k / transfer->k_silk, 1.4));
    double baryon_transfer = envelope * sin(shifted_phase) / shifted_phase;
    return transfer->baryon_fraction * baryon_transfer +
           (1 - transfer->baryon_fraction) * cdm_transfer;
}
