#include "api/dispatch.h"

#include "api/authorization.h"
#include "api/core/metrics.h"
#include "api/core/preconditions.h"
#include "api/response.h"
#include "api/router.h"
#include "api/transfer/response_cache.h"
#include "api/transfer/uploads.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "common/text/suggestion.h"
#include "table/unicode.h"

#include <stdlib.h>
#include <string.h>

/* A larger JSON body is parsed on a worker thread. */
constexpr size_t MAX_NONBLOCKING_JSON_BYTES = 8192;
constexpr size_t MAX_PARAMETERS = 256;

static bool handle_preflight(request_context_t *context, error_info_t *error)
{
    bool ok = api_send_no_content(context, error);
    http_add_header(context->request, "Access-Control-Allow-Methods",
                    "GET, PUT, POST, PATCH, DELETE");
    http_add_header(context->request, "Access-Control-Allow-Headers",
                    "Authorization, Content-Type, Content-Range, Range, If-Range, If-Match, "
                    "If-None-Match, Idempotency-Key, " UPLOAD_HEADER);
    http_add_header(context->request, "Access-Control-Max-Age", "600");
    return ok;
}

static bool reject_method(request_context_t *context, error_info_t *error)
{
    buffer_t methods = {};
    router_list_methods(context->api, context->request->path, &methods);
    error_set(error, ERROR_INVALID_INPUT, "method not allowed; this path accepts %s, not %.20s",
              buffer_get_text(&methods), context->request->method);
    error_info_t problem = *error;
    bool ok = api_send_problem(context->request, 405, &problem, error);
    http_add_header(context->request, "Allow", methods.data);
    buffer_release(&methods);
    return ok;
}

static const api_route_t PREFLIGHT_ROUTE = {.method = "OPTIONS",
                                            .path = "*",
                                            .handler = handle_preflight,
                                            .access = ACCESS_PUBLIC,
                                            .accepts_any_parameter = true,
                                            .nonblocking = true};
static const api_route_t METHOD_NOT_ALLOWED_ROUTE = {.method = "*",
                                                     .path = "*",
                                                     .handler = reject_method,
                                                     .access = ACCESS_PUBLIC,
                                                     .accepts_any_parameter = true,
                                                     .nonblocking = true};

static const char *get_allowed_origin(const api_t *api, const http_request_t *request)
{
    const setting_list_t *origins = &api->settings->cors_origins;
    const char *origin = origins->count > 0 ? http_get_header(request, "Origin") : nullptr;
    for (size_t i = 0; origin && i < origins->count; i++)
        if (strcmp(origins->items[i], origin) == 0)
            return origin;
    return nullptr;
}

static bool resolve_route(request_context_t *context, error_info_t *error)
{
    const http_request_t *request = context->request;
    context->route_entry = router_find_route(context->api, request->method, request->path);
    if (context->route_entry) {
        context->route = context->route_entry->route;
        return true;
    }
    buffer_t methods = {};
    router_list_methods(context->api, request->path, &methods);
    bool path_exists = methods.size > 0;
    buffer_release(&methods);
    if (!path_exists) {
        router_set_not_found(context->api, request->path, error);
        return false;
    }
    bool is_preflight =
        strcmp(request->method, "OPTIONS") == 0 && get_allowed_origin(context->api, request);
    context->route = is_preflight ? &PREFLIGHT_ROUTE : &METHOD_NOT_ALLOWED_ROUTE;
    return true;
}

static bool check_parameter_name(const api_route_t *route, const char *key, error_info_t *error)
{
    size_t name_count = 0;
    while (route->parameter_names && route->parameter_names[name_count])
        name_count++;
    if (route->accepts_any_parameter ||
        lookup_name(route->parameter_names, name_count, sizeof *route->parameter_names, key,
                    "parameter", error) >= 0)
        return true;
    error_set_field(error, key);
    return false;
}

static bool check_parameters(const request_context_t *context, error_info_t *error)
{
    const http_request_t *request = context->request;
    if (request->parameter_count > MAX_PARAMETERS)
        return fail_invalid_input(error, "the query has %zu parameters; the limit is %zu",
                                  request->parameter_count, MAX_PARAMETERS);
    for (size_t i = 0; i < request->parameter_count; i++) {
        const http_parameter_t *parameter = &request->parameters[i];
        if (!check_parameter_name(context->route, parameter->key, error))
            return false;
        bool is_repeatable =
            context->route->body == BODY_FILE && strcmp(parameter->key, "missing") == 0;
        if (!is_repeatable && http_get_parameter(request, parameter->key) != parameter->value)
            return fail_invalid_field(error, parameter->key,
                                      "the query parameter \"%.100s\" is given twice",
                                      parameter->key);
    }
    return true;
}

