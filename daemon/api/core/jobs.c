/* /v1/jobs. A job is visible only to its owner. An administrator can list and cancel any user's
 * jobs, and sees only their summaries. */
#include "api/core/jobs.h"

#include "api/core/preconditions.h"
#include "api/core/resources.h"
#include "api/event_stream.h"
#include "api/response.h"
#include "common/macros.h"
#include "common/text/suggestion.h"

#include <inttypes.h>
#include <string.h>

static json_t *encode_optional_string(const char *text)
{
    return json_create_string(*text ? text : nullptr);
}

static json_t *describe_output(const job_record_t *record)
{
    if (record->output_kind == RESOURCE_NONE)
        return json_null();
    return json_pack("{ss ss}", "kind", resource_get_kind_name(record->output_kind), "name",
                     record->output_name);
}

static json_t *describe_inputs(const job_record_t *record)
{
    json_t *inputs = json_array();
    size_t index;
    json_t *input;
    json_array_foreach (record->inputs, index, input) {
        char version[VERSION_TEXT_SIZE];
        api_format_version(json_integer_value(json_object_get(input, "version_tag")), version);
        uint64_t checksum = (uint64_t)json_integer_value(json_object_get(input, "checksum"));
        json_append_element(&inputs,
                            json_pack("{sO sO ss so}", "kind", json_object_get(input, "kind"),
                                      "name", json_object_get(input, "reference"), "version",
                                      version, "checksum", json_sprintf("%016" PRIx64, checksum)));
    }
    return inputs;
}

void api_add_job_diagnostics(json_t **description, const job_record_t *record)
{
    const error_info_t *job_error = &record->error;
    const char *code_name = job_error->code == ERROR_NONE ? "" : error_code_name(job_error->code);
    json_set_member(description, "error", encode_optional_string(job_error->message));
    json_set_member(description, "error_code", encode_optional_string(code_name));
    json_set_member(description, "error_field", encode_optional_string(job_error->field));
    warning_list_t warnings = {};
    warning_list_extend(&warnings, &record->warnings);
    warning_list_extend_from_json(&warnings, json_object_get(*description, "warnings"));
    json_set_member(description, "warnings", warning_list_to_json(&warnings));
    warning_list_release(&warnings);
}

json_t *api_describe_job(const job_view_t *view, bool include_details)
{
    const job_record_t *record = &view->record;
    json_t *job =
        json_pack("{sI ss ss sf so so so so ss so}", "id", (json_int_t)record->id, "kind",
                  record->kind, "phase", JOB_PHASE_NAMES[record->phase], "progress",
                  round(view->fraction * 1e4) / 1e4, "stage", encode_optional_string(view->stage),
                  "created", json_create_date(record->created), "started",
                  json_create_date(record->started), "finished", json_create_date(record->finished),
                  "executor", record->executor, "output", describe_output(record));
    api_add_job_diagnostics(&job, record);
    if (include_details)
        json_object_update_new(job, json_pack("{sO? so sO? sO?}", "request", record->request,
                                              "inputs", describe_inputs(record), "status",
                                              record->status, "result", record->result));
    return job;
}

/* Parses {id}, and fails with ERROR_NOT_FOUND unless the caller owns that job. */
static bool parse_owned_job_id(request_context_t *context, int64_t *id, error_info_t *error)
{
    job_view_t view;
    if (!api_parse_path_integer(context, "id", id, error) ||
        !queue_get_job(context->api->queue, *id, &view, error))
        return false;
    job_record_release(&view.record);
    return view.record.owner_id == context->user.id ||
           fail_with_code(error, ERROR_NOT_FOUND, "there is no job %lld", (long long)*id);
}

