/* The routes under /v1/chains, and the job kinds that sample fields. */
#include "api/chains/fields.h"
#include "api/chains/jobs/chain_job.h"
#include "api/chains/jobs/replacement.h"
#include "api/chains/jobs/study_job.h"
#include "api/chains/request.h"
#include "api/chains/setup/coverage.h"
#include "api/chains/storage.h"
#include "api/chains/traces.h"
#include "api/chains/warnings.h"
#include "api/core/jobs.h"
#include "api/core/resources.h"
#include "api/event_stream.h"
#include "api/response.h"
#include "checkpoint/layout.h"
#include "common/macros.h"

static bool list_chains(request_context_t *context, error_info_t *error)
{
    return api_send_resources(context, RESOURCE_CHAIN, error);
}

static json_t *describe_chain(const request_context_t *context, const resource_t *resource,
                              const job_view_t *view)
{
    static const char *const JOB_KEYS[] = {"phase",    "stage",    "progress", "started",
                                           "finished", "executor", "request"};
    json_t *chain = api_describe_resource(context, resource);
    json_t *job = api_describe_job(view, true);
    for (size_t i = 0; i < ARRAY_SIZE(JOB_KEYS); i++)
        json_set_member(&chain, JOB_KEYS[i], json_incref(json_object_get(job, JOB_KEYS[i])));
    json_decref(job);
    json_set_member(&chain, "eta_seconds", json_null());
    const char *key;
    json_t *value;
    json_object_foreach (view->record.status, key, value)
        json_set_member(&chain, key, json_incref(value));
    job_phase_t phase = view->record.phase;
    if (phase != PHASE_EXECUTING)
        json_set_member(&chain, "eta_seconds",
                        phase == PHASE_COMPLETED ? json_integer(0) : json_null());
    chain_set_status_warnings(&chain, &view->record);
    api_add_job_diagnostics(&chain, &view->record);
    chain_describe_replacement(context, resource, &view->record, &chain);
    return chain;
}

/* Reopens the chain after reading its job, so that the summary is at least as recent as the phase,
 * and starts again if it then belongs to another job. */
static bool send_chain(request_context_t *context, unsigned status, const char *reference,
                       error_info_t *error)
{
    const resource_t *chain = chain_open_latest(context, reference, error);
    bool ok = false;
    for (bool is_done = false; chain && !is_done;) {
        int64_t job_id = chain->job_id;
        resource_close(chain);
        job_view_t view;
        bool is_waiting = false;
        if (!api_wait_for_job(context, job_id, &view, &is_waiting, error) || is_waiting)
            return is_waiting;
        chain = chain_open_latest(context, reference, error);
        is_done = chain && chain->job_id == job_id;
        ok =
            is_done && api_send_json(context, status, describe_chain(context, chain, &view), error);
        job_record_release(&view.record);
    }
    resource_close(chain);
    return ok;
}

static bool submit_chain(request_context_t *context, error_info_t *error)
{
    int64_t job_id = 0;
    const char *name = json_string_value(json_object_get(context->body, "name"));
    if (!api_submit_job(context, &CHAIN_JOB, &job_id, error) ||
        !send_chain(context, 202, name, error))
        return false;
    http_add_header(context->request, "Location",
                    arena_printf(&context->request->arena, "/v1/chains/%s", name));
    return true;
}

static bool send_current_chain(request_context_t *context, unsigned status, error_info_t *error)
{
    return send_chain(context, status, api_get_path_value(context, "name"), error);
}

/* Makes context->resource the chain's unfinished replacement, if it has one. */
static bool select_latest_chain(request_context_t *context, error_info_t *error)
{
    resource_close(context->resource);
    context->resource = chain_open_latest(context, api_get_path_value(context, "name"), error);
    return context->resource != nullptr;
}

static bool get_chain(request_context_t *context, error_info_t *error)
{
    return send_current_chain(context, 200, error);
}

static json_t *describe_chain_event(request_context_t *context, bool *is_last, error_info_t *error)
{
    job_view_t view;
    if (!select_latest_chain(context, error) ||
        !queue_get_job(context->api->queue, context->resource->job_id, &view, error))
        return nullptr;
    *is_last = !job_phase_is_active(view.record.phase);
    json_t *chain = describe_chain(context, context->resource, &view);
    job_record_release(&view.record);
    if (!chain)
        error_set_no_memory(error);
    return chain;
}

static bool stream_chain_events(request_context_t *context, error_info_t *error)
{
    return api_send_event_stream(context, describe_chain_event, error);
}

static bool pause_chain(request_context_t *context, error_info_t *error)
{
    return select_latest_chain(context, error) &&
           queue_pause_job(context->api->queue, context->resource->job_id, error) &&
           send_current_chain(context, 202, error);
}

/* Fails if the chain's own job cannot continue it, because its model has changed. */
static bool require_current_revision(const request_context_t *context, error_info_t *error)
{
    json_t *summary = json_loads(context->resource->summary, 0, nullptr);
    const chain_model_descriptor_t *model =
        chain_find_model(json_string_value(json_object_get(summary, "model")), error);
    json_decref(summary);
    checkpoint_storage_t storage = chain_make_resource_storage(context->resource);
    return model && checkpoint_require_revision(&storage, model->operations, error);
}

static bool resume_chain(request_context_t *context, error_info_t *error)
{
    return select_latest_chain(context, error) && require_current_revision(context, error) &&
           queue_resume_job(context->api->queue, context->resource->job_id, nullptr, error) &&
           send_current_chain(context, 202, error);
}

