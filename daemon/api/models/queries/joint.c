#include "api/models/queries/joint.h"

#include "api/models/queries/model_query.h"
#include "spn/query/covariance/covariance.h"
#include "spn/query/density_grid.h"
#include "spn/query/map/map_search.h"
#include "spn/query/mutual_information.h"

static constexpr size_t MAX_BINS = 2000;
static constexpr size_t MAX_JOINT_BINS = 256;
static constexpr size_t MAX_TOTAL_BINS = 200000; /* per response */

static json_t *describe_matrix(const double *elements, size_t row_count, size_t column_count)
{
    json_t *matrix = json_array();
    for (size_t row = 0; row < row_count; row++)
        json_append_element(&matrix,
                            json_create_number_array(elements + row * column_count, column_count));
    return matrix;
}

static json_t *describe_axis(const spn_model_t *model, const spn_grid_axis_t *axis)
{
    json_t *json = json_pack(
        "{so sb so}", "column", json_create_string(model->variables[axis->variable].name), "log",
        axis->is_log, "edges", json_create_number_array(axis->edges, axis->bin_count + 1));
    api_add_unit(&json, &model->variables[axis->variable]);
    return json;
}

/* Returns an axis for each continuous target, over its entry in "ranges" or else its training
 * range. */
static spn_grid_axis_t *read_axes(model_query_t *query, variable_list_t targets, size_t bin_count)
{
    const spn_model_t *model = query->model;
    const spn_condition_t *ranges =
        api_read_evidence(&query->reader, "ranges", model, query->arena);
    spn_grid_axis_t *axes = ARENA_NEW_ARRAY(query->arena, spn_grid_axis_t, targets.count);
    if (targets.count * bin_count > MAX_TOTAL_BINS)
        json_reader_reject(&query->reader, "bins",
                           "gives %zu bins over all targets; the limit is %zu",
                           targets.count * bin_count, MAX_TOTAL_BINS);
    for (size_t i = 0; ranges && axes && i < targets.count; i++) {
        const spn_variable_t *variable = &model->variables[targets.indices[i]];
        const spn_condition_t *range = &ranges[targets.indices[i]];
        bool is_range = range->kind == SPN_CONDITION_RANGE;
        double low =
            is_range && isfinite(range->low) ? range->low : spn_get_continuous_min(variable);
        double high = is_range && isfinite(range->high) ? range->high : variable->valid_max;
        if (variable->scale == SPN_SCALE_NONE)
            continue;
        if (range->kind == SPN_CONDITION_SET || !(low < high) ||
            !isfinite(spn_standardize_value(variable, low) - spn_standardize_value(variable, high)))
            json_reader_reject(
                &query->reader, "ranges",
                "must be a range with \"min\" below \"max\"%s for \"%s\"; got [%g, %g]",
                variable->scale == SPN_SCALE_LOG ? ", both positive," : "", variable->name, low,
                high);
        else
            spn_grid_axis_create(&axes[i], model, targets.indices[i], low, high, bin_count,
                                 query->arena);
    }
    return axes;
}

static json_t *describe_grid(const model_query_t *query, const spn_marginal_t *marginal,
                             const spn_grid_axis_t *axis)
{
    json_t *grid = axis->edges ? describe_axis(query->model, axis) : json_object();
    if (axis->edges) {
        double densities[MAX_BINS];
        spn_compute_bin_densities(marginal, axis, densities);
        json_set_member(&grid, "density", json_create_number_array(densities, axis->bin_count));
    }
    json_set_member(&grid, axis->edges ? "point_masses" : "probabilities",
                    api_describe_atom_masses(marginal));
    return grid;
}

static json_t *describe_grids(model_query_t *query, variable_list_t targets,
                              const spn_grid_axis_t *axes, error_info_t *error)
{
    json_t *grids = json_object();
    spn_marginal_t marginal = {};
    double relative_error = query->posterior.relative_error;
    for (size_t i = 0; i < targets.count && grids; i++) {
        bool ok = execution_check_cancellation(&query->context->execution, error) &&
                  spn_compute_marginal(&query->posterior, targets.indices[i], &marginal, error);
        json_set_member(&grids, query->model->variables[targets.indices[i]].name,
                        ok ? describe_grid(query, &marginal, &axes[i]) : nullptr);
        relative_error = fmax(relative_error, marginal.relative_error);
    }
    spn_marginal_release(&marginal);
    return json_pack("{so sb so}", "targets", grids, "exact", relative_error == 0, "error",
                     json_create_number(relative_error));
}

static json_t *describe_joint_grid(model_query_t *query, const spn_grid_axis_t *axes,
                                   error_info_t *error)
{
    double *densities = ARENA_NEW_ARRAY(query->arena, double, axes[0].bin_count *axes[1].bin_count);
    if (!densities || !spn_compute_joint_densities(&query->posterior, axes, densities,
                                                   &query->context->execution, error))
        return nullptr;
    return json_pack("{s[oo] so sb}", "axes", describe_axis(query->model, &axes[0]),
                     describe_axis(query->model, &axes[1]), "density",
                     describe_matrix(densities, axes[0].bin_count, axes[1].bin_count), "exact",
                     false);
}

