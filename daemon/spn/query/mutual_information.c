/* Mutual information is the expectation of ln p(x, y) / (p(x) p(y)). It is enumerated for two
 * categorical variables, and averaged over posterior samples otherwise. */
#include "spn/query/mutual_information.h"

#include "spn/inference/batch.h"
#include "spn/query/marginalization.h"
#include "spn/query/sampling.h"

#include <gsl/gsl_statistics_double.h>

static constexpr size_t SAMPLE_COUNT = 4000;
static constexpr size_t QUADRATURE_SAMPLE_COUNT = 200; /* if each density needs quadrature */
static constexpr size_t MAX_ENUMERATED_PAIRS = 4096;

/* Bit masks that select which of the two variables are scored. */
static constexpr size_t MASK_FIRST = 1;
static constexpr size_t MASK_SECOND = 2;
static constexpr size_t MASK_BOTH = 3;

typedef struct {
    const spn_posterior_t *posterior;
    const size_t *variables;
    size_t row_count;
    double **columns; /* by variable */
    spn_usage_t *usages;
    spn_condition_t *event;
} value_pairs_t;

/* Returns whether spn_run_batch is exact here: all evidence must be single values, and at most one
 * variable may be a count. */
static bool can_score_in_batch(const value_pairs_t *pairs)
{
    const spn_model_t *model = pairs->posterior->model;
    size_t integer_count = 0;
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_condition_t *condition = &pairs->posterior->evidence[i];
        bool is_target = i == pairs->variables[0] || i == pairs->variables[1];
        if (condition->kind != SPN_CONDITION_NONE &&
            (is_target || !spn_condition_is_value(condition)))
            return false;
        integer_count +=
            model->variables[i].is_integer && (is_target || condition->kind != SPN_CONDITION_NONE);
    }
    return integer_count <= 1;
}

static bool score_in_batch(const value_pairs_t *pairs, unsigned mask, double *log_densities,
                           const execution_context_t *execution, error_info_t *error)
{
    for (size_t i = 0; i < 2; i++)
        pairs->usages[pairs->variables[i]] = mask >> i & 1 ? SPN_USAGE_SCORED : SPN_USAGE_NONE;
    spn_batch_t batch = {.model = pairs->posterior->model,
                         .row_count = pairs->row_count,
                         .usages = pairs->usages,
                         .values = (const double *const *)pairs->columns,
                         .log_densities = log_densities};
    bool ok = spn_run_batch(&batch, execution, error);
    for (size_t row = 0; row < pairs->row_count; row++)
        log_densities[row] -= pairs->posterior->log_mass;
    return ok;
}

static bool score_by_row(const value_pairs_t *pairs, unsigned mask, double *log_densities,
                         const execution_context_t *execution, error_info_t *error)
{
    for (size_t row = 0; row < pairs->row_count; row++) {
        for (size_t i = 0; i < 2; i++) {
            size_t variable = pairs->variables[i];
            pairs->event[variable] = mask >> i & 1
                                         ? spn_make_value_condition(&pairs->columns[variable][row])
                                         : (spn_condition_t){};
        }
        spn_probability_t result;
        if (!execution_check_cancellation(execution, error) ||
            !spn_compute_probability(pairs->posterior, pairs->event, &result, error))
            return false;
        log_densities[row] = result.log_density;
    }
    return true;
}

/* Fills a constant column for each given variable, since a batch takes evidence by row. */
static void broadcast_evidence(const value_pairs_t *pairs, arena_t *arena)
{
    for (size_t i = 0; i < pairs->posterior->model->variable_count; i++) {
        const spn_condition_t *condition = &pairs->posterior->evidence[i];
        if (condition->kind == SPN_CONDITION_NONE)
            continue;
        pairs->usages[i] = SPN_USAGE_GIVEN;
        pairs->columns[i] = ARENA_NEW_ARRAY(arena, double, pairs->row_count);
        for (size_t row = 0; pairs->columns[i] && row < pairs->row_count; row++)
            pairs->columns[i][row] = condition->values[0];
    }
}

