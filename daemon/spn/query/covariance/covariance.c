/* Uses Hermite series where they apply (covariance_hermite.c). With intervals, integer targets, or
 * zeros under log10, uses Monte Carlo estimates with batch-means standard errors. */
#include "spn/query/covariance/covariance.h"

#include "spn/query/covariance/covariance_hermite.h"
#include "spn/query/marginalization.h"
#include "spn/query/sampling.h"

static constexpr size_t BATCH_COUNT = 20;
static constexpr size_t BATCH_ROWS = 10000;

/* One target's draws in one batch. */
typedef struct {
    double *offsets; /* relative to the first finite draw, to avoid cancellation */
    double *weights; /* 1, or 0 with an offset of 0 where the draw is not finite */
} target_draws_t;

VECTORISED static void center_draws(const spn_covariance_t *covariance, size_t target,
                                    target_draws_t draws)
{
    double *values = draws.offsets;
    spn_covariance_transform_values(covariance, target, BATCH_ROWS, values);
    size_t first_finite = 0;
    while (first_finite + 1 < BATCH_ROWS && !isfinite(values[first_finite]))
        first_finite++;
    double origin = values[first_finite];
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        draws.weights[row] = fabs(values[row]) < INFINITY;
        values[row] = fabs(values[row]) < INFINITY ? values[row] - origin : 0;
    }
}

/* Accumulates one batch's covariance of two targets, its square, and their correlation, at
 * `matrix_index`. */
VECTORISED static void accumulate_pair(const spn_covariance_t *covariance, size_t matrix_index,
                                       target_draws_t x_draws, target_draws_t y_draws)
{
    double count = 0;
    double sum_x = 0;
    double sum_y = 0;
    double sum_xx = 0;
    double sum_yy = 0;
    double sum_xy = 0;
#pragma omp simd reduction(+ : count, sum_x, sum_y, sum_xx, sum_yy, sum_xy)
    for (size_t row = 0; row < BATCH_ROWS; row++) {
        double x = x_draws.offsets[row] * y_draws.weights[row];
        double y = y_draws.offsets[row] * x_draws.weights[row];
        count += x_draws.weights[row] * y_draws.weights[row];
        sum_x += x;
        sum_y += y;
        sum_xx += x * x;
        sum_yy += y * y;
        sum_xy += x * y;
    }
    sum_xy -= sum_x * sum_y / count;
    double batch_covariance = sum_xy / (count - 1);
    covariance->covariances[matrix_index] += batch_covariance / BATCH_COUNT;
    covariance->errors[matrix_index] += batch_covariance * batch_covariance / BATCH_COUNT;
    covariance->correlations[matrix_index] +=
        sum_xy /
        (sqrt(sum_xx - sum_x * sum_x / count) * sqrt(sum_yy - sum_y * sum_y / count) * BATCH_COUNT);
}

static bool estimate_by_sampling(const spn_posterior_t *posterior,
                                 const spn_covariance_t *covariance,
                                 const execution_context_t *execution, error_info_t *error)
{
    size_t target_count = covariance->variable_count;
    spn_marginalization_t marginalization;
    bool ok = spn_marginalization_create(&marginalization, posterior, covariance->variables,
                                         target_count, error);
    arena_t arena = {};
    double **columns = ARENA_NEW_ARRAY(&arena, double *, posterior->model->variable_count);
    target_draws_t draws[SPN_MAX_COVARIANCE_TARGETS];
    for (size_t i = 0; ok && columns && i < target_count; i++) {
        draws[i] = (target_draws_t){ARENA_NEW_ARRAY(&arena, double, BATCH_ROWS),
                                    ARENA_NEW_ARRAY(&arena, double, BATCH_ROWS)};
        columns[marginalization.targets[i]] = draws[i].offsets;
    }
    ok = ok && ((columns && !arena.failed) || fail_no_memory(error));
    for (size_t batch = 0; ok && batch < BATCH_COUNT; batch++) {
        ok = spn_sample_posterior(marginalization.posterior, covariance->seed, batch * BATCH_ROWS,
                                  BATCH_ROWS, columns, execution, error);
        for (size_t i = 0; ok && i < target_count; i++) {
            spn_mask_fill_values(&posterior->model->variables[covariance->variables[i]], BATCH_ROWS,
                                 draws[i].offsets);
            center_draws(covariance, i, draws[i]);
            for (size_t j = 0; j <= i; j++)
                accumulate_pair(covariance, i * target_count + j, draws[i], draws[j]);
        }
    }
    for (size_t matrix_index = 0; matrix_index < target_count * target_count; matrix_index++) {
        double variance =
            covariance->errors[matrix_index] - pow(covariance->covariances[matrix_index], 2);
        covariance->errors[matrix_index] = sqrt(fabs(variance) / (BATCH_COUNT - 1));
    }
    arena_release(&arena);
    spn_marginalization_release(&marginalization);
    return ok;
}

VECTORISED void spn_covariance_transform_values(const spn_covariance_t *covariance, size_t target,
                                                size_t count, double *values)
{
    double clip_limit = covariance->clip_limits[target];
    if (covariance->use_log10) {
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            values[i] = log10(values[i]);
    } else {
        for (size_t i = 0; i < count; i++)
            values[i] = isnan(values[i]) ? NAN : MIN(MAX(values[i], -clip_limit), clip_limit);
    }
}

static bool set_clip_limits(const spn_posterior_t *posterior, spn_covariance_t *covariance,
                            error_info_t *error)
{
    spn_marginal_t marginal = {};
    bool ok = true;
    for (size_t i = 0; ok && !covariance->use_log10 && i < covariance->variable_count; i++) {
        covariance->clip_limits[i] = INFINITY;
        ok = spn_compute_marginal(posterior, covariance->variables[i], &marginal, error);
        if (ok && marginal.continuous_mass > 0) {
            double typical_value =
                spn_decode_value(marginal.variable, spn_compute_latent_moments(&marginal).mean);
            covariance->clip_limits[i] = spn_get_clip_limit(marginal.variable, typical_value);
        }
    }
    spn_marginal_release(&marginal);
    return ok;
}

bool spn_compute_covariance(const spn_posterior_t *posterior, spn_covariance_t *covariance,
                            const execution_context_t *execution, error_info_t *error)
{
    size_t target_count = covariance->variable_count;
    covariance->is_exact = spn_has_hermite_covariance(posterior, covariance);
    if (!set_clip_limits(posterior, covariance, error) ||
        !(covariance->is_exact ? spn_sum_hermite_covariance(posterior, covariance, error)
                               : estimate_by_sampling(posterior, covariance, execution, error)))
        return false;
    double *matrices[] = {covariance->covariances, covariance->correlations, covariance->errors};
    for (size_t matrix = 0; matrix < ARRAY_SIZE(matrices); matrix++)
        for (size_t i = 0; i < target_count; i++)
            for (size_t j = 0; j < i; j++)
                matrices[matrix][j * target_count + i] = matrices[matrix][i * target_count + j];
    return true;
}
