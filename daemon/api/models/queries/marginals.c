#include "api/models/queries/marginals.h"

#include "api/models/queries/model_query.h"
#include "api/models/queries/spread.h"
#include "spn/inference/encoding.h"
#include "spn/query/marginal/moments.h"
#include "spn/query/marginal/quantile.h"
#include "spn/query/uncertainty.h"

static constexpr size_t MAX_QUANTILES = 200;
static constexpr size_t MAX_SWEEP_POINTS = 1000;
/* A summary is one quantile, or one set of moments. The limit is per response. */
static constexpr size_t MAX_SUMMARIES = 200000;
/* A circuit of at most this size evaluates point evidence in microseconds. */
static constexpr size_t MAX_NONBLOCKING_EDGES = 4000;
static constexpr size_t MAX_NONBLOCKING_SUMMARIES = 16;

typedef struct {
    variable_list_t targets;
    size_t quantile_count;
    const double *probabilities;
    spn_marginal_t marginal;
    double relative_error;
    bool has_uncertainty;
    spn_replicas_t replicas;
} marginal_request_t;

static marginal_request_t read_marginal_request(model_query_t *query)
{
    marginal_request_t request = {.targets = model_query_read_targets(query)};
    request.has_uncertainty = json_read_bool(&query->reader, "uncertainty", false);
    request.probabilities = json_read_reals(&query->reader, "quantiles", MAX_QUANTILES,
                                            query->arena, &request.quantile_count);
    for (size_t i = 0; i < request.quantile_count; i++)
        if (!(request.probabilities[i] > 0 && request.probabilities[i] < 1))
            json_reader_reject(&query->reader, "quantiles",
                               "must lie strictly between 0 and 1, not %g",
                               request.probabilities[i]);
    return request;
}

static bool check_summary_count(size_t summary_count, error_info_t *error)
{
    if (summary_count <= MAX_SUMMARIES)
        return true;
    error_set(error, ERROR_TOO_LARGE,
              "the response would hold %zu quantiles and moments; the limit is %zu", summary_count,
              MAX_SUMMARIES);
    error_set_field(error, "quantiles");
    return false;
}

static json_t *describe_marginal(const marginal_request_t *request)
{
    const spn_marginal_t *marginal = &request->marginal;
    const spn_variable_t *variable = marginal->variable;
    json_t *target = json_object();
    if (variable->level_count)
        json_set_member(&target,
                        variable->scale == SPN_SCALE_NONE ? "probabilities" : "point_masses",
                        api_describe_atom_masses(marginal));
    if (variable->labels)
        return target;
    spn_moments_t moments = spn_compute_moments(marginal);
    json_set_member(&target, "mean", json_create_number(moments.mean));
    json_set_member(&target, "sd", json_create_number(moments.sd));
    json_t *quantiles = json_array();
    for (size_t i = 0; i < request->quantile_count; i++)
        json_append_element(
            &quantiles, api_encode_variable_value(
                            variable, spn_compute_quantile(marginal, request->probabilities[i])));
    json_set_member(&target, "quantiles", quantiles);
    api_add_unit(&target, variable);
    if (spn_has_fill_values(variable))
        json_set_member(&target, "p_fill",
                        json_create_number(fmin(spn_compute_fill_mass(marginal), 1)));
    json_set_member(&target, "log10_mean", json_create_number(moments.log10_mean));
    json_set_member(&target, "log10_sd", json_create_number(moments.log10_sd));
    json_set_member(&target, "p_zero",
                    json_create_number(fmin(spn_compute_zero_mass(marginal), 1)));
    return target;
}

