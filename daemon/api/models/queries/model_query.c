#include "api/models/queries/model_query.h"

#include "api/models/storage.h"
#include "spn/query/metrics/evidence_checks.h"

bool model_query_init(model_query_t *query, request_context_t *context, error_info_t *error)
{
    query->context = context;
    query->arena = &context->request->arena;
    query->reader = json_reader_init(context->body, nullptr);
    query->posterior = (spn_posterior_t){};
    query->model = api_load_model(context->resource, error);
    if (!query->model)
        return false;
    query->given = api_read_evidence(&query->reader, "given", query->model, query->arena);
    return query->given || fail_no_memory(error);
}

variable_list_t model_query_read_targets(model_query_t *query)
{
    const spn_model_t *model = query->model;
    variable_list_t targets =
        api_read_variable_list(&query->reader, "targets", model, query->arena);
    if (targets.count > 0 || !targets.indices)
        return targets;
    for (size_t i = 0; i < model->variable_count; i++)
        if (!spn_condition_is_value(&query->given[i]))
            targets.indices[targets.count++] = i;
    return targets;
}

bool model_query_apply_evidence(model_query_t *query, error_info_t *error)
{
    if (!json_reader_finish(&query->reader, error))
        return false;
    if (query->arena->failed)
        return fail_no_memory(error);
    if (!spn_condition_on_evidence(&query->posterior, query->model, query->given, error)) {
        if (error->code != ERROR_NO_MEMORY && !*error->field)
            error_set_field(error, "given");
        spn_posterior_release(&query->posterior);
        return false;
    }
    spn_warn_about_evidence(&query->posterior, &query->context->execution);
    error_set_no_memory(error);
    return true;
}

/* Sets the member `key` to the names of the variables that have `flag`, if there are any. */
static void add_flagged_columns(json_t **response, const char *key,
                                const spn_posterior_t *posterior, uint8_t flag)
{
    if (!spn_has_evidence_flag(posterior, flag))
        return;
    json_t *names = json_array();
    for (size_t i = 0; i < posterior->model->variable_count; i++)
        if (posterior->flags[i] & flag)
            json_append_element(&names, json_create_string(posterior->model->variables[i].name));
    json_set_member(response, key, names);
}

static void add_substituted_levels(json_t **response, const spn_posterior_t *posterior)
{
    json_t *levels = nullptr;
    for (size_t i = 0; i < posterior->model->variable_count; i++) {
        double level = spn_find_substituted_level(posterior, i);
        if (isnan(level))
            continue;
        levels = levels ? levels : json_object();
        json_set_member(&levels, posterior->model->variables[i].name,
                        api_encode_variable_value(&posterior->model->variables[i], level));
    }
    if (levels)
        json_set_member(response, "substituted", levels);
}

bool model_query_send_response(model_query_t *query, json_t *response, error_info_t *error)
{
    const char *range_warning = spn_get_range_warning(&query->posterior);
    add_flagged_columns(&response, "outside", &query->posterior, SPN_FLAG_OUT_OF_RANGE);
    if (range_warning)
        json_set_member(&response, "warning", json_string(range_warning));
    add_flagged_columns(&response, "ignored", &query->posterior, SPN_FLAG_IGNORED);
    add_substituted_levels(&response, &query->posterior);
    spn_posterior_release(&query->posterior);
    return response && api_send_json_with_warnings(query->context, 200, response, error);
}
