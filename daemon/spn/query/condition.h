/* A constraint on one variable's values. Evidence is an array of conditions, by variable. */
#pragma once

#include "common/arena.h"
#include "spn/circuit/variable.h"

typedef enum {
    SPN_CONDITION_NONE,
    SPN_CONDITION_RANGE, /* [low, high], inclusive */
    SPN_CONDITION_SET,   /* a single value is a set of one element */
} spn_condition_kind_t;

typedef struct {
    spn_condition_kind_t kind;
    bool is_event; /* the value is never clamped, or ignored as a dependent variable */
    double low, high;
    size_t value_count;
    const double *values;
} spn_condition_t;

static inline spn_condition_t spn_make_value_condition(const double *value)
{
    return (spn_condition_t){.kind = SPN_CONDITION_SET, .value_count = 1, .values = value};
}

static inline bool spn_condition_is_value(const spn_condition_t *condition)
{
    return condition->kind == SPN_CONDITION_SET && condition->value_count == 1;
}

bool spn_condition_contains(const spn_variable_t *variable, const spn_condition_t *condition,
                            double value);

/* Returns the conjunction of `given` and `event`. Check `arena->failed`. */
spn_condition_t spn_intersect_conditions(const spn_variable_t *variable,
                                         const spn_condition_t *given, const spn_condition_t *event,
                                         arena_t *arena);
