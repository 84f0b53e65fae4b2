#include "spn/circuit/model.h"

#include "common/macros.h"
#include "common/text/suggestion.h"
#include "spn/circuit/validation.h"

#include <stdlib.h>
#include <string.h>

spn_model_t *spn_model_create(size_t variable_count, error_info_t *error)
{
    if (variable_count > SPN_MAX_VARIABLES) {
        error_set(error, ERROR_TOO_LARGE, "model has %zu columns; the limit is %d", variable_count,
                  SPN_MAX_VARIABLES);
    }
    arena_t arena = {};
    spn_model_t *model = ARENA_NEW_ARRAY(&arena, spn_model_t, 1);
    spn_variable_t *variables = ARENA_NEW_ARRAY(&arena, spn_variable_t, variable_count);
    spn_factor_cache_t *cache = ARENA_NEW_ARRAY(&arena, spn_factor_cache_t, 1);
    if (arena.failed) {
        arena_release(&arena);
        error_set_no_memory(error);
        return nullptr;
    }
    for (size_t i = 0; i < variable_count; i++)
        variables[i] = spn_make_real_variable("");
    model->variable_count = variable_count;
    model->variables = variables;
    model->circuit = spn_circuit_init(variables, variable_count);
    model->provenance = "";
    model->factor_cache = cache;
    model->arena = arena;
    return model;
}

void spn_model_destroy(spn_model_t *model)
{
    if (!model)
        return;
    spn_factor_cache_release(model->factor_cache);
    spn_circuit_release(&model->circuit);
    arena_release(&model->arena);
}

static bool has_valid_levels(const spn_variable_t *variable)
{
    if (variable->level_count > SPN_MAX_LEVELS || spn_count_states(variable) == 0)
        return false;
    for (size_t i = 0; i < variable->level_count; i++) {
        if (isnan(variable->levels[i]) || (variable->labels && variable->levels[i] != (double)i))
            return false;
        if (i > 0 && (variable->labels ? strcmp(variable->labels[i - 1], variable->labels[i]) >= 0
                                       : variable->levels[i - 1] >= variable->levels[i]))
            return false;
    }
    return (variable->type == COLUMN_TEXT) == (variable->labels != nullptr);
}

static bool has_valid_transform(const spn_variable_t *variable)
{
    if (variable->scale == SPN_SCALE_NONE)
        return true;
    double standardized_lower = spn_standardize_value(variable, variable->lower);
    double standardized_upper = spn_standardize_value(variable, variable->upper);
    return variable->scale <= SPN_SCALE_ASINH && !variable->labels &&
           isfinite(variable->mean + variable->sd + variable->linear_width +
                    variable->ramp_width) &&
           variable->sd > 0 && variable->linear_width >= 0 &&
           standardized_lower < standardized_upper &&
           (variable->scale != SPN_SCALE_ASINH || variable->linear_width > 0) &&
           (variable->lower_asymptote == -INFINITY ||
            variable->lower_asymptote < standardized_lower) &&
           (variable->upper_asymptote == INFINITY ||
            variable->upper_asymptote > standardized_upper) &&
           (!spn_has_asymptotes(variable) || variable->ramp_width > 0);
}

/* Checks the members of `model` that refer to the variables and the root of its valid circuit. */
static bool validate_references(const spn_model_t *model, error_info_t *error)
{
    const spn_node_t *root = &model->circuit.nodes[spn_circuit_get_root(&model->circuit)];
    const spn_training_summary_t *training = &model->training;
    if ((model->has_background || training->member_count) && root->kind != SPN_NODE_SUM)
        return fail_invalid_input(error,
                                  "a model with a background component or ensemble members must "
                                  "have a sum as its root, not a node of kind %u",
                                  root->kind);
    if (!(training->row_count >= 0 && isfinite(training->row_count)))
        return fail_invalid_input(error,
                                  "the training row count is %g; expected a finite number >= 0",
                                  training->row_count);
    for (size_t i = 0; i < training->member_count; i++)
        if (training->member_ends[i] > root->edge_count ||
            training->member_ends[i] <= (i ? training->member_ends[i - 1] : 0))
            return fail_invalid_input(error,
                                      "ensemble member %zu ends at child %u, which is out of order "
                                      "or beyond the root's %u children",
                                      i, training->member_ends[i], root->edge_count);
    for (const spn_order_t *order = model->orders;
         model->order_count && order < model->orders + model->order_count; order++)
        if (MAX(order->smaller, order->larger) >= model->variable_count ||
            model->variables[order->smaller].scale == SPN_SCALE_NONE ||
            model->variables[order->larger].scale == SPN_SCALE_NONE ||
            !(order->max_ratio > 0 && order->max_ratio <= 1))
            return fail_invalid_input(
                error,
                "the order between column indices %u and %u, with ratio %g, must refer to two "
                "continuous columns and have a ratio in (0, 1]",
                order->smaller, order->larger, order->max_ratio);
    return true;
}

bool spn_model_finalize(spn_model_t *model, error_info_t *error)
{
    if (model->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < model->variable_count; i++) {
        const spn_variable_t *variable = &model->variables[i];
        if (!*variable->name || spn_model_find_variable(model, variable->name) != (int)i)
            return fail_invalid_input(error, "column %zu has an empty or duplicate name \"%s\"",
                                      i + 1, variable->name);
        if (variable->type > COLUMN_TEXT || !has_valid_levels(variable))
            return fail_invalid_input(
                error, "column \"%s\" has an invalid type or invalid levels (type %d, %zu levels)",
                variable->name, variable->type, variable->level_count);
        if (!has_valid_transform(variable))
            return fail_invalid_input(
                error, "column \"%s\" has an invalid transform (scale %u, sd %g, bounds %g to %g)",
                variable->name, variable->scale, variable->sd, variable->lower, variable->upper);
    }
    for (size_t i = 0; i < model->collinear_set.count; i++)
        if (model->collinear_set.variables[i] >= model->variable_count)
            return fail_invalid_input(
                error, "collinear set refers to column index %u, but the model has %zu columns",
                model->collinear_set.variables[i], model->variable_count);
    return spn_circuit_validate(&model->circuit, error) && validate_references(model, error) &&
           spn_circuit_finalize(&model->circuit, error);
}

size_t spn_model_count_bytes(const spn_model_t *model)
{
    return model->arena.byte_count + spn_circuit_count_bytes(&model->circuit);
}

bool spn_model_is_informative(const spn_model_t *model, size_t variable, const size_t *targets,
                              size_t target_count)
{
    for (size_t i = 0; i < target_count; i++)
        if (model->variables[targets[i]].dependence_group ==
            model->variables[variable].dependence_group)
            return true;
    return false;
}

int spn_model_find_variable(const spn_model_t *model, const char *name)
{
    for (size_t i = 0; i < model->variable_count; i++)
        if (strcmp(model->variables[i].name, name) == 0)
            return (int)i;
    return -1;
}

int spn_model_require_variable(const spn_model_t *model, const char *name, error_info_t *error)
{
    return lookup_name(model->variables, model->variable_count, sizeof *model->variables, name,
                       "column", error);
}