static bool send_job(request_context_t *context, unsigned status, int64_t id, error_info_t *error)
{
    job_view_t view;
    bool is_waiting = false;
    if (!api_wait_for_job(context, id, &view, &is_waiting, error))
        return false;
    if (is_waiting)
        return true;
    bool is_owner = view.record.owner_id == context->user.id;
    json_t *job = api_describe_job(&view, is_owner);
    if (!is_owner)
        json_object_update_new(job, json_pack("{sn sn sn}", "request", "status", "result"));
    bool ok = api_send_json(context, status, job, error);
    job_record_release(&view.record);
    return ok;
}

static bool check_output(void *context, store_destination_t *destination, bool is_primary,
                         error_info_t *error)
{
    if (is_primary)
        return api_check_destination(context, destination, error);
    api_warn_if_shared(context, destination);
    return true;
}

bool api_submit_job(request_context_t *context, const job_kind_t *kind, int64_t *id,
                    error_info_t *error)
{
    job_submission_t submission = {context->user.id, kind, context->body, check_output, context};
    return queue_submit(context->api->queue, &submission, id, error);
}

static bool submit_job(request_context_t *context, error_info_t *error)
{
    const char *name = json_string_value(json_object_get(context->body, "kind"));
    if (!name)
        return fail_invalid_field(error, "kind",
                                  "\"kind\" is required and must be a string, such as \"train\"");
    const job_kind_t *kind = api_find_job_kind(name, error);
    int64_t id = 0;
    if (!kind || !api_submit_job(context, kind, &id, error) || !send_job(context, 202, id, error))
        return false;
    http_add_header(context->request, "Location",
                    arena_printf(&context->request->arena, "/v1/jobs/%lld", (long long)id));
    return true;
}

static bool get_job(request_context_t *context, error_info_t *error)
{
    int64_t id = 0;
    return parse_owned_job_id(context, &id, error) && send_job(context, 200, id, error);
}

static bool cancel_job(request_context_t *context, error_info_t *error)
{
    int64_t id = 0;
    return (context->user.admin ? api_parse_path_integer(context, "id", &id, error)
                                : parse_owned_job_id(context, &id, error)) &&
           queue_cancel_job(context->api->queue, id, error) && send_job(context, 202, id, error);
}

/* Cancels the job if it is active, and otherwise deletes its record. */
static bool delete_job(request_context_t *context, error_info_t *error)
{
    int64_t id = 0;
    job_queue_t *queue = context->api->queue;
    if (!api_parse_path_integer(context, "id", &id, error))
        return false;
    if (queue_is_job_active(queue, id))
        return cancel_job(context, error);
    return parse_owned_job_id(context, &id, error) && queue_delete_job(queue, id, error) &&
           api_send_no_content(context, error);
}

static json_t *describe_jobs(const request_context_t *context, const job_id_list_t *ids)
{
    json_t *jobs = ids->failed ? nullptr : json_array();
    for (size_t i = 0; i < ids->count; i++) {
        job_view_t view;
        error_info_t ignored; /* the job was deleted after the search */
        if (queue_get_job(context->api->queue, ids->items[i], &view, &ignored))
            json_append_element(&jobs, api_describe_job(&view, false));
        job_record_release(&view.record);
    }
    return jobs;
}

/* Sets `*owner_id` from ?user=, which only an administrator may set to another user. */
static bool resolve_listed_user(const request_context_t *context, const char *name,
                                int64_t *owner_id, error_info_t *error)
{
    store_user_t user = context->user;
    if (name && strcmp(name, user.name) != 0 && !user.admin)
        return fail_with_code(error, ERROR_FORBIDDEN,
                              "only an administrator can list another user's jobs");
    if (name && !store_find_user_by_name(context->api->store, name, &user))
        return fail_invalid_field(error, "user", "there is no user \"%.120s\"", name);
    *owner_id = user.id;
    return true;
}

