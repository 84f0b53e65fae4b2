/* The fit is a penalised regression of ln(density) on the shell counts. The penalty is on third
 * differences, so it is zero for exponential and Gaussian profiles, and its weight is chosen by
 * restricted maximum likelihood. The variance of a count is shot noise plus cosmic variance. */
#include "field/survey/completeness/radial_selection.h"

#include "field/interpolation.h"

#include <gsl/gsl_linalg.h>
#include <string.h>

/* The approximate peak of the galaxy power spectrum along the line of sight, in (Mpc/h)^3. Divided
 * by the volume of a shell, it is the shell's relative cosmic variance. */
constexpr double CLUSTERING_POWER = 6e4;

constexpr size_t DIFFERENCE_ORDER = 3;

/* Returns the variance of the count in `shell`, divided by `expected` squared. */
static double compute_relative_variance(const radial_histogram_t *shells, size_t shell,
                                        double expected)
{
    return 1 / expected +
           (shells->is_clustered ? fmin(CLUSTERING_POWER / shells->volumes[shell], 1) : 0);
}

static double compute_expected_count(const radial_histogram_t *shells, size_t shell,
                                     const double *log_density)
{
    return fmax(exp(log_density[shell]) * shells->volumes[shell], 1e-3);
}

/* Peculiar velocities, or a redshift cut in another frame, leave the first and last shells partly
 * empty. They would bias the whole curve, so they have negligible weight in the fit. */
static bool is_edge_shell(const radial_histogram_t *shells, size_t shell)
{
    return shells->shell_count >= 8 && (shell == 0 || shell == shells->shell_count - 1);
}

/* Lowers `log_density[shell]` to the observed count if an edge shell is over 2 sigma below the
 * fit. */
static void correct_edge_shell(const radial_histogram_t *shells, size_t shell, double *log_density)
{
    double expected = compute_expected_count(shells, shell, log_density);
    double log_ratio = log((shells->tracer_counts[shell] + 0.5) / expected);
    if (is_edge_shell(shells, shell) &&
        log_ratio < -2 * sqrt(compute_relative_variance(shells, shell, expected)))
        log_density[shell] += log_ratio;
}

static void add_penalty(gsl_matrix *matrix, double penalty_weight)
{
    static const double STENCIL[DIFFERENCE_ORDER + 1] = {-1, 3, -3, 1};
    for (size_t first = 0; first + DIFFERENCE_ORDER < matrix->size1; first++)
        for (size_t i = 0; i <= DIFFERENCE_ORDER; i++)
            for (size_t j = 0; j <= DIFFERENCE_ORDER; j++)
                *gsl_matrix_ptr(matrix, first + i, first + j) +=
                    penalty_weight * STENCIL[i] * STENCIL[j];
}

/* Updates `log_density` by one step of iteratively reweighted least squares. Returns −2
 * ln(restricted likelihood) of that step. */
static double run_irls_step(const radial_histogram_t *shells, double penalty_weight,
                            double *log_density)
{
    size_t shell_count = shells->shell_count;
    double elements[SELECTION_MAX_SHELLS * SELECTION_MAX_SHELLS] = {}, target[SELECTION_MAX_SHELLS],
                                           weight[SELECTION_MAX_SHELLS],
                                           fitted[SELECTION_MAX_SHELLS];
    gsl_matrix_view matrix = gsl_matrix_view_array(elements, shell_count, shell_count);
    gsl_vector_view solution = gsl_vector_view_array(fitted, shell_count);
    for (size_t i = 0; i < shell_count; i++) {
        double expected = compute_expected_count(shells, i, log_density);
        target[i] = log_density[i] + fmin(shells->tracer_counts[i] / expected - 1, 3);
        weight[i] =
            is_edge_shell(shells, i) ? 1e-6 : 1 / compute_relative_variance(shells, i, expected);
        elements[i * shell_count + i] = weight[i];
        fitted[i] = weight[i] * target[i];
    }
    add_penalty(&matrix.matrix, penalty_weight);
    gsl_linalg_cholesky_decomp1(&matrix.matrix);
    gsl_linalg_cholesky_svx(&matrix.matrix, &solution.vector);

    double score = -fmax((double)shell_count - DIFFERENCE_ORDER, 0) * log(penalty_weight);
    for (size_t i = 0; i < shell_count; i++) {
        score +=
            weight[i] * target[i] * (target[i] - fitted[i]); /* weighted residual plus penalty */
        score += 2 * log(elements[i * shell_count + i]) - log(weight[i]);
        log_density[i] = fitted[i];
    }
    return score;
}

