#include "spn/query/condition.h"

static bool is_same_value(const spn_variable_t *variable, double a, double b)
{
    int level = spn_find_level(variable, a);
    return a == b || (level >= 0 && level == spn_find_level(variable, b));
}

bool spn_condition_contains(const spn_variable_t *variable, const spn_condition_t *condition,
                            double value)
{
    if (condition->kind == SPN_CONDITION_RANGE)
        return (value >= condition->low || is_same_value(variable, value, condition->low)) &&
               (value <= condition->high || is_same_value(variable, value, condition->high));
    for (size_t i = 0; condition->kind == SPN_CONDITION_SET && i < condition->value_count; i++)
        if (is_same_value(variable, value, condition->values[i]))
            return true;
    return condition->kind == SPN_CONDITION_NONE;
}

spn_condition_t spn_intersect_conditions(const spn_variable_t *variable,
                                         const spn_condition_t *given, const spn_condition_t *event,
                                         arena_t *arena)
{
    if (event->kind == SPN_CONDITION_NONE)
        return *given;
    spn_condition_t intersection = given->kind == SPN_CONDITION_SET ? *given : *event;
    intersection.is_event = !spn_condition_is_value(given);
    if (given->kind == SPN_CONDITION_NONE)
        return intersection;
    if (intersection.kind == SPN_CONDITION_RANGE) {
        intersection.low = fmax(given->low, event->low);
        intersection.high = fmin(given->high, event->high);
        return intersection;
    }
    const spn_condition_t *filter = given->kind == SPN_CONDITION_SET ? event : given;
    double *values = ARENA_NEW_ARRAY(arena, double, intersection.value_count);
    size_t value_count = 0;
    for (size_t i = 0; values && i < intersection.value_count; i++)
        if (spn_condition_contains(variable, filter, intersection.values[i]))
            values[value_count++] = intersection.values[i];
    intersection.values = values;
    intersection.value_count = value_count;
    return intersection;
}