static json_t *describe_targets(const spn_posterior_t *posterior, marginal_request_t *request,
                                const execution_context_t *execution, error_info_t *error)
{
    json_t *targets = json_object();
    request->relative_error = fmax(request->relative_error, posterior->relative_error);
    for (size_t i = 0; i < request->targets.count && targets; i++) {
        size_t variable = request->targets.indices[i];
        bool ok = execution_check_cancellation(execution, error) &&
                  spn_compute_marginal(posterior, variable, &request->marginal, error);
        request->relative_error = fmax(request->relative_error, request->marginal.relative_error);
        json_set_member(&targets, posterior->model->variables[variable].name,
                        ok ? describe_marginal(request) : nullptr);
    }
    return targets;
}

/* Creates the replicas if the request asks for uncertainties. `query->given` must hold all
 * evidence. */
static bool create_replicas(const model_query_t *query, marginal_request_t *request,
                            error_info_t *error)
{
    const spn_model_t *model = query->model;
    if (!request->has_uncertainty)
        return true;
    double observed_fraction = 1;
    for (size_t i = 0; i < model->variable_count; i++)
        if (query->given[i].kind != SPN_CONDITION_NONE)
            observed_fraction = fmin(observed_fraction, model->variables[i].observed_fraction);
    for (size_t i = 0; i < request->targets.count; i++)
        observed_fraction = fmin(observed_fraction,
                                 model->variables[request->targets.indices[i]].observed_fraction);
    return spn_replicas_create(&request->replicas, model, observed_fraction,
                               &query->context->execution, error);
}

/* Sets the member "uncertainty" of each of `targets` from the replicas' answers. */
static bool add_uncertainties(const model_query_t *query, marginal_request_t *request,
                              json_t *targets, error_info_t *error)
{
    json_t *answers[SPN_MAX_REPLICAS] = {};
    size_t count = request->replicas.count;
    double relative_error = request->relative_error;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        spn_posterior_t posterior;
        ok = spn_posterior_create(&posterior, request->replicas.models[i], query->given, error);
        if (ok && isfinite(posterior.log_mass)) {
            answers[i] = describe_targets(&posterior, request, &query->context->execution, error);
            ok = answers[i] != nullptr;
        }
        spn_posterior_release(&posterior);
    }
    request->relative_error = relative_error;
    json_t *spread =
        ok ? api_describe_spread(targets, (const json_t *const *)answers, count) : nullptr;
    const char *name = nullptr;
    json_t *target = nullptr;
    json_object_foreach (targets, name, target)
        ok = ok && json_object_set(target, "uncertainty", json_object_get(spread, name)) == 0;
    json_decref(spread);
    for (size_t i = 0; i < count; i++)
        json_decref(answers[i]);
    return ok;
}

/* Returns an object with "targets" and, with uncertainties, "nearby_rows". The targets are null if
 * the evidence has probability zero. */
static json_t *describe_posterior(const model_query_t *query, const spn_posterior_t *posterior,
                                  marginal_request_t *request, error_info_t *error)
{
    json_t *response = json_object();
    json_t *targets = isinf(posterior->log_mass)
                          ? json_null()
                          : describe_targets(posterior, request, &query->context->execution, error);
    json_set_member(&response, "targets", targets);
    if (!response || !request->has_uncertainty)
        return response;
    double row_count = 0;
    bool ok = json_is_null(targets) || (add_uncertainties(query, request, targets, error) &&
                                        spn_count_nearby_rows(posterior, &row_count, error));
    json_set_member(&response, "nearby_rows",
                    ok ? json_create_number(round(10 * row_count) / 10) : nullptr);
    return response;
}

static json_t *finish_response(marginal_request_t *request, json_t *response)
{
    spn_replicas_release(&request->replicas);
    json_set_member(&response, "exact", json_boolean(request->relative_error == 0));
    if (request->relative_error > 0)
        json_set_member(&response, "error", json_create_number(request->relative_error));
    spn_marginal_release(&request->marginal);
    return response;
}

/* Returns whether conditioning on `evidence` needs no quadrature, and so may run on an event-loop
 * thread. */
