#include "spn/inference/missing_values.h"

#include "spn/gaussian/truncated_normal.h"

#include <string.h>

#define FOR_LANES() _Pragma("omp simd") for (size_t lane = 0; lane < SPN_LANES; lane++)

typedef double lane_column_t[SPN_MAX_LEAF_LATENTS + 1][SPN_LANES];

ALWAYS_INLINE size_t get_packed_index(size_t i, size_t j)
{
    return MAX(i, j) * (MAX(i, j) + 1) / 2 + MIN(i, j);
}

/* Appends to each lane's list the positions whose observation is `kind`. To avoid branches, every
 * position is written at the end of every list, and only the matching lanes increment their
 * count. */
ALWAYS_INLINE void append_positions(spn_missing_conditional_t *conditional,
                                    const spn_block_t *block, const spn_leaf_factor_t *factor,
                                    spn_observation_kind_t kind)
{
    for (size_t position = 0; position < factor->point_count; position++) {
        size_t offset = (size_t)factor->variables[position] * SPN_LANES;
        uint8_t has_kind[SPN_LANES];
        uint8_t has_any = 0;
#pragma omp simd reduction(| : has_any)
        for (size_t lane = 0; lane < SPN_LANES; lane++)
            has_any |= has_kind[lane] =
                spn_classify_observation(block->low[offset + lane], block->high[offset + lane]) ==
                kind;
        for (size_t missing_index = 0;
             has_any &&
             missing_index <= MIN(position + conditional->max_interval_count, factor->point_count);
             missing_index++) {
            FOR_LANES()
            {
                uint8_t previous = conditional->positions[missing_index][lane];
                conditional->positions[missing_index][lane] =
                    conditional->counts[lane] == (uint8_t)missing_index ? (uint8_t)position
                                                                        : previous;
            }
        }
        FOR_LANES() conditional->counts[lane] += has_kind[lane];
    }
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        conditional->max_count = MAX(conditional->max_count, (size_t)conditional->counts[lane]);
}

/* Fills the triangle with P[m][m], and its last row with -P[m][points] r. */
ALWAYS_INLINE void build_linear_system(spn_missing_conditional_t *conditional,
                                       const spn_block_t *block, const spn_leaf_factor_t *factor)
{
    size_t size = factor->point_count;
    alignas(64) lane_column_t residuals;
    alignas(64) lane_column_t right_hand_sides;
    for (size_t position = 0; position < size; position++) {
        const double *low = block->low + (size_t)factor->variables[position] * SPN_LANES;
        const double *high = block->high + (size_t)factor->variables[position] * SPN_LANES;
        double mean = factor->mean[position];
        FOR_LANES()
        {
            conditional->latents[position][lane] = low[lane];
            residuals[position][lane] =
                spn_classify_observation(low[lane], high[lane]) == SPN_OBSERVED_POINT
                    ? low[lane] - mean
                    : 0;
        }
    }
    for (size_t i = 0; i < size; i++) {
        double right_hand_side[SPN_LANES] = {};
        for (size_t j = 0; j < size; j++) {
            SPN_PREVENT_UNROLL_AND_JAM();
            FOR_LANES()
            right_hand_side[lane] -= factor->precision[i * size + j] * residuals[j][lane];
        }
        FOR_LANES() right_hand_sides[i][lane] = right_hand_side[lane];
    }
    memset(conditional->triangle, 0,
           get_packed_index(conditional->max_count + 1, 0) * sizeof *conditional->triangle);
    for (size_t i = 0; i < conditional->max_count; i++) {
        FOR_LANES() conditional->triangle[get_packed_index(i, i)][lane] = 1;
    }
    for (size_t lane = 0; lane < SPN_LANES; lane++) {
        for (size_t i = 0, index = 0; i < conditional->counts[lane]; i++) {
            const double *row = factor->precision + conditional->positions[i][lane] * size;
            for (size_t j = 0; j <= i; j++)
                conditional->triangle[index++][lane] = row[conditional->positions[j][lane]];
            conditional->triangle[get_packed_index(conditional->max_count, i)][lane] =
                right_hand_sides[conditional->positions[i][lane]][lane];
        }
    }
}

/* Subtracts scales * column * column' from the first `row_count` rows of the triangle. Sets
 * `column` to the column of `pivot` before the update. */
ALWAYS_INLINE void downdate_triangle(spn_missing_conditional_t *conditional, size_t pivot,
                                     size_t row_count, const double *scales, lane_column_t column)
{
    for (size_t i = 0; i < row_count; i++)
        memcpy(column[i], conditional->triangle[get_packed_index(i, pivot)], sizeof column[i]);
    for (size_t i = 0, index = 0; i < row_count; i++) {
        double scaled[SPN_LANES];
        FOR_LANES() scaled[lane] = scales[lane] * column[i][lane];
        for (size_t j = 0; j <= i; j++, index++) {
            SPN_PREVENT_UNROLL_AND_JAM();
            FOR_LANES() conditional->triangle[index][lane] -= scaled[lane] * column[j][lane];
        }
    }
}

/* Applies the sweep operator to every pivot, which yields the negated inverse and solves for the
 * last row. Multiplying by the inverse instead would lose the precision that keeps the means on
 * collinear relations. */
