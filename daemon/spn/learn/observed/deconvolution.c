#include "spn/learn/observed/deconvolution.h"

#include "common/macros.h"
#include "spn/gaussian/cholesky.h"
#include "spn/learn/observed/noisy_conditioning.h"

#include <gsl/gsl_cblas.h>
#include <string.h>

static constexpr size_t MAX_CYCLES = 150;
static constexpr double VARIANCE_FLOOR = 1e-9;
/* Each covariance has one pseudo-observation of this fraction of the total covariance. */
static constexpr double PRIOR_COVARIANCE_FRACTION = 0.05;
static constexpr double STATE_PSEUDO_COUNT = 0.1;
static constexpr double MIN_COMPONENT_MASS = 1e-3;
static constexpr double MIN_SELECTION_PROBABILITY = 1e-4;
static constexpr double MIN_LOG_LIKELIHOOD = -1e4;
static constexpr size_t CANCELLATION_ROWS = 4096;
static constexpr size_t MAX_MOMENTS = SPN_MAX_LEAF_LATENTS * (SPN_MAX_LEAF_LATENTS + 1UL);

typedef struct {
    const spn_deconvolution_t *problem;
    const spn_circuit_t *mixture;
    const execution_context_t *execution;
    size_t dimension, moment_count, component_count;
    size_t leaf_size;   /* parameters per component; the weights follow the last component */
    double *posteriors; /* [component][moment], of one row */
    double *sums;       /* in the layout of the parameters; moments are about 0 */
    double log_weights[SPN_MAX_DECONVOLVED_COMPONENTS];
    error_info_t error;
} deconvolver_t;

static size_t get_weight_index(const deconvolver_t *state, size_t component)
{
    return state->component_count * state->leaf_size + component;
}

static void add_moments(deconvolver_t *state, size_t component, double weight,
                        const double *moments)
{
    size_t dimension = state->dimension;
    double *sums = state->sums + component * state->leaf_size;
    state->sums[get_weight_index(state, component)] += weight;
    for (size_t i = 0; i < dimension; i++) {
        sums[i] += weight * moments[i];
        for (size_t j = 0; j <= i; j++)
            sums[(i + 1) * dimension + j] +=
                weight * (moments[(i + 1) * dimension + j] + moments[i] * moments[j]);
    }
}

/* Returns the index of the probability of the state at `edge` of the first leaf in `row`, or 0 if
 * there is none. */
static size_t find_state_parameter(const deconvolver_t *state, size_t edge, size_t row)
{
    const int16_t *states =
        state->problem->measurements->encoded->columns[state->mixture->edges[edge]].states;
    return states && states[row] >= 0 ? state->mixture->first_state[edge] + (size_t)states[row] : 0;
}

/* Conditions each component on `cells`, and on the states of `row` unless it is SIZE_MAX. Fills
 * `responsibilities`, and returns the log-likelihood. */
static double condition_components(deconvolver_t *state, const double *parameters,
                                   const spn_measurement_t *cells, size_t row,
                                   double *responsibilities)
{
    bool has_states = row != SIZE_MAX && state->leaf_size > state->moment_count;
    double max_term = -INFINITY;
    for (size_t k = 0; k < state->component_count; k++) {
        const double *leaf = parameters + k * state->leaf_size;
        double *posterior = state->posteriors + k * state->moment_count;
        memcpy(posterior, leaf, state->moment_count * sizeof *leaf);
        double term = spn_condition_on_measurements(state->problem->measurements, cells, posterior);
        for (size_t edge = 0; has_states && edge < state->mixture->variable_count; edge++) {
            size_t index = find_state_parameter(state, edge, row);
            term += index ? log(leaf[index]) : 0;
        }
        responsibilities[k] =
            state->log_weights[k] + (term > MIN_LOG_LIKELIHOOD ? term : MIN_LOG_LIKELIHOOD);
        max_term = MAX(max_term, responsibilities[k]);
    }
    double total = 0;
    for (size_t k = 0; k < state->component_count; k++)
        total += responsibilities[k] = exp(MAX(responsibilities[k] - max_term, -60));
    for (size_t k = 0; k < state->component_count; k++)
        responsibilities[k] /= total;
    return max_term + log(total);
}