static bool should_continue(void *callback_context, const char *, double)
{
    const request_context_t *context = callback_context;
    return !context->api->stopping && !http_is_cancelled(context->request);
}

static void record_warning(void *warning_context, const char *code, const char *message)
{
    request_context_t *context = warning_context;
    pthread_mutex_lock(&context->warning_lock);
    warning_list_add(&context->warnings, code, "%s", message);
    pthread_mutex_unlock(&context->warning_lock);
}

static bool open_usage_scope(const request_context_t *context, error_info_t *error)
{
    const store_user_t *user = &context->user;
    usage_scope_t *usage = &context->request->usage;
    if (context->route->access == ACCESS_PUBLIC)
        return true;
    /* A user's tasks have a separate account, so that their checkpoints are not held up by the
     * user's transfers. */
    if (context->token.job_id != 0)
        return usage_open_scope(usage, &context->api->ledger, -user->id, 0, error);
    size_t storage_quota = user->storage_quota == DEFAULT_QUOTA
                               ? context->api->settings->storage_quota
                               : (size_t)user->storage_quota;
    bool ok = usage_open_scope(usage, &context->api->ledger, user->id, storage_quota, error);
    /* Anything that the user may read can be downloaded, one file at a time. */
    usage->is_exempt_if_alone = strcmp(context->route->method, "GET") == 0;
    return ok;
}

static bool discard_body_data(http_request_t *, const char *, size_t, error_info_t *)
{
    return true;
}

static const char *get_staged_body_name(const request_context_t *context)
{
    return context->route->body == BODY_FILE ? http_get_header(context->request, UPLOAD_HEADER)
                                             : nullptr;
}

static bool prepare_body(request_context_t *context, error_info_t *error)
{
    http_request_t *request = context->request;
    const api_route_t *route = context->route;
    const settings_t *settings = context->api->settings;
    if (route->body == BODY_UPLOAD)
        return api_receive_upload(context, error);
    /* Routes without a body also accept an empty JSON object, which some clients send with every
     * POST. */
    request->max_body_size = settings->max_json;
    if (route->access == ACCESS_PUBLIC) {
        request->body_storage = HTTP_BODY_TO_CALLBACK;
        request->on_body_data = discard_body_data;
    } else if (get_staged_body_name(context)) {
        request->max_body_size = 0;
        request->is_heavy = true;
    } else if (route->body == BODY_FILE) {
        request->body_storage = HTTP_BODY_IN_FILE;
        request->max_body_size = settings->max_upload;
    }
    return route->body == BODY_NONE || api_check_body_is_complete(request, error);
}

static bool on_headers(void *application_context, http_request_t *request, error_info_t *error)
{
    request_context_t *context = ARENA_NEW_ARRAY(&request->arena, request_context_t, 1);
    if (!context)
        return fail_no_memory(error);
    *context = (request_context_t){.api = application_context,
                                   .request = request,
                                   .execution = {.on_progress = should_continue,
                                                 .callback_context = context,
                                                 .on_warning = record_warning,
                                                 .warning_context = context},
                                   .warning_lock = PTHREAD_MUTEX_INITIALIZER};
    request->state = context;
    bool ok = resolve_route(context, error) && request_context_authorize(context, error) &&
              check_parameters(context, error);
    request_context_release(context);
    if (!ok)
        return false;
    request->type = context->route;
    request->is_read_only =
        context->route->access == ACCESS_READ || strcmp(context->route->method, "GET") == 0;
    return open_usage_scope(context, error) && prepare_body(context, error);
}

static bool parse_body(request_context_t *context, error_info_t *error)
{
    const buffer_t *body = &context->request->body;
    if (context->body || (body->size == 0 && context->route->body != BODY_JSON))
        return true;
    size_t bom_size = text_get_bom_length(buffer_get_text(body), body->size);
    json_error_t json_error = {};
    context->body = body->size == 0 ? json_object()
                                    : json_loadb(body->data + bom_size, body->size - bom_size,
                                                 JSON_REJECT_DUPLICATES, &json_error);
    if (!context->body) {
        /* Omit the input that jansson quotes after " near ", which could be a password. */
        const char *quoted_input = strstr(json_error.text, " near ");
        return fail_invalid_input(
            error, "the request body is not valid JSON: %.*s, at line %d, column %d",
            quoted_input ? (int)(quoted_input - json_error.text) : (int)sizeof json_error.text,
            json_error.text, json_error.line, json_error.column);
    }
    if (!json_is_object(context->body))
        return fail_invalid_input(error, "the request body must be a JSON object");
    return context->route->body == BODY_JSON || json_object_size(context->body) == 0 ||
           fail_invalid_input(error, "this route accepts no request body");
}