static void fit_shells(const radial_histogram_t *shells, double *best_log_density)
{
    double log_density[SELECTION_MAX_SHELLS], best_score = INFINITY;
    for (size_t i = 0; i < shells->shell_count; i++)
        best_log_density[i] = log_density[i] =
            log((shells->tracer_counts[i] + 0.5) / fmax(shells->volumes[i], 1));
    for (int decade = 7; decade >= -1; decade--) {
        double score = 0;
        for (int step = 0; step < 12; step++)
            score = run_irls_step(shells, pow(10, decade), log_density);
        if (score < best_score) {
            best_score = score;
            memcpy(best_log_density, log_density, shells->shell_count * sizeof *best_log_density);
        }
    }
}

void radial_selection_set_density(radial_selection_t *selection,
                                  const double density[SELECTION_NODE_COUNT])
{
    double max_density = 0;
    for (size_t node = 0; node < SELECTION_NODE_COUNT; node++)
        max_density = fmax(max_density, density[node]);
    for (size_t node = 0; node < SELECTION_NODE_COUNT; node++)
        selection->density[node] = max_density > 0 ? (float)(density[node] / max_density) : 0;
}

void radial_selection_fit_histogram(radial_selection_t *selection, const radial_histogram_t *shells)
{
    double log_density[SELECTION_MAX_SHELLS] = {}, density[SELECTION_NODE_COUNT];
    if (shells->shell_count > 1)
        fit_shells(shells, log_density);
    correct_edge_shell(shells, 0, log_density);
    correct_edge_shell(shells, shells->shell_count - 1, log_density);
    selection->free_parameter_count =
        shells->is_clustered && shells->shell_count > 1 ? SELECTION_MAX_FREE_PARAMETERS : 1;
    for (size_t node = 0; node < SELECTION_NODE_COUNT; node++) {
        double position = (double)(node * shells->shell_count) / (SELECTION_NODE_COUNT - 1) - 0.5;
        density[node] = exp(interpolate_uniform_table(log_density, shells->shell_count, position));
    }
    radial_selection_set_density(selection, density);
}

selection_residual_t radial_selection_compare(const radial_selection_t *selection, double exponent,
                                              const radial_histogram_t *shells)
{
    double expected[SELECTION_MAX_SHELLS], total_expected = 0, total_count = 0;
    for (size_t i = 0; i < shells->shell_count; i++) {
        double distance = radial_selection_get_shell_distance(selection, i, shells->shell_count);
        expected[i] = shells->volumes[i] * radial_selection_evaluate(selection, distance) *
                      pow(distance, exponent);
        total_expected += expected[i];
        total_count += shells->tracer_counts[i];
    }
    double total_weight = 0, sum = 0, sum_of_squares = 0;
    size_t shell_count = 0;
    for (size_t i = 0; total_expected > 0 && i < shells->shell_count; i++) {
        if (is_edge_shell(shells, i))
            continue;
        double count = shells->tracer_counts[i] + 0.5;
        double expected_count = expected[i] * total_count / total_expected + 0.5;
        double weight = 1 / compute_relative_variance(shells, i, sqrt(count * expected_count));
        total_weight += weight;
        sum += weight * log(count / expected_count);
        sum_of_squares += weight * pow(log(count / expected_count), 2);
        shell_count++;
    }
    if (shell_count == 0)
        return (selection_residual_t){};
    double chi_square = fmax(sum_of_squares - sum * sum / total_weight, 0);
    return (selection_residual_t){chi_square, shell_count, sqrt(chi_square / total_weight)};
}
