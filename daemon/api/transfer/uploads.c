#include "api/transfer/uploads.h"

#include "api/core/preconditions.h"
#include "api/response.h"

bool api_check_body_is_complete(const http_request_t *request, error_info_t *error)
{
    const char *header = http_get_header(request, "Content-Range");
    byte_range_t range;
    return !header ||
           (byte_range_parse_content(header, &range) && range.size == range.total_size &&
            range.size == request->content_length) ||
           fail_invalid_input(error, "Content-Range says that the body is only part of a file; to "
                                     "resume an upload, send the file to /v1/uploads/NAME");
}

static bool append_body_data(http_request_t *request, const char *data, size_t size,
                             error_info_t *error)
{
    request_context_t *context = request->state;
    return upload_append(&context->upload, data, size, error);
}

bool api_receive_upload(request_context_t *context, error_info_t *error)
{
    http_request_t *request = context->request;
    const char *name = api_get_path_value(context, "upload");
    const char *header = http_get_header(request, "Content-Range");
    byte_range_t range = {0, request->content_length, request->content_length};
    if (request->content_length == 0 || http_get_header(request, "Transfer-Encoding"))
        return fail_invalid_input(error, "a staged upload requires a positive Content-Length");
    if (header &&
        !(byte_range_parse_content(header, &range) && range.size == request->content_length))
        return fail_invalid_input(error,
                                  "Content-Range must be \"bytes FIRST-LAST/TOTAL\" and span the "
                                  "body's %zu bytes, not \"%.100s\"",
                                  request->content_length, header);
    if (range.total_size > context->api->settings->max_upload)
        return fail_with_code(error, ERROR_TOO_LARGE,
                              "the file has %zu bytes, and the limit is %zu (max_upload)",
                              range.total_size, context->api->settings->max_upload);
    request->body_storage = HTTP_BODY_TO_CALLBACK;
    request->max_body_size = range.size;
    request->on_body_data = append_body_data;
    return store_check_name(name, "upload", error) &&
           upload_open_writer(context->api->uploads, &request->usage, name, range, &context->upload,
                              error);
}

bool api_handle_staged_body(request_context_t *context, const char *name, error_info_t *error)
{
    http_request_t *request = context->request;
    upload_registry_t *uploads = context->api->uploads;
    request->body_path = upload_open_reader(uploads, context->user.id, name, &context->upload,
                                            &request->body_size, error);
    bool ok = request->body_path && api_call_conditional_handler(context, error);
    upload_close(&context->upload, ok && !context->token.read_only);
    upload_registry_collect_garbage(uploads);
    return ok;
}

static bool get_upload(request_context_t *context, error_info_t *error)
{
    json_t *description = upload_describe(context->api->uploads, context->user.id,
                                          api_get_path_value(context, "upload"), error);
    return description && api_send_json(context, 200, description, error);
}

static bool list_uploads(request_context_t *context, error_info_t *error)
{
    json_t *results = upload_describe_all(context->api->uploads, context->user.id);
    api_page_t page = {.limit = json_array_size(results)};
    return api_send_list(context, results, &page, page.limit, error);
}

static bool delete_upload(request_context_t *context, error_info_t *error)
{
    if (!upload_remove(context->api->uploads, context->user.id,
                       api_get_path_value(context, "upload"), error))
        return false;
    upload_registry_collect_garbage(context->api->uploads);
    return api_send_no_content(context, error);
}

static const api_route_t ROUTES[] = {
    {"GET", "/v1/uploads", list_uploads, .access = ACCESS_READ},
    {"PUT", "/v1/uploads/{upload}", get_upload, ACCESS_WRITE, .body = BODY_UPLOAD},
    {"GET", "/v1/uploads/{upload}", get_upload, .access = ACCESS_READ},
    {"DELETE", "/v1/uploads/{upload}", delete_upload, .access = ACCESS_WRITE},
    {},
};

const api_module_t UPLOAD_MODULE = {.routes = ROUTES};
