#include "field/cosmology/background.h"

#include "common/macros.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>
#include <math.h>

constexpr double HUBBLE_DISTANCE = SPEED_OF_LIGHT / 100;

bool cosmology_validate(const cosmology_t *cosmology, error_info_t *error)
{
    const struct {
        const char *field;
        double value, min, max;
        const char *hint;
    } ranges[] = {
        {"cosmology.omega_m", cosmology->omega_m, 0.05, 1, ""},
        {"cosmology.omega_b", cosmology->omega_b, 0.001, cosmology->omega_m / 2,
         " (half of omega_m)"},
        {"cosmology.h", cosmology->h, 0.2, 1.5, " (h is H0 over 100 km/s/Mpc)"},
        {"cosmology.n_s", cosmology->n_s, 0.5, 1.5, ""},
        {"cosmology.sigma8", cosmology->sigma8, 0.001, 3, ""},
    };
    for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
        if (!(ranges[i].value >= ranges[i].min && ranges[i].value <= ranges[i].max))
            return fail_invalid_field(
                error, ranges[i].field, "\"%s\" is %g, but must be between %g and %g%s",
                ranges[i].field, ranges[i].value, ranges[i].min, ranges[i].max, ranges[i].hint);
    return true;
}

double cosmology_compute_expansion_rate(const cosmology_t *cosmology, double redshift)
{
    double inverse_a = 1 + redshift;
    return sqrt(cosmology->omega_m * inverse_a * inverse_a * inverse_a + 1 - cosmology->omega_m);
}

/* The integration variable is t = sqrt(a), in which the integrand is smooth down to a = 0. */
static double evaluate_distance_integrand(double omega_m, double t)
{
    double cube = t * t * t;
    return 2 / sqrt(omega_m + (1 - omega_m) * cube * cube);
}

/* Simpson's rule has a relative error below 1e-7 here, and is fast enough to call for each tracer.
 */
double cosmology_compute_distance(const cosmology_t *cosmology, double redshift)
{
    constexpr int INTERVAL_COUNT = 64;
    double omega_m = cosmology->omega_m, t_emission = 1 / sqrt(1 + redshift);
    double step = (1 - t_emission) / INTERVAL_COUNT;
    double sum =
        evaluate_distance_integrand(omega_m, t_emission) + evaluate_distance_integrand(omega_m, 1);
    for (int i = 1; i < INTERVAL_COUNT; i++)
        sum += (i % 2 ? 4 : 2) * evaluate_distance_integrand(omega_m, t_emission + i * step);
    return HUBBLE_DISTANCE * (sum * step / 3);
}

/* Distance is concave in redshift, so Newton's method converges monotonically from z = 0. */
double cosmology_compute_redshift(const cosmology_t *cosmology, double distance)
{
    const double max_redshift = 1000; /* returned for any distance beyond the horizon */
    double redshift = 0;
    for (int i = 0; i < 50 && redshift < max_redshift; i++) {
        double residual = distance - cosmology_compute_distance(cosmology, redshift);
        if (fabs(residual) < 1e-8)
            break;
        redshift +=
            residual * cosmology_compute_expansion_rate(cosmology, redshift) / HUBBLE_DISTANCE;
    }
    return fmin(redshift, max_redshift);
}

/* With ' = d/dln a and Ω the matter fraction at a, the growth factors obey
 *
 *     D''  + (2 − 3Ω/2) D'  = (3Ω/2) D
 *     D2'' + (2 − 3Ω/2) D2' = (3Ω/2) (D2 − D²).
 *
 * The state holds g = D / a and g2 = D2 / a², which are constant while matter dominates, so the
 * integrator takes long steps. */
enum {
    STATE_G,
    STATE_G_SLOPE,
    STATE_G2,
    STATE_G2_SLOPE,
    STATE_SIZE
};

/* `context` points to Ω_Λ / Ω_m at a = 1. */
static int evaluate_growth_derivatives(double log_a, const double *state, double *derivatives,
                                       void *context)
{
    double omega = 1 / (1 + *(const double *)context * exp(3 * log_a));
    double g = state[STATE_G], g_slope = state[STATE_G_SLOPE];
    double g2 = state[STATE_G2], g2_slope = state[STATE_G2_SLOPE];
    derivatives[STATE_G] = g_slope;
    derivatives[STATE_G_SLOPE] = -(4 - 1.5 * omega) * g_slope - 3 * (1 - omega) * g;
    derivatives[STATE_G2] = g2_slope;
    derivatives[STATE_G2_SLOPE] =
        -(6 - 1.5 * omega) * g2_slope - (8 - 4.5 * omega) * g2 - 1.5 * omega * g * g;
    return GSL_SUCCESS;
}

/* Fills `growths` for the non-decreasing `redshifts`, with D normalised to a at early times. The
 * values are NaN if GSL cannot allocate its driver. */
static void integrate_growth(const cosmology_t *cosmology, const double *redshifts, size_t count,
                             growth_t *growths)
{
    constexpr double INITIAL_STEP = 1;
    constexpr double TOLERANCE = 1e-10;
    double lambda_to_matter = (1 - cosmology->omega_m) / cosmology->omega_m;
    gsl_odeiv2_system system = {evaluate_growth_derivatives, nullptr, STATE_SIZE,
                                &lambda_to_matter};
    gsl_odeiv2_driver *driver =
        gsl_odeiv2_driver_alloc_y_new(&system, gsl_odeiv2_step_rk8pd, INITIAL_STEP, TOLERANCE, 0);
    /* Start from the Einstein-de Sitter solution, at a time when Λ is negligible. */
    double log_a = log(1e-4 / (1 + redshifts[count - 1]));
    double state[STATE_SIZE] = {[STATE_G] = 1, [STATE_G2] = -3.0 / 7};
    for (size_t i = count; i-- > 0;) {
        double a = 1 / (1 + redshifts[i]);
        if (!driver ||
            gsl_odeiv2_driver_apply(driver, &log_a, fmax(log(a), log_a), state) != GSL_SUCCESS)
            state[STATE_G] = state[STATE_G2] = NAN;
        growths[i] = (growth_t){
            .factor = a * state[STATE_G],
            .rate = 1 + state[STATE_G_SLOPE] / state[STATE_G],
            .second_order_ratio = state[STATE_G2] / (state[STATE_G] * state[STATE_G]),
            .second_order_rate = 2 + state[STATE_G2_SLOPE] / state[STATE_G2],
            .conformal_hubble = 100 * a * cosmology_compute_expansion_rate(cosmology, redshifts[i]),
        };
    }
    if (driver)
        gsl_odeiv2_driver_free(driver);
}

void cosmology_tabulate_growth(const cosmology_t *cosmology, const double *redshifts, size_t count,
                               growth_t *growths)
{
    growth_t today;
    integrate_growth(cosmology, &(double){0}, 1, &today);
    integrate_growth(cosmology, redshifts, count, growths);
    for (size_t i = 0; i < count; i++)
        growths[i].factor /= today.factor;
}

growth_t cosmology_compute_growth(const cosmology_t *cosmology, double redshift)
{
    growth_t growth;
    cosmology_tabulate_growth(cosmology, &redshift, 1, &growth);
    return growth;
}