static double add_row(deconvolver_t *state, const double *parameters, size_t row, double weight)
{
    double responsibilities[SPN_MAX_DECONVOLVED_COMPONENTS] = {};
    double log_likelihood = condition_components(
        state, parameters, state->problem->measurements->cells + row * state->dimension, row,
        responsibilities);
    for (size_t k = 0; k < state->component_count; k++) {
        add_moments(state, k, weight * responsibilities[k],
                    state->posteriors + k * state->moment_count);
        for (size_t edge = 0;
             state->leaf_size > state->moment_count && edge < state->mixture->variable_count;
             edge++) {
            size_t index = find_state_parameter(state, edge, row);
            if (index)
                state->sums[k * state->leaf_size + index] += weight * responsibilities[k];
        }
    }
    return weight * log_likelihood;
}

/* Adds the rows that `selection` removed for each `weight` that passed it: a population of weight /
 * P minus its selected part. Returns `weight` times ln P. */
static double add_removed_rows(deconvolver_t *state, const double *parameters,
                               const spn_measurement_t *selection, double weight)
{
    double responsibilities[SPN_MAX_DECONVOLVED_COMPONENTS] = {};
    double probability =
        exp(condition_components(state, parameters, selection, SIZE_MAX, responsibilities));
    double population = weight / fmax(probability, MIN_SELECTION_PROBABILITY);
    for (size_t k = 0; k < state->component_count; k++) {
        add_moments(state, k, population * parameters[get_weight_index(state, k)],
                    parameters + k * state->leaf_size);
        add_moments(state, k, -population * probability * responsibilities[k],
                    state->posteriors + k * state->moment_count);
    }
    return weight * log(weight / population);
}

static bool have_equal_errors(const spn_measurement_t *first, const spn_measurement_t *second,
                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (first[i].sd != second[i].sd)
            return false;
    return true;
}

static double run_e_step(deconvolver_t *state, const double *parameters)
{
    const spn_deconvolution_t *problem = state->problem;
    const spn_measurements_t *measurements = problem->measurements;
    memset(state->sums, 0, state->mixture->parameter_count * sizeof *state->sums);
    for (size_t k = 0; k < state->component_count; k++)
        state->log_weights[k] = log(parameters[get_weight_index(state, k)]);
    double log_likelihood = 0;
    double pending_weight = 0; /* of consecutive rows with equal errors */
    for (size_t i = 0; i < problem->row_count && !state->error.code; i++) {
        size_t row = problem->rows[i];
        double weight = measurements->encoded->weights ? measurements->encoded->weights[row] : 1;
        log_likelihood += add_row(state, parameters, row, weight);
        if (i % CANCELLATION_ROWS == 0)
            execution_check_cancellation(state->execution, &state->error);
        if (!measurements->selections)
            continue;
        const spn_measurement_t *selection = measurements->selections + row * state->dimension;
        pending_weight += weight;
        if (i + 1 < problem->row_count &&
            have_equal_errors(selection,
                              measurements->selections + problem->rows[i + 1] * state->dimension,
                              state->dimension))
            continue;
        log_likelihood -= add_removed_rows(state, parameters, selection, pending_weight);
        pending_weight = 0;
    }
    return log_likelihood;
}

/* Converts the lower triangle of raw `sums` with the total weight `mass` to a mean and a
 * covariance. */
static void center_moments(size_t dimension, const double *sums, double mass, double *moments)
{
    for (size_t i = 0; i < dimension; i++) {
        moments[i] = sums[i] / mass;
        for (size_t j = 0; j <= i; j++)
            moments[(i + 1) * dimension + j] = moments[(j + 1) * dimension + i] =
                sums[(i + 1) * dimension + j] / mass - moments[i] * moments[j];
    }
}

/* Replaces each component by its distribution of the predictors, times the regression of the other
 * latents on them in the `total` moments. Overwrites `total`. */