/* Fills log_densities[mask - 1][row], conditional on the evidence. */
static bool score_pairs(const value_pairs_t *pairs, double *log_densities, arena_t *arena,
                        const execution_context_t *execution, error_info_t *error)
{
    bool is_batch = can_score_in_batch(pairs);
    if (is_batch)
        broadcast_evidence(pairs, arena);
    bool ok = !arena->failed || fail_no_memory(error);
    for (unsigned mask = MASK_FIRST; ok && mask <= MASK_BOTH; mask++)
        ok = (is_batch ? score_in_batch : score_by_row)(
            pairs, mask, log_densities + (mask - 1) * pairs->row_count, execution, error);
    return ok;
}

static bool average_log_ratios(const spn_posterior_t *posterior, const size_t variables[2],
                               uint64_t seed, double *information, double *standard_error,
                               const execution_context_t *execution, error_info_t *error)
{
    const spn_model_t *model = posterior->model;
    const spn_variable_t *first_variable = &model->variables[variables[0]];
    const spn_variable_t *second_variable = &model->variables[variables[1]];
    bool is_enumerated =
        first_variable->scale == SPN_SCALE_NONE && second_variable->scale == SPN_SCALE_NONE &&
        first_variable->level_count * second_variable->level_count <= MAX_ENUMERATED_PAIRS;
    size_t row_count = posterior->relative_error > 0 || posterior->region_count > 4
                           ? QUADRATURE_SAMPLE_COUNT
                           : SAMPLE_COUNT;
    row_count =
        is_enumerated ? first_variable->level_count * second_variable->level_count : row_count;
    arena_t arena = {};
    value_pairs_t pairs = {posterior,
                           variables,
                           row_count,
                           ARENA_NEW_ARRAY(&arena, double *, model->variable_count),
                           ARENA_NEW_ARRAY(&arena, spn_usage_t, model->variable_count),
                           ARENA_NEW_ARRAY(&arena, spn_condition_t, model->variable_count)};
    double *terms = ARENA_NEW_ARRAY(&arena, double, MASK_BOTH *row_count);
    for (size_t i = 0; pairs.columns && i < 2; i++)
        pairs.columns[variables[i]] = ARENA_NEW_ARRAY(&arena, double, row_count);
    bool ok = (pairs.columns && !arena.failed) || fail_no_memory(error);
    for (size_t row = 0; ok && is_enumerated && row < row_count; row++) {
        pairs.columns[variables[0]][row] =
            first_variable->levels[row % first_variable->level_count];
        pairs.columns[variables[1]][row] =
            second_variable->levels[row / first_variable->level_count];
    }
    ok = ok &&
         (is_enumerated ||
          spn_sample_posterior(posterior, seed, 0, row_count, pairs.columns, execution, error)) &&
         score_pairs(&pairs, terms, &arena, execution, error);
    for (size_t row = 0; ok && row < row_count; row++) {
        double joint_log_density = terms[(MASK_BOTH - 1) * row_count + row];
        double log_ratio = joint_log_density - terms[(MASK_FIRST - 1) * row_count + row] -
                           terms[(MASK_SECOND - 1) * row_count + row];
        terms[row] =
            isinf(joint_log_density)
                ? 0
                : log_ratio * (is_enumerated ? exp(joint_log_density) * (double)row_count : 1);
    }
    if (ok) {
        *information = fmax(gsl_stats_mean(terms, 1, row_count), 0);
        *standard_error =
            is_enumerated ? 0 : gsl_stats_sd(terms, 1, row_count) / sqrt((double)row_count);
    }
    arena_release(&arena);
    return ok;
}

bool spn_compute_mutual_information(const spn_posterior_t *posterior, const size_t variables[2],
                                    uint64_t seed, double *information, double *standard_error,
                                    const execution_context_t *execution, error_info_t *error)
{
    spn_marginalization_t marginalization;
    bool ok = spn_marginalization_create(&marginalization, posterior, variables, 2, error) &&
              average_log_ratios(marginalization.posterior, marginalization.targets, seed,
                                 information, standard_error, execution, error);
    spn_marginalization_release(&marginalization);
    return ok;
}
