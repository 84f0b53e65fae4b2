#include "spn/inference/encoding.h"

#include "compute/simd.h"

#include <stdlib.h>
#include <string.h>

static constexpr double LARGE_COUNT = 16.0;

static constexpr size_t CHUNK_SIZE = 256;

double spn_clamp_evidence(const spn_variable_t *variable, double value, uint8_t *flags)
{
    if (variable->is_integer && fabs(value) >= LARGE_COUNT)
        value = round(value); /* a large count may be a measured, non-integer value */
    if (spn_is_fill_value(variable, value))
        return value;
    bool is_level = spn_find_level(variable, value) >= 0;
    double tolerance = 1e-6 * fabs(value);
    if (value + tolerance < variable->valid_min || value - tolerance > variable->valid_max)
        *flags |= SPN_FLAG_OUT_OF_RANGE;
    if (is_level)
        return value;
    *flags |= value < variable->supported_min ? SPN_FLAG_OUT_OF_RANGE : 0;
    if (variable->is_ordered && isfinite(value)) {
        double nearest = variable->levels[spn_find_nearest_level(variable, value)];
        *flags |= fabs(value - nearest) > 0.01 * fabs(nearest) ? SPN_FLAG_OUT_OF_RANGE : 0;
        return nearest;
    }
    /* Selection and resolution set the minimum of a logarithmic column, and trends do not continue
     * below it, so values are clamped there. The maximum only reflects the finite volume, so larger
     * values are extrapolated. */
    double lower = variable->scale == SPN_SCALE_LOG ? MAX(variable->lower, variable->continuous_min)
                                                    : variable->lower;
    if (!spn_is_in_domain(variable, value) || (value >= lower && value <= variable->upper))
        return value;
    double bound = MIN(MAX(value, lower), variable->upper);
    *flags |= fabs(value - bound) > tolerance ? SPN_FLAG_OUT_OF_RANGE : 0;
    return bound;
}

spn_regular_range_t spn_get_regular_range(const spn_variable_t *variable)
{
    spn_regular_range_t range = {
        fmax(spn_get_continuous_min(variable), fmax(variable->lower, variable->supported_min)),
        MIN(variable->valid_max, variable->upper)};
    bool is_nonempty = !variable->level_count && !variable->is_integer &&
                       spn_is_in_domain(variable, range.low) &&
                       spn_is_in_domain(variable, range.high);
    return is_nonempty ? range : (spn_regular_range_t){INFINITY, -INFINITY};
}

bool spn_encoded_table_create(spn_encoded_table_t *table, const spn_model_t *model,
                              const spn_usage_t *usages, size_t row_capacity, error_info_t *error)
{
    *table = (spn_encoded_table_t){.variable_count = model->variable_count,
                                   .variables = model->variables};
    arena_t *arena = &table->arena;
    table->columns = ARENA_NEW_ARRAY(arena, spn_encoded_column_t, model->variable_count);
    table->log_jacobians = ARENA_NEW_ARRAY(arena, double, row_capacity);
    table->flags = ARENA_NEW_ARRAY(arena, uint8_t, row_capacity);
    for (size_t i = 0; i < model->variable_count && !arena->failed; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if (usages[i] != SPN_USAGE_NONE && variable->scale != SPN_SCALE_NONE)
            table->columns[i].low = ARENA_NEW_ARRAY(arena, double, row_capacity);
        if (usages[i] != SPN_USAGE_NONE && variable->is_integer)
            table->columns[i].high = ARENA_NEW_ARRAY(arena, double, row_capacity);
        if (usages[i] != SPN_USAGE_NONE && spn_count_states(variable) > 1)
            table->columns[i].states = ARENA_NEW_ARRAY(arena, int16_t, row_capacity);
    }
    return !arena->failed || fail_no_memory(error);
}

/* Returns the state of `value`, or -1. Sets `*point` to the value if it needs a latent, and to NaN
 * otherwise. */
static int classify_value(const spn_variable_t *variable, spn_usage_t usage, double value,
                          uint8_t *flags, double *point)
{
    *point = NAN;
    if (isnan(value))
        return -1;
    if (usage == SPN_USAGE_GIVEN)
        value = spn_clamp_evidence(variable, variable->is_integer ? round(value) : value, flags);
    int level = variable->level_count ? spn_find_level(variable, value) : -1;
    if (level >= 0)
        return level;
    if (spn_is_in_domain(variable, value) && (!variable->is_integer || value == floor(value))) {
        *point = value;
        return (int)variable->level_count;
    }
    /* A constant column carries no information about the others, so a different given value is only
     * out of range. */
    bool is_constant = variable->scale == SPN_SCALE_NONE && variable->level_count == 1;
    *flags |= usage == SPN_USAGE_GIVEN && is_constant ? SPN_FLAG_OUT_OF_RANGE : SPN_FLAG_IMPOSSIBLE;
    return -1;
}