static bool list_jobs(request_context_t *context, error_info_t *error)
{
    api_page_t page;
    json_reader_t query = api_read_query(context);
    size_t phase_count = 0;
    const char **phases = json_read_strings(&query, "phase", ARRAY_SIZE(JOB_PHASE_NAMES),
                                            &context->request->arena, &phase_count);
    job_search_t search = {.kind = json_read_string(&query, "kind", nullptr)};
    const char *user_name = json_read_string(&query, "user", nullptr);
    if (!json_reader_finish(&query, error) || !api_parse_page(context, 100, 1000, &page, error) ||
        !resolve_listed_user(context, user_name, &search.owner_id, error) ||
        (search.kind && !api_find_job_kind(search.kind, error)))
        return false;
    for (size_t i = 0; i < phase_count; i++) {
        int phase = LOOKUP_NAME(JOB_PHASE_NAMES, phases[i], "phase", error);
        if (phase < 0) {
            error_set_field(error, "phase");
            return false;
        }
        search.phase_mask |= 1U << phase;
    }
    search.offset = page.offset;
    search.limit = page.limit;
    job_id_list_t ids = {};
    size_t total_count = 0;
    bool ok = job_record_find_ids(context->api->store, &search, &ids, &total_count, error) &&
              api_send_list(context, describe_jobs(context, &ids), &page, total_count, error);
    ARRAY_RELEASE(&ids);
    return ok;
}

static bool get_job_log(request_context_t *context, error_info_t *error)
{
    int64_t id = 0;
    api_page_t page;
    size_t total_count = 0;
    if (!parse_owned_job_id(context, &id, error) ||
        !api_parse_page(context, 1000, 10000, &page, error))
        return false;
    json_t *lines =
        job_log_read(context->api->store, id, page.offset, page.limit, &total_count, error);
    return lines && api_send_list(context, lines, &page, total_count, error);
}

static json_t *describe_job_event(request_context_t *context, bool *is_final, error_info_t *error)
{
    int64_t id = 0;
    job_view_t view;
    if (!parse_owned_job_id(context, &id, error) ||
        !queue_get_job(context->api->queue, id, &view, error))
        return nullptr;
    *is_final = !job_phase_is_active(view.record.phase);
    json_t *job = api_describe_job(&view, true);
    job_record_release(&view.record);
    return job;
}

static bool stream_job_events(request_context_t *context, error_info_t *error)
{
    return api_send_event_stream(context, describe_job_event, error);
}

static json_t *describe_active_jobs(request_context_t *context, bool *is_final, error_info_t *error)
{
    job_id_list_t ids = {};
    queue_list_active_jobs(context->api->queue, context->user.id, &ids);
    json_t *state = json_pack("{so}", "jobs", describe_jobs(context, &ids));
    ARRAY_RELEASE(&ids);
    if (!state)
        error_set_no_memory(error);
    *is_final = false;
    return state;
}

static bool stream_active_jobs(request_context_t *context, error_info_t *error)
{
    return api_send_event_stream(context, describe_active_jobs, error);
}

static const api_route_t ROUTES[] = {
    {"POST", "/v1/jobs", submit_job, ACCESS_WRITE, .body = BODY_JSON},
    {"GET", "/v1/jobs", list_jobs, ACCESS_READ,
     QUERY_PARAMETERS("kind", "phase", "user", PAGE_PARAMETER_NAMES)},
    {"GET", "/v1/jobs/{id}", get_job, ACCESS_READ, QUERY_PARAMETERS("wait"), .nonblocking = true},
    {"DELETE", "/v1/jobs/{id}", delete_job, .access = ACCESS_WRITE},
    {"POST", "/v1/jobs/{id}/cancel", cancel_job, .access = ACCESS_WRITE},
    {"GET", "/v1/jobs/{id}/log", get_job_log, ACCESS_READ, QUERY_PARAMETERS(PAGE_PARAMETER_NAMES)},
    {"GET", "/v1/jobs/{id}/events", stream_job_events, ACCESS_READ, .nonblocking = true},
    {"GET", "/v1/events", stream_active_jobs, ACCESS_READ, .nonblocking = true},
    {},
};

const api_module_t JOB_MODULE = {.routes = ROUTES};
