#include "spn/query/evidence.h"

#include "spn/inference/encoding.h"

#include <gsl/gsl_sort_double.h>

/* Accumulates the cases of one variable. */
typedef struct {
    const spn_variable_t *variable;
    spn_evidence_cases_t *cases;
    bool *level_mask;      /* the allowed states of the case in which the latent is unobserved */
    bool *continuous_mask; /* a mask that allows only the continuous state */
    bool has_level;
} case_builder_t;

static void add_case(case_builder_t *builder, spn_observation_kind_t kind, double low, double high,
                     double log_jacobian)
{
    builder->cases->items[builder->cases->count++] = (spn_evidence_case_t){
        kind, low, high, log_jacobian,
        kind == SPN_OBSERVED_NONE ? builder->level_mask : builder->continuous_mask};
}

static void add_range_cases(case_builder_t *builder, const spn_condition_t *range, uint8_t *flags)
{
    const spn_variable_t *variable = builder->variable;
    for (size_t level = 0; level < variable->level_count; level++) {
        builder->level_mask[level] =
            spn_condition_contains(variable, range, variable->levels[level]);
        builder->has_level |= builder->level_mask[level];
    }
    *flags |= range->low > variable->valid_max || range->high < variable->valid_min
                  ? SPN_FLAG_OUT_OF_RANGE
                  : 0;
    double low = 0;
    double high = 0;
    if (!spn_encode_interval(variable, range->low, range->high, &low, &high))
        return;
    if (isfinite(low) || isfinite(high)) {
        add_case(builder, SPN_OBSERVED_INTERVAL, low, high, 0);
        return;
    }
    builder->has_level = true;
    if (builder->level_mask)
        builder->level_mask[variable->level_count] = true;
}

static void add_value_case(case_builder_t *builder, double value)
{
    const spn_variable_t *variable = builder->variable;
    spn_evidence_cases_t *cases = builder->cases;
    double low = value;
    double high = 0;
    if (!spn_is_in_domain(variable, value))
        return;
    if (!variable->is_integer) {
        double log_jacobian = 0;
        spn_encode_values(variable, 1, &low, &log_jacobian);
        add_case(builder, SPN_OBSERVED_POINT, low, NAN, log_jacobian);
    } else if (spn_encode_interval(variable, value, value, &low, &high)) {
        if (cases->count && cases->items[cases->count - 1].high == low)
            cases->items[cases->count - 1].high = high;
        else
            add_case(builder, SPN_OBSERVED_INTERVAL, low, high, 0);
    }
}

/* `values` must be ascending. If one is a level, continuous points are omitted, because their
 * probability is zero in comparison. */
static void add_set_cases(case_builder_t *builder, const double *values, size_t value_count)
{
    const spn_variable_t *variable = builder->variable;
    for (size_t i = 0; i < value_count; i++) {
        int level = spn_find_level(variable, values[i]);
        if (level >= 0 && builder->level_mask)
            builder->has_level = builder->level_mask[level] = true;
    }
    for (size_t i = 0; i < value_count && (variable->is_integer || !builder->has_level); i++)
        if ((i == 0 || values[i] != values[i - 1]) && spn_find_level(variable, values[i]) < 0)
            add_value_case(builder, values[i]);
}

static void partition_condition(spn_posterior_t *posterior, size_t variable_index,
                                spn_evidence_cases_t *cases)
{
    const spn_condition_t *condition = &posterior->evidence[variable_index];
    const spn_variable_t *variable = &posterior->model->variables[variable_index];
    arena_t *arena = &posterior->arena;
    case_builder_t builder = {.variable = variable, .cases = cases};
    cases->items = ARENA_NEW_ARRAY(arena, spn_evidence_case_t, condition->value_count + 2);
    if (variable->level_count) {
        builder.level_mask = ARENA_NEW_ARRAY(arena, bool, 2 * (variable->level_count + 1));
        if (builder.level_mask) {
            builder.continuous_mask = builder.level_mask + variable->level_count + 1;
            builder.continuous_mask[variable->level_count] = true;
        }
    }
    double *sorted = nullptr;
    if (condition->kind == SPN_CONDITION_SET && condition->value_count > 1)
        sorted = arena_copy(arena, condition->values, condition->value_count, sizeof *sorted);
    if (arena->failed)
        return;

    if (condition->kind == SPN_CONDITION_RANGE) {
        add_range_cases(&builder, condition, &posterior->flags[variable_index]);
    } else if (sorted) {
        gsl_sort(sorted, 1, condition->value_count);
        add_set_cases(&builder, sorted, condition->value_count);
    } else if (condition->value_count == 1) {
        double value = condition->values[0];
        if (!condition->is_event)
            value = spn_clamp_evidence(variable, value, &posterior->flags[variable_index]);
        add_set_cases(&builder, &value, 1);
    }
    if (builder.has_level)
        add_case(&builder, SPN_OBSERVED_NONE, 0, 0, 0);
    posterior->flags[variable_index] |= cases->count == 0 ? SPN_FLAG_IMPOSSIBLE : 0;
}