/* Returns a copy of the job's request with the draw counts and the target ESS of `body`. */
static json_t *create_extended_request(const json_t *body, const job_record_t *record,
                                       error_info_t *error)
{
    static const char *const LENGTH_KEYS[] = {"samples", "target_ess", "max_samples"};
    json_reader_t reader = json_reader_init(body, nullptr);
    json_t *request = json_deep_copy(record->request);
    const json_t *current_target = json_object_get(record->status, "samples");
    if (current_target)
        json_set_member(&request, "samples", json_deep_copy(current_target));
    json_object_del(request, "target_ess");
    json_object_del(request, "max_samples");
    for (size_t i = 0; i < ARRAY_SIZE(LENGTH_KEYS); i++)
        if (json_read_value(&reader, LENGTH_KEYS[i]))
            json_set_member(&request, LENGTH_KEYS[i],
                            json_deep_copy(json_read_value(&reader, LENGTH_KEYS[i])));
    chain_request_t parsed;
    size_t current_count = (size_t)json_integer_value(current_target);
    if (json_reader_finish(&reader, error) && (request || fail_no_memory(error)) &&
        chain_parse_request(&parsed, request, error) &&
        (parsed.thinning.draw_count >= current_count + (parsed.target_ess == 0) ||
         fail_invalid_field(error, "samples",
                            "\"samples\" is the new total per replica and must exceed the current "
                            "%zu, unless \"target_ess\" is given",
                            current_count)))
        return request;
    json_decref(request);
    return nullptr;
}

static bool extend_chain(request_context_t *context, error_info_t *error)
{
    job_view_t view;
    if (!select_latest_chain(context, error) || !require_current_revision(context, error) ||
        !queue_get_job(context->api->queue, context->resource->job_id, &view, error))
        return false;
    json_t *request = create_extended_request(context->body, &view.record, error);
    bool ok = request &&
              (!job_phase_is_active(view.record.phase) ||
               fail_with_code(
                   error, ERROR_CONFLICT,
                   "cannot extend a running chain (phase %s); pause it or wait until it completes",
                   JOB_PHASE_NAMES[view.record.phase])) &&
              queue_resume_job(context->api->queue, context->resource->job_id, request, error) &&
              send_current_chain(context, 202, error);
    json_decref(request);
    job_record_release(&view.record);
    return ok;
}

#define SLICE_PARAMETERS "axis", "index", "thickness", "format", "min", "max", "scale"
#define CHAIN_PATH "/v1/chains/{name}"
#define CHAIN_READ ACCESS_READ, RESOURCE_CHAIN
#define CHAIN_WRITE ACCESS_WRITE, RESOURCE_CHAIN

static const api_route_t ROUTES[] = {
    RESOURCE_ROUTES("/v1/chains", RESOURCE_CHAIN, list_chains),
    {"POST", "/v1/chains", submit_chain, ACCESS_WRITE, .body = BODY_JSON},
    {"GET", CHAIN_PATH, get_chain, CHAIN_READ, QUERY_PARAMETERS("wait"), .nonblocking = true},
    {"GET", CHAIN_PATH "/events", stream_chain_events, CHAIN_READ, .nonblocking = true},
    {"POST", CHAIN_PATH "/pause", pause_chain, CHAIN_WRITE, .body = BODY_NONE},
    {"POST", CHAIN_PATH "/resume", resume_chain, CHAIN_WRITE, .body = BODY_NONE},
    {"POST", CHAIN_PATH "/extend", extend_chain, CHAIN_WRITE, .body = BODY_JSON},
    {"GET", CHAIN_PATH "/fields/{field}", chain_handle_field, CHAIN_READ,
     QUERY_PARAMETERS("stat", "replica", "population", "format")},
    {"GET", CHAIN_PATH "/fields/{field}/slice", chain_handle_slice, CHAIN_READ,
     QUERY_PARAMETERS("stat", "replica", "population", SLICE_PARAMETERS)},
    {"GET", CHAIN_PATH "/samples/{index}/{field}", chain_handle_field, CHAIN_READ,
     QUERY_PARAMETERS("format")},
    {"GET", CHAIN_PATH "/samples/{index}/{field}/slice", chain_handle_slice, CHAIN_READ,
     QUERY_PARAMETERS(SLICE_PARAMETERS)},
    {"GET", CHAIN_PATH "/footprint", chain_handle_footprint, CHAIN_READ,
     QUERY_PARAMETERS("population", "format")},
    {"GET", CHAIN_PATH "/selection", chain_handle_selection, CHAIN_READ,
     QUERY_PARAMETERS("population", "format")},
    {"GET", CHAIN_PATH "/trace", chain_handle_trace, CHAIN_READ,
     QUERY_PARAMETERS("columns", "replica", "warmup", "every", "format")},
    {"GET", CHAIN_PATH "/diagnostics", chain_handle_diagnostics, CHAIN_READ,
     QUERY_PARAMETERS("format")},
    {"GET", CHAIN_PATH "/autocorrelation", chain_handle_autocorrelation, CHAIN_READ,
     QUERY_PARAMETERS("columns", "lags", "format")},
    {"GET", CHAIN_PATH "/mean-error", chain_handle_mean_error, CHAIN_READ,
     QUERY_PARAMETERS("format")},
    {},
};

static const job_kind_t *const JOB_KINDS[] = {&CHAIN_JOB, &STUDY_JOB, nullptr};

const api_module_t CHAIN_MODULE = {ROUTES, JOB_KINDS};
