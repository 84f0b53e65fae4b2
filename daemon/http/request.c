#include "http/request.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "common/text/number.h"
#include "http/exchange.h"
#include "http/spool.h"
#include "http/timer.h"

#include <ctype.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>

const char *http_get_header(const http_request_t *request, const char *name)
{
    const http_exchange_t *exchange = (const http_exchange_t *)request;
    return MHD_lookup_connection_value(exchange->mhd_connection, MHD_HEADER_KIND, name);
}

/* Replaces a space by "+" where that makes a finite number between two separators. */
static void restore_exponent_signs(char *value)
{
    static const char SEPARATORS[] = " ,;:=<>[]{}()|";
    for (char *space = strchr(value, ' '); space; space = strchr(space + 1, ' ')) {
        if (space == value || tolower((unsigned char)space[-1]) != 'e')
            continue;
        const char *start = space;
        while (start > value && !strchr(SEPARATORS, start[-1]))
            start--;
        const char *end = space + 1 + strspn(space + 1, "0123456789");
        const char *range_start = memmem(start, (size_t)(space - start), "..", 2);
        start = range_start ? range_start + 2 : start;
        double number = 0;
        *space = '+';
        if (!(strchr(SEPARATORS, *end) || strncmp(end, "..", 2) == 0) ||
            !number_parse_real(start, (size_t)(end - start), &number) || !isfinite(number))
            *space = ' ';
    }
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind, const char *key,
                                     const char *value)
{
    http_request_t *request = context;
    const char *literal_value = value ? value : "";
    char *copy = *key ? arena_strdup(&request->arena, literal_value) : nullptr;
    if (copy) {
        restore_exponent_signs(copy);
        ((http_parameter_t *)request->parameters)[request->parameter_count++] =
            (http_parameter_t){key, copy, literal_value};
    }
    return MHD_YES;
}

bool http_parse_parameters(http_exchange_t *exchange, error_info_t *error)
{
    http_request_t *request = &exchange->request;
    int count = MHD_get_connection_values(exchange->mhd_connection, MHD_GET_ARGUMENT_KIND, nullptr,
                                          nullptr);
    if (count > 0 &&
        (request->parameters = ARENA_NEW_ARRAY(&request->arena, http_parameter_t, count)))
        MHD_get_connection_values(exchange->mhd_connection, MHD_GET_ARGUMENT_KIND, add_parameter,
                                  request);
    return !request->arena.failed || fail_no_memory(error);
}

const char *http_get_parameter(const http_request_t *request, const char *key)
{
    for (size_t i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].key, key) == 0)
            return request->parameters[i].value;
    return nullptr;
}

void http_defer_request(http_request_t *request)
{
    ((http_exchange_t *)request)->is_deferred = true;
}

void http_suspend_request(http_request_t *request, double deadline)
{
    ((http_exchange_t *)request)->wait_deadline = deadline;
}

void http_add_header(http_request_t *request, const char *name, const char *value)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    if (exchange->response && value && !MHD_get_response_header(exchange->response, name))
        MHD_add_response_header(exchange->response, name, value);
}

static bool set_response(http_request_t *request, unsigned status, const char *media_type,
                         struct MHD_Response *response, error_info_t *error)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    exchange->response = response;
    request->status = status;
    http_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, media_type);
    return response || fail_no_memory(error);
}

bool http_send_buffer(http_request_t *request, unsigned status, const char *media_type,
                      buffer_t *body, error_info_t *error)
{
    struct MHD_Response *response = nullptr;
    /* A change has been made by now, so its response is never rejected. */
    if (request->is_read_only && !http_set_buffer_bytes((http_exchange_t *)request,
                                                        request->body.size + body->size, error)) {
        buffer_release(body);
        return false;
    }
    if (!body->failed)
        response = MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_MUST_FREE);
    if (response)
        body->data = nullptr;
    buffer_release(body);
    return set_response(request, status, media_type, response, error);
}

bool http_send_static(http_request_t *request, const char *media_type, const void *bytes,
                      size_t size, error_info_t *error)
{
    return set_response(
        request, MHD_HTTP_OK, media_type,
        MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT), error);
}

bool http_send_file(http_request_t *request, unsigned status, const char *media_type, int fd,
                    size_t offset, size_t size, error_info_t *error)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    if (!http_charge_temp_files(exchange, error))
        return false;
    int response_fd = file_duplicate(fd, error);
    if (response_fd < 0)
        return false;
    struct MHD_Response *response =
        MHD_create_response_from_fd_at_offset64(size, response_fd, offset);
    if (response)
        exchange->response_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    else
        file_close(response_fd);
    return set_response(request, status, media_type, response, error);
}

static ssize_t read_stream(void *context, uint64_t, char *bytes, size_t capacity)
{
    http_exchange_t *exchange = context;
    buffer_t *pending = &exchange->stream_buffer;
    if (pending->failed || exchange->is_client_gone)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t count = MIN(capacity, pending->size - exchange->stream_offset);
    if (count > 0) {
        memcpy(bytes, pending->data + exchange->stream_offset, count);
        exchange->stream_offset += count;
        return (ssize_t)count;
    }
    if (!exchange->stream_callback || exchange->server->draining)
        return MHD_CONTENT_READER_END_OF_STREAM;
    buffer_release(pending);
    exchange->stream_offset = 0;
    error_info_t ignored; /* a decrease cannot fail */
    (void)http_set_buffer_bytes(exchange, 0, &ignored);
    MHD_suspend_connection(exchange->mhd_connection);
    http_suspend_until_wake(exchange);
    return 0;
}

bool http_send_stream(http_request_t *request, const char *media_type, buffer_t *first_data,
                      http_stream_fn callback, error_info_t *error)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    exchange->stream_buffer = *first_data;
    *first_data = (buffer_t){};
    bool ok = http_reserve_long_poll(request, error) &&
              http_set_buffer_bytes(exchange, exchange->stream_buffer.size, error) &&
              set_response(request, MHD_HTTP_OK, media_type,
                           MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, 16384, read_stream,
                                                             request, nullptr),
                           error);
    if (ok)
        exchange->stream_callback = callback;
    else
        buffer_release(&exchange->stream_buffer);
    return ok;
}