static void ignore_dependent_variables(spn_posterior_t *posterior, spn_evidence_cases_t *cases)
{
    const spn_collinear_set_t *collinear_set = &posterior->model->collinear_set;
    uint64_t observed_mask = 0;
    for (size_t i = 0; i < collinear_set->count; i++) {
        const spn_evidence_cases_t *variable_cases = &cases[collinear_set->variables[i]];
        const spn_condition_t *condition = &posterior->evidence[collinear_set->variables[i]];
        if (spn_condition_is_value(condition) && !condition->is_event &&
            variable_cases->count == 1 && variable_cases->items[0].kind != SPN_OBSERVED_NONE)
            observed_mask |= UINT64_C(1) << i;
    }
    for (uint64_t remaining_mask = spn_find_dependent_variables(collinear_set, observed_mask);
         remaining_mask; remaining_mask &= remaining_mask - 1) {
        size_t variable = collinear_set->variables[__builtin_ctzll(remaining_mask)];
        cases[variable].items[0].kind = SPN_OBSERVED_NONE;
        posterior->flags[variable] |= SPN_FLAG_IGNORED;
    }
}

spn_evidence_cases_t *spn_partition_evidence(spn_posterior_t *posterior)
{
    size_t variable_count = posterior->model->variable_count;
    spn_evidence_cases_t *cases =
        ARENA_NEW_ARRAY(&posterior->arena, spn_evidence_cases_t, variable_count);
    spn_evidence_case_t *unobserved_case =
        ARENA_NEW_ARRAY(&posterior->arena, spn_evidence_case_t, 1);
    posterior->flags = ARENA_NEW_ARRAY(&posterior->arena, uint8_t, variable_count);
    for (size_t i = 0; i < variable_count && !posterior->arena.failed; i++) {
        if (posterior->evidence[i].kind == SPN_CONDITION_NONE)
            cases[i] = (spn_evidence_cases_t){1, unobserved_case};
        else
            partition_condition(posterior, i, &cases[i]);
    }
    if (posterior->arena.failed)
        return nullptr;
    ignore_dependent_variables(posterior, cases);
    return cases;
}

double spn_build_region_block(spn_posterior_t *posterior, const spn_evidence_cases_t *cases,
                              size_t region_index, spn_block_t *block)
{
    size_t variable_count = posterior->model->variable_count;
    spn_observation_kind_t *pattern =
        ARENA_NEW_ARRAY(&posterior->arena, spn_observation_kind_t, variable_count);
    double *bounds = ARENA_NEW_ARRAY(&posterior->arena, double, 2 * variable_count);
    const bool **allowed_states = ARENA_NEW_ARRAY(&posterior->arena, const bool *, variable_count);
    if (posterior->arena.failed)
        return NAN;
    *block = (spn_block_t){.pattern = pattern,
                           .low = bounds,
                           .high = bounds + variable_count,
                           .allowed_states = allowed_states};
    double log_jacobian = 0;
    for (size_t i = 0; i < variable_count; i++) {
        const spn_evidence_case_t *selected =
            &cases[i].items[cases[i].count > 1 ? region_index % cases[i].count : 0];
        region_index /= cases[i].count;
        /* The Jacobian of a single given value cancels from every result, so it is omitted, as in
         * batches. */
        bool is_given_value =
            spn_condition_is_value(&posterior->evidence[i]) && !posterior->evidence[i].is_event;
        pattern[i] = selected->kind;
        block->low[i] = selected->low;
        block->high[i] = selected->high;
        allowed_states[i] = selected->allowed_states;
        log_jacobian +=
            selected->kind == SPN_OBSERVED_POINT && !is_given_value ? selected->log_jacobian : 0;
    }
    return log_jacobian;
}
