#include "api/response.h"

#include "api/transfer/download.h"
#include "api/transfer/response_cache.h"
#include "common/system/log.h"
#include "common/text/url.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

static const char UNESCAPED_CHARACTERS[] = "/:,";

/* Keeps all response headers within the 4 KiB that nginx buffers by default. */
constexpr size_t MAX_WARNINGS_HEADER_BYTES = 2800;

/* Makes the request's warnings and the "warnings" member of `*value` the same list. */
static void merge_warnings(request_context_t *context, json_t **value)
{
    if (!context || !json_is_object(*value))
        return;
    bool has_request_warnings = context->warnings.count > 0 || context->warnings.failed;
    warning_list_extend_from_json(&context->warnings, json_object_get(*value, "warnings"));
    if (has_request_warnings)
        json_set_member(value, "warnings", warning_list_to_json(&context->warnings));
}

/* Adds the header with each byte of `value` outside printable ASCII replaced by "?". */
static void add_ascii_header(http_request_t *request, const char *name, const char *value)
{
    char *copy = arena_strdup(&request->arena, value);
    for (char *character = copy; character && *character; character++)
        if (*character < ' ' || *character > '~')
            *character = '?';
    http_add_header(request, name, copy);
}

void api_add_warning_headers(const request_context_t *context)
{
    if (context->warnings.count == 0)
        return;
    json_t *warnings = warning_list_to_json(&context->warnings);
    buffer_t header = {};
    buffer_append_text(&header, "[");
    size_t included_count = 0;
    for (; included_count < json_array_size(warnings); included_count++) {
        char *item =
            json_dumps(json_array_get(warnings, included_count), JSON_COMPACT | JSON_ENSURE_ASCII);
        bool fits = item && header.size + strlen(item) < MAX_WARNINGS_HEADER_BYTES;
        if (fits)
            buffer_printf(&header, "%s%s", included_count > 0 ? "," : "", item);
        free(item);
        if (!fits)
            break;
    }
    if (included_count < context->warnings.count)
        buffer_printf(&header,
                      "%s{\"code\":\"too_many_warnings\","
                      "\"message\":\"%zu further warnings were omitted\"}",
                      included_count > 0 ? "," : "", context->warnings.count - included_count);
    buffer_append_text(&header, "]");
    if (!header.failed)
        add_ascii_header(context->request, "Cosmod-Warnings", header.data);
    add_ascii_header(context->request, "Cosmod-Warning", context->warnings.items[0].message);
    buffer_release(&header);
    json_decref(warnings);
}

static bool send_json(http_request_t *request, unsigned status, const char *media_type,
                      json_t *value, error_info_t *error)
{
    merge_warnings(request->state, &value);
    buffer_t text = {};
    buffer_reserve(&text, 512);
    buffer_append_json(&text, value);
    buffer_append_text(&text, "\n");
    json_decref(value);
    if (status == MHD_HTTP_OK)
        response_cache_add(request->state, &text);
    return http_send_buffer(request, status, media_type, &text, error);
}

bool api_send_json(request_context_t *context, unsigned status, json_t *value, error_info_t *error)
{
    return send_json(context->request, status, "application/json", value, error);
}

bool api_send_json_with_warnings(request_context_t *context, unsigned status, json_t *object,
                                 error_info_t *error)
{
    if (!json_object_get(object, "warnings"))
        json_set_member(&object, "warnings", json_array());
    return api_send_json(context, status, object, error);
}

bool api_send_no_content(request_context_t *context, error_info_t *error)
{
    return http_send_buffer(context->request, MHD_HTTP_NO_CONTENT, nullptr, &(buffer_t){}, error);
}

json_t *api_format_next_page(const request_context_t *context, size_t offset, size_t total_count)
{
    if (offset >= total_count)
        return json_null();
    const http_request_t *request = context->request;
    buffer_t url = {};
    url_append_escaped_except(&url, request->path, UNESCAPED_CHARACTERS);
    buffer_printf(&url, "?offset=%zu", offset);
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (strcmp(request->parameters[i].key, "offset") == 0)
            continue;
        buffer_append_text(&url, "&");
        url_append_escaped_except(&url, request->parameters[i].key, UNESCAPED_CHARACTERS);
        buffer_append_text(&url, "=");
        url_append_escaped_except(&url, request->parameters[i].literal_value, UNESCAPED_CHARACTERS);
    }
    json_t *next_page = url.failed ? nullptr : json_string(url.data);
    buffer_release(&url);
    return next_page;
}

void api_append_result(buffer_t *results, json_t *result)
{
    buffer_append(results, ",", results->size > 0);
    buffer_append_json(results, result);
    json_decref(result);
}