bool handle_model_density(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    variable_list_t targets = model_query_read_targets(&query);
    bool is_joint = json_read_bool(&query.reader, "joint", false);
    size_t bin_count = json_read_integer(&query.reader, "bins", is_joint ? 64 : 100, 1,
                                         is_joint ? MAX_JOINT_BINS : MAX_BINS);
    const spn_grid_axis_t *axes = read_axes(&query, targets, bin_count);
    if (is_joint && axes && (targets.count != 2 || !axes[0].edges || !axes[1].edges))
        json_reader_reject(&query.reader, "joint",
                           "requires exactly two non-categorical targets; got %zu targets%s",
                           targets.count,
                           targets.count == 2 ? ", at least one of them categorical" : "");
    if (!axes)
        return fail_no_memory(error);
    return model_query_apply_evidence(&query, error) &&
           model_query_send_response(&query,
                                     is_joint ? describe_joint_grid(&query, axes, error)
                                              : describe_grids(&query, targets, axes, error),
                                     error);
}

bool handle_model_mode(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    const spn_model_t *model = query.model;
    variable_list_t targets = model_query_read_targets(&query);
    bool *is_target = ARENA_NEW_ARRAY(query.arena, bool, model->variable_count);
    spn_map_estimate_t estimate = {.values =
                                       ARENA_NEW_ARRAY(query.arena, double, model->variable_count)};
    if (!model_query_apply_evidence(&query, error))
        return false;
    for (size_t i = 0; i < targets.count; i++)
        is_target[targets.indices[i]] = true;
    /* The response also lists the evidence variables, in the model's order. */
    targets.count = 0;
    for (size_t i = 0; i < model->variable_count; i++)
        if (is_target[i] || query.given[i].kind != SPN_CONDITION_NONE)
            targets.indices[targets.count++] = i;
    if (!spn_find_map_estimate(&query.posterior, targets.indices, targets.count, &estimate,
                               &context->execution, error))
        return model_query_send_response(&query, nullptr, error);
    json_t *values = json_object();
    for (size_t i = 0; i < targets.count; i++) {
        const spn_variable_t *variable = &model->variables[targets.indices[i]];
        json_set_member(&values, variable->name,
                        api_encode_variable_value(variable, estimate.values[i]));
    }
    json_t *response = json_pack("{so sb so}", "values", values, "exact", estimate.is_exact,
                                 "log_density", json_create_number(estimate.log_density));
    api_add_units(&response, model, targets);
    return model_query_send_response(&query, response, error);
}

bool handle_model_covariance(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    variable_list_t targets = model_query_read_targets(&query);
    size_t count = MIN(targets.count, (size_t)SPN_MAX_COVARIANCE_TARGETS);
    spn_covariance_t result = {.variable_count = count,
                               .variables = targets.indices,
                               .use_log10 = json_read_bool(&query.reader, "log10", false),
                               .seed = json_read_seed(&query.reader, 0),
                               .covariances = ARENA_NEW_ARRAY(query.arena, double, count *count),
                               .correlations = ARENA_NEW_ARRAY(query.arena, double, count *count),
                               .errors = ARENA_NEW_ARRAY(query.arena, double, count *count)};
    if (targets.count > SPN_MAX_COVARIANCE_TARGETS)
        json_reader_reject(&query.reader, "targets", "has %zu columns; the limit is %d",
                           targets.count, (int)SPN_MAX_COVARIANCE_TARGETS);
    for (size_t i = 0; i < count; i++)
        if (query.model->variables[targets.indices[i]].labels)
            json_reader_reject(&query.reader, "targets",
                               "must be numeric, but \"%s\" has type text",
                               query.model->variables[targets.indices[i]].name);
    if (!model_query_apply_evidence(&query, error))
        return false;
    if (!spn_compute_covariance(&query.posterior, &result, &context->execution, error))
        return model_query_send_response(&query, nullptr, error);
    json_t *response =
        json_pack("{so so so so sb}", "targets", api_describe_variable_names(query.model, targets),
                  "covariance", describe_matrix(result.covariances, count, count), "correlation",
                  describe_matrix(result.correlations, count, count), "error",
                  describe_matrix(result.errors, count, count), "exact", result.is_exact);
    api_add_units(&response, query.model, targets);
    return model_query_send_response(&query, response, error);
}

bool handle_model_information(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    variable_list_t targets = model_query_read_targets(&query);
    uint64_t seed = json_read_seed(&query.reader, 0);
    if (targets.count != 2)
        json_reader_reject(&query.reader, "targets", "must list exactly 2 columns, not %zu",
                           targets.count);
    if (!model_query_apply_evidence(&query, error))
        return false;
    double information = 0;
    double standard_error = 0;
    if (!spn_compute_mutual_information(&query.posterior, targets.indices, seed, &information,
                                        &standard_error, &context->execution, error))
        return model_query_send_response(&query, nullptr, error);
    return model_query_send_response(
        &query,
        json_pack("{so so sb}", "information", json_create_number(information), "error",
                  json_create_number(standard_error), "exact", standard_error == 0),
        error);
}