ALWAYS_INLINE void sweep_pivots(spn_missing_conditional_t *conditional)
{
    alignas(64) lane_column_t column;
    FOR_LANES() conditional->log_corrections[lane] = conditional->counts[lane] * SPN_LOG_SQRT_2PI;
    for (size_t pivot = 0; pivot < conditional->max_count; pivot++) {
        double inverse_pivots[SPN_LANES];
        FOR_LANES()
        {
            inverse_pivots[lane] =
                1 / (fabs(conditional->triangle[get_packed_index(pivot, pivot)][lane]) + 1e-300);
            conditional->log_corrections[lane] += 0.5 * log(inverse_pivots[lane]);
        }
        downdate_triangle(conditional, pivot, conditional->max_count + 1, inverse_pivots, column);
        FOR_LANES() column[pivot][lane] = -1;
        for (size_t i = 0; i <= conditional->max_count; i++) {
            FOR_LANES()
            conditional->triangle[get_packed_index(i, pivot)][lane] =
                column[i][lane] * inverse_pivots[lane];
        }
    }
    for (size_t index = 0; index < get_packed_index(conditional->max_count, 0); index++) {
        FOR_LANES() conditional->triangle[index][lane] *= -1;
    }
}

static void fill_means(spn_missing_conditional_t *conditional, const spn_leaf_factor_t *factor)
{
    for (size_t lane = 0; lane < SPN_LANES; lane++) {
        for (size_t i = 0; i < conditional->counts[lane]; i++) {
            size_t position = conditional->positions[i][lane];
            conditional->latents[position][lane] =
                factor->mean[position] +
                conditional->triangle[get_packed_index(conditional->max_count, 0) + i][lane];
        }
    }
}

VECTORISED void spn_missing_condition_on_points(spn_missing_conditional_t *conditional,
                                                const spn_pass_t *pass, size_t node)
{
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    memset(conditional, 0, offsetof(spn_missing_conditional_t, log_corrections));
    append_positions(conditional, pass->block, factor, SPN_OBSERVED_INTERVAL);
    conditional->max_interval_count = conditional->max_count;
    memcpy(conditional->interval_counts, conditional->counts, sizeof conditional->counts);
    append_positions(conditional, pass->block, factor, SPN_OBSERVED_NONE);
    build_linear_system(conditional, pass->block, factor);
    sweep_pivots(conditional);
    fill_means(conditional, factor);
}

/* Applies a Kalman update from the truncated moments of the latent `missing_index`. Lanes in which
 * it is unobserved do not change. */
ALWAYS_INLINE void apply_interval(spn_missing_conditional_t *conditional, const spn_block_t *block,
                                  const spn_leaf_factor_t *factor, size_t missing_index)
{
    double inverse_sds[SPN_LANES];
    double bounds[2][SPN_LANES];
    FOR_LANES()
    inverse_sds[lane] =
        1 / sqrt(fabs(conditional->triangle[get_packed_index(missing_index, missing_index)][lane]) +
                 1e-300);
    for (size_t lane = 0; lane < SPN_LANES; lane++) {
        size_t position = conditional->positions[missing_index][lane];
        size_t index = (size_t)factor->variables[position] * SPN_LANES + lane;
        double mean =
            factor->mean[position] +
            conditional->triangle[get_packed_index(conditional->max_count, missing_index)][lane];
        bool is_bounded = missing_index < conditional->interval_counts[lane];
        bounds[0][lane] = is_bounded ? (block->low[index] - mean) * inverse_sds[lane] : -INFINITY;
        bounds[1][lane] = is_bounded ? (block->high[index] - mean) * inverse_sds[lane] : INFINITY;
    }
    double log_masses[SPN_LANES];
    double mean_shifts[SPN_LANES];
    double downdate_scales[SPN_LANES];
    spn_truncate_normals(SPN_LANES, bounds[0], bounds[1], log_masses, mean_shifts, downdate_scales);
    FOR_LANES()
    {
        conditional->log_corrections[lane] += log_masses[lane];
        mean_shifts[lane] *= inverse_sds[lane];
        downdate_scales[lane] = (1 - downdate_scales[lane]) * inverse_sds[lane] * inverse_sds[lane];
    }
    alignas(64) lane_column_t column;
    downdate_triangle(conditional, missing_index, conditional->max_count, downdate_scales, column);
    for (size_t i = 0; i < conditional->max_count; i++) {
        FOR_LANES()
        conditional->triangle[get_packed_index(conditional->max_count, i)][lane] +=
            mean_shifts[lane] * column[i][lane];
    }
}

VECTORISED void spn_missing_apply_intervals(spn_missing_conditional_t *conditional,
                                            const spn_pass_t *pass, size_t node)
{
    const spn_leaf_factor_t *factor = &pass->factors->leaves[node];
    for (size_t missing_index = 0; missing_index < conditional->max_interval_count; missing_index++)
        apply_interval(conditional, pass->block, factor, missing_index);
    if (conditional->max_interval_count)
        fill_means(conditional, factor);
}

void spn_missing_get_variances(const spn_missing_conditional_t *conditional, size_t latent_count,
                               double *variances)
{
    memset(variances, 0, latent_count * SPN_LANES * sizeof *variances);
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        for (size_t i = 0; i < conditional->counts[lane]; i++)
            variances[(size_t)conditional->positions[i][lane] * SPN_LANES + lane] =
                MAX(conditional->triangle[get_packed_index(i, i)][lane], 0);
}

void spn_missing_add_covariances(const spn_missing_conditional_t *conditional,
                                 const double *weights, size_t latent_count, double *sums)
{
    for (size_t lane = 0; lane < SPN_LANES; lane++) {
        for (size_t i = 0, index = 0; weights[lane] > 0 && i < conditional->counts[lane]; i++) {
            for (size_t j = 0; j <= i; j++) {
                size_t first_position = conditional->positions[i][lane];
                size_t second_position = conditional->positions[j][lane];
                sums[MAX(first_position, second_position) * latent_count +
                     MIN(first_position, second_position)] +=
                    weights[lane] * conditional->triangle[index++][lane];
            }
        }
    }
}