bool api_send_results(request_context_t *context, buffer_t *results, const api_page_t *page,
                      size_t total_count, error_info_t *error)
{
    json_t *next_page = api_format_next_page(context, page->offset + page->limit, total_count);
    buffer_t text = {.failed = results->failed};
    buffer_printf(&text, "{\"count\":%zu,\"results\":[", total_count);
    buffer_append(&text, buffer_get_text(results), results->size);
    buffer_append_text(&text, "],\"next\":");
    buffer_append_json(&text, next_page);
    if (context->warnings.count > 0) {
        json_t *warnings = warning_list_to_json(&context->warnings);
        buffer_append_text(&text, ",\"warnings\":");
        buffer_append_json(&text, warnings);
        json_decref(warnings);
    }
    buffer_append_text(&text, "}\n");
    json_decref(next_page);
    buffer_release(results);
    return http_send_buffer(context->request, MHD_HTTP_OK, "application/json", &text, error);
}

bool api_send_list(request_context_t *context, json_t *results, const api_page_t *page,
                   size_t total_count, error_info_t *error)
{
    buffer_t text = {.failed = !results};
    for (size_t i = 0; i < json_array_size(results); i++)
        api_append_result(&text, json_incref(json_array_get(results, i)));
    json_decref(results);
    return api_send_results(context, &text, page, total_count, error);
}

bool api_send_file(request_context_t *context, const char *path, const char *media_type,
                   const char *download_name, error_info_t *error)
{
    http_request_t *request = context->request;
    if (!api_send_download(context, path, media_type, error))
        return false;
    if (download_name) {
        buffer_t disposition = {};
        buffer_append_text(&disposition, "attachment; filename=\"");
        url_append_escaped_except(&disposition, download_name, UNESCAPED_CHARACTERS);
        buffer_append_text(&disposition, "\"");
        http_add_header(request, "Content-Disposition", disposition.data);
        buffer_release(&disposition);
    }
    return true;
}

bool api_send_table(request_context_t *context, batch_reader_t *reader, const char *name,
                    error_info_t *error)
{
    const char *format_name = http_get_parameter(context->request, "format");
    const table_format_t *format =
        reader ? table_find_format(format_name ? format_name : "json", error) : nullptr;
    if (reader && !format)
        error_set_field(error, "format");
    const char *path = format ? http_create_temp_file(context->request, error) : nullptr;
    bool ok = path && table_write_file(reader, format, path, &context->execution, error);
    batch_reader_close(reader);
    if (!ok)
        return false;
    const char *download_name =
        strcmp(format->name, "json") == 0
            ? nullptr
            : arena_printf(&context->request->arena, "%s.%s", name, format->extension);
    return api_send_file(context, path, format->media_type, download_name, error);
}

bool api_send_problem(http_request_t *request, unsigned status, const error_info_t *problem,
                      error_info_t *error)
{
    error_code_t code = problem->code == ERROR_NONE ? ERROR_INTERNAL : problem->code;
    return send_json(request, status, "application/problem+json",
                     json_pack("{ss ss si so ss so}", "type", "about:blank", "title",
                               MHD_get_reason_phrase_for(status), "status", (int)status, "detail",
                               json_create_string(problem->message), "code", error_code_name(code),
                               "field",
                               json_create_string(*problem->field ? problem->field : nullptr)),
                     error);
}

void api_send_error(http_request_t *request, const error_info_t *error)
{
    static const unsigned HTTP_STATUS_BY_CODE[] = {
        [ERROR_NONE] = 500,
        [ERROR_INVALID_INPUT] = 400,
        [ERROR_UNAUTHENTICATED] = 401,
        [ERROR_FORBIDDEN] = 403,
        [ERROR_NOT_FOUND] = 404,
        [ERROR_CONFLICT] = 409,
        [ERROR_TOO_LARGE] = 413,
        [ERROR_QUOTA_EXCEEDED] = 429,
        [ERROR_BUSY] = 503,
        [ERROR_NO_MEMORY] = 503,
        [ERROR_NO_SPACE] = 507,
        [ERROR_CANCELLED] = 503,
        [ERROR_REMOTE] = 502,
        [ERROR_PRECONDITION_FAILED] = 412,
        [ERROR_CORRUPT] = 500,
        [ERROR_INTERNAL] = 500,
    };
    unsigned status = HTTP_STATUS_BY_CODE[error->code];
    if (status == MHD_HTTP_INTERNAL_SERVER_ERROR || status == MHD_HTTP_INSUFFICIENT_STORAGE)
        log_event_detail(LOG_LEVEL_ERROR, "request_failed", error->message);
    error_info_t ignored; /* the connection is closed if no response could be created */
    (void)api_send_problem(request, status, error, &ignored);
    if (status == MHD_HTTP_UNAUTHORIZED)
        http_add_header(request, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE || status == MHD_HTTP_TOO_MANY_REQUESTS)
        http_add_header(request, "Retry-After", "5");
}
