/* With t = U x for the unit triangular matrix U of coefficients, a proposal with tilts mu has the
 * log weight
 *
 *     psi(x, mu) = sum of  mu^2 / 2 - mu x + ln P(low < s + N(0, 1) < high),   s = t - x + mu.
 *
 * psi is convex in mu and concave in x, and its saddle point gives the tilts with the lowest weight
 * bound. At the minimum over mu, t is the mean of that truncated normal: t = s + y(s). So any
 * locations s give a feasible point, with the objective sum (y^2 - x^2) / 2 + ln P. Newton's method
 * on s finds the maximum, where x = U'y. */
#include "spn/gaussian/minimax_tilting.h"

#include "spn/gaussian/cholesky.h"
#include "spn/gaussian/truncated_normal.h"

#include <gsl/gsl_cblas.h>

static constexpr double TOLERANCE = 1e-9; /* on the relative change of the objective */

static constexpr size_t MAX_ITERATIONS = 100;
/* Later iterations take half steps, to break cycles. */
static constexpr size_t FULL_STEP_ITERATIONS = 20;

typedef struct {
    double locations[SPN_MVN_MAX_DIMENSIONS];    /* s */
    double mean_offsets[SPN_MVN_MAX_DIMENSIONS]; /* y */
    double variances[SPN_MVN_MAX_DIMENSIONS];    /* dt/ds */
    double whitened[SPN_MVN_MAX_DIMENSIONS];     /* x */
    double objective;
} tilting_iterate_t;

/* Evaluates `iterate` at its locations. If `is_initial`, first sets them to those of zero tilt. */
static void evaluate_iterate(const spn_truncated_mvn_t *mvn, tilting_iterate_t *iterate,
                             bool is_initial)
{
    iterate->objective = 0;
    for (size_t step = 0; step < mvn->dimension_count; step++) {
        const spn_mvn_step_t *step_parameters = &mvn->steps[step];
        double sum =
            cblas_ddot((int)step, spn_mvn_get_coefficients(mvn, step), 1, iterate->whitened, 1);
        double location = iterate->locations[step] = is_initial ? sum : iterate->locations[step];
        spn_truncated_moments_t moments =
            spn_truncate_normal(step_parameters->low - location, step_parameters->high - location);
        double whitened = iterate->whitened[step] = location - sum + moments.mean;
        iterate->mean_offsets[step] = moments.mean;
        iterate->variances[step] = fmin(moments.variance, 1 - 1e-16);
        iterate->objective +=
            (moments.mean - whitened) * (moments.mean + whitened) / 2 + moments.log_mass;
    }
}

/* Takes `fraction` of the Newton step ds, which solves (U U' + V / (1 - V)) (1 - V) ds = U (U'y -
 * x) for the diagonal matrix V of variances. */
static void take_newton_step(const spn_truncated_mvn_t *mvn, tilting_iterate_t *iterate,
                             double fraction)
{
    int size = (int)mvn->dimension_count;
    double lower[SPN_MVN_MAX_DIMENSIONS * SPN_MVN_MAX_DIMENSIONS];
    double gradient[SPN_MVN_MAX_DIMENSIONS];
    lower[0] = 0; /* avoids -Wmaybe-uninitialized; `size` is at least 1 */
    double direction[SPN_MVN_MAX_DIMENSIONS];
    for (int i = 0; i < size; i++) {
        gradient[i] = -iterate->whitened[i];
        for (int j = i; j < size; j++)
            gradient[i] += spn_mvn_get_coefficients(mvn, j)[i] * iterate->mean_offsets[j];
        direction[i] = cblas_ddot(i + 1, spn_mvn_get_coefficients(mvn, i), 1, gradient, 1);
        for (int j = 0; j <= i; j++)
            lower[i * size + j] = cblas_ddot(j + 1, spn_mvn_get_coefficients(mvn, i), 1,
                                             spn_mvn_get_coefficients(mvn, j), 1);
        lower[i * size + i] += iterate->variances[i] / (1 - iterate->variances[i]);
    }
    spn_compute_cholesky(lower, size, nullptr, size, lower);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, lower, size, direction,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, size, lower, size, direction,
                1);
    for (int i = 0; i < size; i++)
        iterate->locations[i] += fraction * direction[i] / (1 - iterate->variances[i]);
}

/* Uses no line search: with collinear variables the objective has a narrow curved ridge in s, on
 * which a line search converges much more slowly than full steps. */
void spn_mvn_solve_tilting(spn_truncated_mvn_t *mvn)
{
    tilting_iterate_t iterate;
    evaluate_iterate(mvn, &iterate, true);
    mvn->log_weight_bound = -INFINITY;
    double previous_objective = -INFINITY;
    for (size_t iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        for (size_t step = 0;
             iterate.objective > mvn->log_weight_bound && step < mvn->dimension_count; step++) {
            double whitened = mvn->steps[step].saddle = iterate.whitened[step];
            mvn->steps[step].tilt =
                step + 1 < mvn->dimension_count ? whitened - iterate.mean_offsets[step] : 0;
        }
        mvn->log_weight_bound = fmax(mvn->log_weight_bound, iterate.objective);
        if (!(fabs(iterate.objective - previous_objective) >
              TOLERANCE * (1 - mvn->log_weight_bound)))
            return;
        previous_objective = iterate.objective;
        take_newton_step(mvn, &iterate, iteration < FULL_STEP_ITERATIONS ? 1 : 0.5);
        evaluate_iterate(mvn, &iterate, false);
    }
}