static bool call_handler(request_context_t *context, error_info_t *error)
{
    /* Authorize again, because the token or the access list may have changed during an upload or a
     * wait. */
    if (!request_context_authorize(context, error))
        return false;
    buffer_t cached_text = {};
    if (response_cache_find(context, &cached_text))
        return http_send_buffer(context->request, 200, "application/json", &cached_text, error);
    if (!parse_body(context, error))
        return false;
    const char *staged_body_name = get_staged_body_name(context);
    return staged_body_name ? api_handle_staged_body(context, staged_body_name, error)
                            : api_call_conditional_handler(context, error);
}

static bool call_handler_on_worker(request_context_t *context, error_info_t *error)
{
    memory_account_t memory;
    memory_account_open(&memory, queue_get_memory_budget(context->api->queue), context->user.id, 0);
    context->execution.pool = context->api->pool;
    warning_list_release(&context->warnings); /* those of an interrupted call */
    bool ok = call_handler(context, error);
    if (!ok)
        memory_account_explain_error(&memory, error);
    if (!ok && usage_is_cancelled(&context->request->usage))
        error_set(error, ERROR_FORBIDDEN, "the user \"%s\" is disabled", context->user.name);
    json_decref(context->body); /* a large tree takes too long to free on an event loop */
    context->body = nullptr;
    memory_account_close(&memory);
    return ok;
}

static bool handle_request(http_request_t *request, error_info_t *error)
{
    request_context_t *context = request->state;
    if ((!context->route->nonblocking || request->body.size > MAX_NONBLOCKING_JSON_BYTES) &&
        api_defer_to_worker(context))
        return true;
    bool ok = request->is_on_worker ? call_handler_on_worker(context, error)
                                    : call_handler(context, error);
    request_context_release(context);
    return ok;
}

static void log_response(const request_context_t *context, const http_request_t *request,
                         double elapsed_seconds)
{
    bool is_read = context && context->route &&
                   (context->route->access == ACCESS_READ ||
                    context->route->access == ACCESS_TASK || strcmp(request->method, "GET") == 0);
    bool is_server_error = request->status >= 500 && request->status != 503; /* 503 is transient */
    log_level_t level = is_server_error                    ? LOG_LEVEL_ERROR
                        : is_read && request->status < 400 ? LOG_LEVEL_DEBUG
                                                           : LOG_LEVEL_INFO;
    if (!log_is_enabled(level))
        return;
    /* Do not log the query, the body or a path that matched no route: they may contain secrets. */
    log_event(
        level, "request",
        json_pack("{so so si so sf}", "method", json_create_string(request->method), "path",
                  json_create_string(context && context->route_entry ? request->path : nullptr),
                  "status", (int)request->status, "user",
                  json_create_string(context && context->user.id ? context->user.name : nullptr),
                  "seconds", round(elapsed_seconds * 1e6) / 1e6));
}

static void on_response(void *application_context, http_request_t *request)
{
    const api_t *api = application_context;
    const request_context_t *context = request->state;
    http_add_header(request, "X-Content-Type-Options", "nosniff");
    const char *origin = get_allowed_origin(api, request);
    http_add_header(request, "Access-Control-Allow-Origin", origin);
    if (origin)
        http_add_header(request, "Access-Control-Expose-Headers",
                        "Cosmod-Warnings, Cosmod-Warning, ETag, Location, Content-Range, "
                        "Accept-Ranges, Content-Disposition, Retry-After");
    if (context)
        api_add_warning_headers(context);
    http_add_header(request, "Vary", api->settings->cors_origins.count > 0 ? "Origin" : nullptr);
    double elapsed_seconds = get_monotonic_time() - request->start_time;
    /* The entry after the last route counts the requests that matched none. */
    api_record_request_metrics(context && context->route_entry ? context->route_entry
                                                               : &api->routes[api->route_count],
                               request->status, elapsed_seconds);
    log_response(context, request, elapsed_seconds);
}

static void on_complete(http_request_t *request)
{
    request_context_t *context = request->state;
    if (!context)
        return;
    json_decref(context->body);
    json_decref(context->query);
    warning_list_release(&context->warnings);
    pthread_mutex_destroy(&context->warning_lock);
    upload_close(&context->upload, false);
}

http_application_t api_get_application(api_t *api)
{
    return (http_application_t){api,         on_headers, handle_request, api_send_error,
                                on_response, on_complete};
}