static bool can_run_nonblocking(const spn_model_t *model, const spn_condition_t *evidence)
{
    size_t interval_count = 0;
    for (size_t i = 0; i < model->variable_count; i++) {
        if (evidence[i].kind != SPN_CONDITION_NONE && !spn_condition_is_value(&evidence[i]))
            return false;
        interval_count += evidence[i].kind != SPN_CONDITION_NONE && model->variables[i].is_integer;
    }
    return interval_count <= 1 && model->circuit.edge_count <= MAX_NONBLOCKING_EDGES;
}

bool handle_model_query(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!resource_get_cached_object(context->resource) && api_defer_to_worker(context))
        return true;
    if (!model_query_init(&query, context, error))
        return false;
    marginal_request_t request = read_marginal_request(&query);
    size_t summary_count = request.targets.count * (1 + request.quantile_count);
    if ((summary_count > MAX_NONBLOCKING_SUMMARIES || request.has_uncertainty ||
         !can_run_nonblocking(query.model, query.given)) &&
        api_defer_to_worker(context))
        return true;
    if (!check_summary_count(summary_count, error) || !model_query_apply_evidence(&query, error))
        return false;
    json_t *response = create_replicas(&query, &request, error)
                           ? describe_posterior(&query, &query.posterior, &request, error)
                           : nullptr;
    return model_query_send_response(&query, finish_response(&request, response), error);
}

bool handle_model_probability(request_context_t *context, error_info_t *error)
{
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    const spn_condition_t *event =
        api_read_evidence(&query.reader, "event", query.model, query.arena);
    spn_probability_t result;
    if (!model_query_apply_evidence(&query, error))
        return false;
    if (!spn_compute_probability(&query.posterior, event, &result, error))
        return model_query_send_response(&query, nullptr, error);
    json_t *response = json_pack(
        "{so so so so sb}", "probability", json_create_number(exp(result.log_probability)),
        "log_probability", json_create_number(result.log_probability), "log_density",
        json_create_number(result.log_density), "error", json_create_number(result.standard_error),
        "exact", result.standard_error == 0);
    return model_query_send_response(&query, response, error);
}

/* Returns "values", which may be one value, or nullptr if it is absent. */
static double *read_listed_values(model_query_t *query, const spn_variable_t *variable,
                                  size_t *count)
{
    const json_t *list = json_read_value(&query->reader, "values");
    size_t size = json_is_array(list) ? json_array_size(list) : 1;
    if (size > MAX_SWEEP_POINTS)
        json_reader_reject(&query->reader, "values", "has %zu items; the limit is %zu", size,
                           MAX_SWEEP_POINTS);
    double *values =
        list && size <= MAX_SWEEP_POINTS ? ARENA_NEW_ARRAY(query->arena, double, size) : nullptr;
    for (; values && *count < size; ++*count)
        values[*count] =
            api_read_quantity(&query->reader, "values", variable,
                              json_is_array(list) ? json_array_get(list, *count) : list);
    return values;
}

static double read_sweep_end(json_reader_t *reader, const char *name,
                             const spn_variable_t *variable, double default_value)
{
    const json_t *json = json_read_value(reader, name);
    return json ? api_read_quantity(reader, name, variable, json) : default_value;
}

/* Returns "values" or, if it is absent, "points" values from "min" to "max", evenly spaced on the
 * scale of `variable`. */