VECTORISED static void encode_points(const spn_variable_t *variable, size_t count,
                                     const double *points, double *latents,
                                     double *total_log_jacobians)
{
    double log_jacobians[CHUNK_SIZE];
    double placeholder = spn_decode_value(variable, 0);
    for (size_t i = 0; i < count; i++)
        latents[i] = isnan(points[i]) ? placeholder : points[i];
    spn_encode_values(variable, count, latents, log_jacobians);
    for (size_t i = 0; i < count; i++)
        latents[i] = isnan(points[i]) ? NAN : latents[i];
    for (size_t i = 0; total_log_jacobians && i < count; i++)
        total_log_jacobians[i] += isnan(points[i]) ? 0 : log_jacobians[i];
}

static void encode_chunk(spn_encoded_table_t *table, const spn_variable_t *variable,
                         const spn_encoded_column_t *column, spn_usage_t usage,
                         const double *values, size_t row, size_t count)
{
    double points[CHUNK_SIZE];
    double integers[CHUNK_SIZE];
    spn_regular_range_t regular_range = spn_get_regular_range(variable);
    for (size_t i = 0; i < count; i++) {
        points[i] = values[i];
        if (spn_is_in_regular_range(regular_range, values[i]))
            continue;
        int state = classify_value(variable, usage, values[i], &table->flags[row + i], &points[i]);
        if (column->states)
            column->states[row + i] = state;
    }
    for (size_t i = 0; column->high && i < count; i++) {
        bool is_point = usage == SPN_USAGE_TRAINING && points[i] >= LARGE_COUNT;
        integers[i] = is_point ? NAN : points[i];
        points[i] = is_point ? points[i] : NAN;
    }
    if (column->low)
        encode_points(variable, count, points, column->low + row,
                      usage == SPN_USAGE_GIVEN ? nullptr : table->log_jacobians + row);
    for (size_t i = 0; column->low && column->high && i < count; i++) {
        double *low = &column->low[row + i];
        double *high = &column->high[row + i];
        *high = NAN;
        if (!isnan(integers[i]) &&
            !spn_encode_interval(variable, integers[i], integers[i], low, high))
            table->flags[row + i] |= SPN_FLAG_IMPOSSIBLE;
    }
}

static void ignore_dependent_variables(spn_encoded_table_t *table,
                                       const spn_collinear_set_t *collinear_set,
                                       const spn_usage_t *usages)
{
    uint64_t previous_mask = 0;
    uint64_t dependent_mask = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        uint64_t observed_mask = 0;
        for (size_t i = 0; i < collinear_set->count; i++) {
            const double *low = table->columns[collinear_set->variables[i]].low;
            if (usages[collinear_set->variables[i]] == SPN_USAGE_GIVEN && low && !isnan(low[row]))
                observed_mask |= UINT64_C(1) << i;
        }
        if (observed_mask != previous_mask)
            dependent_mask =
                spn_find_dependent_variables(collinear_set, previous_mask = observed_mask);
        for (uint64_t remaining_mask = dependent_mask; remaining_mask;
             remaining_mask &= remaining_mask - 1)
            table->columns[collinear_set->variables[__builtin_ctzll(remaining_mask)]].low[row] =
                NAN;
    }
}

void spn_encode_rows(spn_encoded_table_t *table, const spn_model_t *model,
                     const spn_usage_t *usages, const double *const *values, size_t first_row,
                     size_t row_count)
{
    table->row_count = row_count;
    memset(table->log_jacobians, 0, row_count * sizeof *table->log_jacobians);
    memset(table->flags, 0, row_count);
    for (size_t i = 0; i < model->variable_count; i++)
        for (size_t row = 0; usages[i] != SPN_USAGE_NONE && row < row_count; row += CHUNK_SIZE)
            encode_chunk(table, &model->variables[i], &table->columns[i], usages[i],
                         values[i] + first_row + row, row, MIN(CHUNK_SIZE, row_count - row));
    if (model->collinear_set.count)
        ignore_dependent_variables(table, &model->collinear_set, usages);
}