SPN_NOINLINE static void share_regression(const deconvolver_t *state, double *total,
                                          double *parameters)
{
    int size = (int)state->dimension;
    double *residual = total + size;
    double regression[MAX_MOMENTS] = {}; /* maps latents to their prediction */
    for (int pivot = 0; pivot < size; pivot++) {
        if (!(state->problem->predictor_mask >> pivot & 1))
            continue;
        double gains[SPN_MAX_LEAF_LATENTS];
        double innovation[SPN_MAX_LEAF_LATENTS];
        double variance = residual[pivot * size + pivot] + VARIANCE_FLOOR;
        for (int i = 0; i < size; i++) {
            gains[i] = residual[pivot * size + i] / variance;
            innovation[i] = (i == pivot) - regression[pivot * size + i];
        }
        cblas_dger(CblasRowMajor, size, size, 1, gains, 1, innovation, 1, regression, size);
        cblas_dger(CblasRowMajor, size, size, -variance, gains, 1, gains, 1, residual, size);
    }
    for (size_t k = 0; k < state->component_count; k++) {
        double *mean = parameters + k * state->leaf_size;
        double scratch[MAX_MOMENTS];
        for (int i = 0; i < size; i++) {
            scratch[i] = mean[i] - total[i];
            mean[i] = total[i];
        }
        cblas_dgemv(CblasRowMajor, CblasNoTrans, size, size, 1, regression, size, scratch, 1, 1,
                    mean, 1);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, regression,
                    size, mean + size, size, 0, scratch, size);
        memcpy(mean + size, residual, state->dimension * state->dimension * sizeof *mean);
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, size, 1, scratch, size,
                    regression, size, 1, mean + size, size);
    }
}

static void update_state_probabilities(const deconvolver_t *state, size_t component,
                                       double *parameters)
{
    const spn_circuit_t *mixture = state->mixture;
    for (size_t edge = 0; edge < mixture->variable_count; edge++) {
        size_t count = spn_count_states(&mixture->variables[mixture->edges[edge]]);
        size_t first = component * state->leaf_size + mixture->first_state[edge];
        double total = 0;
        for (size_t i = first; count > 1 && i < first + count; i++)
            total += state->sums[i] + STATE_PSEUDO_COUNT;
        for (size_t i = first; count > 1 && i < first + count; i++)
            parameters[i] = (state->sums[i] + STATE_PSEUDO_COUNT) / total;
    }
}

static void run_m_step(const deconvolver_t *state, double *parameters)
{
    size_t dimension = state->dimension;
    double total[MAX_MOMENTS] = {};
    double total_mass = 0;
    for (size_t k = 0; k < state->component_count; k++) {
        total_mass += fmax(state->sums[get_weight_index(state, k)], MIN_COMPONENT_MASS);
        cblas_daxpy((int)state->moment_count, 1, state->sums + k * state->leaf_size, 1, total, 1);
    }
    center_moments(dimension, total, total_mass, total);
    for (size_t k = 0; k < state->component_count; k++) {
        double mass = fmax(state->sums[get_weight_index(state, k)], MIN_COMPONENT_MASS);
        double *moments = parameters + k * state->leaf_size;
        parameters[get_weight_index(state, k)] = mass / total_mass;
        center_moments(dimension, state->sums + k * state->leaf_size, mass, moments);
        for (size_t i = dimension; state->component_count > 1 && i < state->moment_count; i++)
            moments[i] = (mass * moments[i] + PRIOR_COVARIANCE_FRACTION * total[i]) / (mass + 1);
        update_state_probabilities(state, k, parameters);
    }
    if (state->problem->predictor_mask)
        share_regression(state, total, parameters);
    for (size_t k = 0; k < state->component_count; k++)
        for (size_t i = 0; i < dimension; i++)
            parameters[k * state->leaf_size + (i + 1) * dimension + i] += VARIANCE_FLOOR;
}

/* Writes the update of `parameters` to `next`, and returns the log-likelihood of `parameters`. */
static double run_iteration(deconvolver_t *state, const double *parameters, double *next)
{
    double log_likelihood = run_e_step(state, parameters);
    run_m_step(state, next);
    return log_likelihood;
}