static double *read_sweep_values(model_query_t *query, const spn_variable_t *variable,
                                 size_t *count)
{
    json_reader_t *reader = &query->reader;
    double *values = read_listed_values(query, variable, count);
    bool is_log = variable->scale == SPN_SCALE_LOG;
    double low = read_sweep_end(reader, "min", variable, spn_get_continuous_min(variable));
    double high = read_sweep_end(reader, "max", variable, variable->valid_max);
    size_t point_count = json_read_integer(reader, "points", 50, 2, MAX_SWEEP_POINTS);
    if (values)
        return values;
    if (variable->scale == SPN_SCALE_NONE) {
        *count = variable->level_count;
        return arena_copy(query->arena, variable->levels, *count, sizeof *values);
    }
    if (!(low < high && isfinite(high - low)) || (is_log && low + variable->linear_width <= 0))
        json_reader_reject(reader, "min", "must be %sless than \"max\"; got [%g, %g]",
                           is_log ? "positive and " : "", low, high);
    values = ARENA_NEW_ARRAY(query->arena, double, point_count);
    for (size_t i = 0; values && i < point_count; i++) {
        double value =
            spn_interpolate_value(variable, low, high, (double)i / (double)(point_count - 1));
        values[*count] = variable->is_integer ? round(value) : value;
        *count += *count == 0 || values[*count] != values[*count - 1];
    }
    return values;
}

static json_t *describe_sweep_point(model_query_t *query, marginal_request_t *request,
                                    size_t swept_variable, const double *value, error_info_t *error)
{
    const spn_variable_t *variable = &query->model->variables[swept_variable];
    spn_posterior_t posterior = {};
    query->given[swept_variable] = spn_make_value_condition(value);
    json_t *point = nullptr;
    if (execution_check_cancellation(&query->context->execution, error) &&
        spn_posterior_create(&posterior, query->model, query->given, error)) {
        point = json_pack("{so sb}", "value", api_encode_variable_value(variable, *value),
                          "outside", posterior.flags[swept_variable] & SPN_FLAG_OUT_OF_RANGE);
        double level = spn_get_substituted_level(variable, *value);
        if (!isnan(level))
            json_set_member(&point, "substituted", api_encode_variable_value(variable, level));
        if (json_object_update_new(point, describe_posterior(query, &posterior, request, error)) !=
            0) {
            json_decref(point);
            point = nullptr;
        }
    }
    query->given[swept_variable] = (spn_condition_t){};
    spn_posterior_release(&posterior);
    return point;
}

bool handle_model_sweep(request_context_t *context, error_info_t *error)
{
    static const double DEFAULT_QUANTILES[] = {0.025, 0.16, 0.5, 0.84, 0.975};
    model_query_t query;
    if (!model_query_init(&query, context, error))
        return false;
    const char *name = json_read_required_string(&query.reader, "column");
    int swept_variable = name ? spn_model_require_variable(query.model, name, error) : 0;
    if (swept_variable < 0) {
        error_set_field(error, "column");
        return false;
    }
    if (name && query.given[swept_variable].kind != SPN_CONDITION_NONE)
        return fail_invalid_field(
            error, "column", "\"%s\" cannot be both the swept \"column\" and in \"given\"", name);
    size_t count = 0;
    const double *values =
        read_sweep_values(&query, &query.model->variables[swept_variable], &count);
    /* A temporary condition excludes the swept variable from the default targets. */
    query.given[swept_variable] = spn_make_value_condition(values);
    marginal_request_t request = read_marginal_request(&query);
    query.given[swept_variable] = (spn_condition_t){};
    if (!request.probabilities) {
        request.probabilities = DEFAULT_QUANTILES;
        request.quantile_count = ARRAY_SIZE(DEFAULT_QUANTILES);
    }
    if (!check_summary_count(count * request.targets.count * (1 + request.quantile_count), error) ||
        !model_query_apply_evidence(&query, error))
        return false;
    json_t *points = create_replicas(&query, &request, error) ? json_array() : nullptr;
    for (size_t i = 0; i < count && points; i++)
        json_append_element(
            &points, describe_sweep_point(&query, &request, swept_variable, &values[i], error));
    json_t *response = json_pack(
        "{ss so so}", "column", name, "quantiles",
        json_create_number_array(request.probabilities, request.quantile_count), "points", points);
    api_add_unit(&response, &query.model->variables[swept_variable]);
    return model_query_send_response(&query, finish_response(&request, response), error);
}
