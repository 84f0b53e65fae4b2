#include "api/request_context.h"

#include "api/router.h"
#include "common/macros.h"
#include "common/system/clock.h"
#include "common/text/json.h"
#include "common/text/number.h"

#include <string.h>

constexpr double MAX_WAIT_SECONDS = 3600;

void api_add_warnings(request_context_t *context, const warning_list_t *warnings)
{
    pthread_mutex_lock(&context->warning_lock);
    warning_list_extend(&context->warnings, warnings);
    pthread_mutex_unlock(&context->warning_lock);
}

const char *api_get_path_value(request_context_t *context, const char *name)
{
    size_t length = 0;
    const char *start =
        router_get_path_segment(context->route->path, context->request->path, name, &length);
    char *value = ARENA_NEW_ARRAY(&context->request->arena, char, length + 1);
    return value ? memcpy(value, start, length) : "";
}

bool api_parse_path_integer(request_context_t *context, const char *name, int64_t *value,
                            error_info_t *error)
{
    const char *text = api_get_path_value(context, name);
    return (number_parse_integer(text, strlen(text), value) && *value >= 0) ||
           fail_with_code(error, ERROR_NOT_FOUND,
                          "path parameter {%s} must be a non-negative integer, not \"%.100s\"",
                          name, text);
}

json_reader_t api_read_query(request_context_t *context)
{
    const http_request_t *request = context->request;
    if (!context->query) {
        context->query = json_object();
        for (size_t i = 0; i < request->parameter_count; i++)
            json_object_set_new(context->query, request->parameters[i].key,
                                json_create_string(request->parameters[i].value));
    }
    json_reader_t reader = json_reader_init(context->query, nullptr);
    reader.is_query = true;
    return reader;
}

bool api_defer_to_worker(request_context_t *context)
{
    if (!context->request->is_on_worker)
        http_defer_request(context->request);
    return !context->request->is_on_worker;
}

batch_reader_t *api_open_body_table(request_context_t *context, const table_read_options_t *options,
                                    error_info_t *error)
{
    static const char *const KEYS[] = {TABLE_READ_OPTION_KEYS};
    table_read_options_t read_options = options ? *options : (table_read_options_t){};
    read_options.temporary_directory = context->request->spool_directory;
    read_options.max_bytes = context->api->settings->max_upload;
    for (size_t i = 0; i < context->request->parameter_count; i++) {
        http_parameter_t parameter = context->request->parameters[i];
        for (size_t j = 0; j < ARRAY_SIZE(KEYS); j++)
            if (strcmp(parameter.key, KEYS[j]) == 0 &&
                !table_set_read_option(&read_options, parameter.key, parameter.value, error))
                return nullptr;
    }
    batch_reader_t *reader =
        table_open_file(context->request->body_path, &read_options, &context->execution, error);
    if (reader && !options)
        api_add_warnings(context, &reader->schema->warnings);
    return reader;
}

bool api_parse_page(request_context_t *context, size_t default_limit, size_t max_limit,
                    api_page_t *page, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    page->offset = (size_t)json_read_integer(&query, "offset", 0, 0, INT64_C(1) << 53);
    page->limit =
        (size_t)json_read_integer(&query, "limit", (int64_t)default_limit, 1, (int64_t)max_limit);
    return json_reader_finish(&query, error);
}

bool api_wait_for_job(request_context_t *context, int64_t id, job_view_t *view, bool *is_waiting,
                      error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    double timeout = fmin(json_read_real(&query, "wait", 0, 0, INFINITY), MAX_WAIT_SECONDS);
    if (!json_reader_finish(&query, error) || !queue_get_job(context->api->queue, id, view, error))
        return false;
    double deadline = context->request->start_time + timeout;
    *is_waiting = false;
    if (!job_phase_is_active(view->record.phase) || get_monotonic_time() >= deadline)
        return true;
    job_record_release(&view->record);
    *is_waiting = http_reserve_long_poll(context->request, error);
    if (*is_waiting)
        http_suspend_request(context->request, deadline);
    return *is_waiting;
}

void request_context_release(request_context_t *context)
{
    resource_close(context->resource);
    context->resource = nullptr;
    task_release_handle(&context->task);
}