static bool are_valid_parameters(const deconvolver_t *state, const double *parameters)
{
    for (size_t k = 0; k < state->component_count; k++) {
        const double *leaf = parameters + k * state->leaf_size;
        double lower[MAX_MOMENTS];
        bool is_valid = parameters[get_weight_index(state, k)] > 0 &&
                        spn_compute_cholesky(leaf + state->dimension, state->dimension, nullptr,
                                             state->dimension, lower);
        for (size_t i = 0; is_valid && i < state->leaf_size; i++)
            is_valid = isfinite(leaf[i]) && (i < state->moment_count || leaf[i] > 0);
        if (!is_valid)
            return false;
    }
    return true;
}

/* Sets `result` to the valid SQUAREM extrapolation of three successive `iterates` with the longest
 * step up to `max_step`. Returns that step. */
static double extrapolate_iterates(const deconvolver_t *state, double *const iterates[3],
                                   double max_step, double *result)
{
    size_t count = state->mixture->parameter_count;
    double norms[2] = {0, 1e-300};
    for (size_t i = 0; i < count; i++) {
        norms[0] += pow(iterates[1][i] - iterates[0][i], 2);
        norms[1] += pow(iterates[2][i] - 2 * iterates[1][i] + iterates[0][i], 2);
    }
    double step = fmin(sqrt(norms[0] / norms[1]), max_step);
    while (step > 1) {
        for (size_t i = 0; i < count; i++)
            result[i] = iterates[0][i] + 2 * step * (iterates[1][i] - iterates[0][i]) +
                        step * step * (iterates[2][i] - 2 * iterates[1][i] + iterates[0][i]);
        if (are_valid_parameters(state, result))
            return step;
        step /= 2;
    }
    memcpy(result, iterates[2], count * sizeof *result);
    return 1;
}

/* Runs cycles of two iterations, an extrapolation and a third iteration, until two successive
 * cycles gain less than the tolerance. `scratch` holds three sets of parameters. */
static double run_cycles(deconvolver_t *state, double *parameters, double *scratch)
{
    size_t count = state->mixture->parameter_count;
    double *iterates[] = {parameters, scratch, scratch + count};
    double *extrapolated = scratch + 2 * count;
    double max_step = 4;
    double log_likelihood = -INFINITY;
    for (size_t cycle = 0, stalled_count = 0; cycle < MAX_CYCLES && !state->error.code; cycle++) {
        double previous = log_likelihood;
        log_likelihood = run_iteration(state, parameters, iterates[1]);
        stalled_count =
            log_likelihood - previous > state->problem->tolerance ? 0 : stalled_count + 1;
        if (stalled_count == 2 || !are_valid_parameters(state, iterates[1]))
            break;
        double second = run_iteration(state, iterates[1], iterates[2]);
        if (!are_valid_parameters(state, iterates[2]))
            break;
        double step = extrapolate_iterates(state, iterates, max_step, extrapolated);
        bool is_accepted = run_iteration(state, extrapolated, parameters) >= second &&
                           are_valid_parameters(state, parameters);
        if (!is_accepted)
            memcpy(parameters, iterates[2], count * sizeof *parameters);
        max_step = is_accepted ? fmax(max_step, 3 * step) : fmax(step / 3, 2);
    }
    return log_likelihood;
}

bool spn_deconvolve_mixture(const spn_deconvolution_t *problem, const spn_circuit_t *mixture,
                            double *parameters, double *log_likelihood,
                            const execution_context_t *execution, error_info_t *error)
{
    size_t dimension = problem->measurements->latent_count;
    size_t count = mixture->parameter_count;
    double *memory = calloc(5 * count, sizeof *memory);
    if (!memory)
        return fail_no_memory(error);
    deconvolver_t state = {.problem = problem,
                           .mixture = mixture,
                           .execution = execution,
                           .dimension = dimension,
                           .moment_count = dimension * (dimension + 1),
                           .component_count = mixture->node_count - 1,
                           .leaf_size = mixture->nodes[0].parameter_count,
                           .posteriors = memory,
                           .sums = memory + count};
    *log_likelihood = run_cycles(&state, parameters, memory + 2 * count);
    free(memory);
    if (state.error.code)
        *error = state.error;
    return !state.error.code;
}
