#include "http/exchange.h"

#include "common/system/clock.h"
#include "common/text/number.h"
#include "http/spool.h"
#include "http/timer.h"
#include "http/worker_pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A response cannot be sent during an upload, and a client that is disconnected while it writes
 * reports EPIPE instead of the error. Up to this much of a rejected body is read and discarded. */
constexpr size_t MAX_DISCARDED_BYTES = (size_t)256 << 20;

/* The client's deadline is extended by one second for each this many bytes of its body. */
constexpr double MIN_BYTES_PER_SECOND = 4096;

static size_t get_content_length(const http_request_t *request)
{
    const char *text = http_get_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    int64_t size = 0;
    return text && number_parse_integer(text, strlen(text), &size) && size > 0 ? (size_t)size : 0;
}

static bool check_body_size(const http_request_t *request, size_t size, error_info_t *error)
{
    return size <= request->max_body_size ||
           fail_with_code(error, ERROR_TOO_LARGE,
                          "the request body exceeds the limit of %zu bytes: it has at least %zu",
                          request->max_body_size, size);
}

/* Leaves a quarter of the connections to other users, since only idle ones can be evicted. */
static bool charge_request(http_exchange_t *exchange, error_info_t *error)
{
    usage_scope_t *usage = &exchange->request.usage;
    size_t max_connections = exchange->server->options.max_connections;
    size_t limit = max_connections - max_connections / 4;
    if (!usage->account)
        return true;
    http_assign_connection(exchange->connection, usage);
    exchange->is_charged = ++usage->account->request_count <= limit;
    if (exchange->is_charged)
        return true;
    usage->account->request_count--;
    return fail_with_code(error, ERROR_QUOTA_EXCEEDED,
                          "the user's limit of %zu requests in progress has been reached", limit);
}

static bool process_headers(http_exchange_t *exchange, error_info_t *error)
{
    http_server_t *server = exchange->server;
    const http_application_t *application = &server->options.application;
    http_request_t *request = &exchange->request;
    if (server->draining)
        return fail_with_code(error, ERROR_BUSY, "the server is shutting down");
    if (!http_admit_connection(server, exchange->connection))
        return fail_with_code(error, ERROR_BUSY,
                              "the server has reached its limit of %zu connections",
                              server->options.max_connections);
    return http_parse_parameters(exchange, error) &&
           application->on_headers(application->context, request, error) &&
           charge_request(exchange, error) &&
           check_body_size(request, request->content_length, error) &&
           (request->body_storage != HTTP_BODY_IN_FILE || http_reserve_body_file(exchange, error));
}

static bool store_body_data(http_exchange_t *exchange, const char *data, size_t size,
                            error_info_t *error)
{
    http_request_t *request = &exchange->request;
    request->body_size += size;
    if (!check_body_size(request, request->body_size, error))
        return false;
    if (request->body_storage == HTTP_BODY_TO_CALLBACK)
        return request->on_body_data(request, data, size, error);
    if (request->body_storage == HTTP_BODY_IN_FILE)
        return http_spool_body_data(exchange, data, size, error);
    if (!http_set_buffer_bytes(exchange, request->body_size, error))
        return false;
    buffer_append(&request->body, data, size);
    return !request->body.failed || fail_no_memory(error);
}

static enum MHD_Result receive_body_data(http_exchange_t *exchange, const char *data, size_t size)
{
    exchange->connection->deadline =
        exchange->connection->deadline + (double)size / MIN_BYTES_PER_SECOND;
    if (exchange->error.code != ERROR_NONE)
        exchange->discarded_byte_count += size;
    else if (!store_body_data(exchange, data, size, &exchange->error))
        http_release_body(exchange);
    return exchange->discarded_byte_count <= MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
}

static bool call_handler(http_exchange_t *exchange, error_info_t *error)
{
    http_request_t *request = &exchange->request;
    if (!request->is_on_worker)
        return exchange->server->options.application.handle_request(request, error);
    usage_bind_scope(request->usage.account ? &request->usage : nullptr);
    bool ok = http_finish_body_file(exchange, error) &&
              exchange->server->options.application.handle_request(request, error);
    usage_bind_scope(nullptr);
    http_remove_temp_files(exchange);
    return ok;
}

void http_run_handler(http_exchange_t *exchange)
{
    error_info_t *error = &exchange->error;
    exchange->is_deferred = false;
    exchange->wait_deadline = 0;
    exchange->wake_generation = exchange->server->wake_generation;
    if (error->code == ERROR_NONE) {
        error_info_t handler_error = {.code = ERROR_INTERNAL,
                                      .message = "the handler failed without setting an error"};
        if (!http_retry_in_memory(exchange, call_handler, &handler_error))
            *error = handler_error;
        else if (exchange->wait_deadline != 0 && exchange->server->draining)
            error_set(error, ERROR_BUSY, "the server is shutting down");
    }
    if (error->code == ERROR_NONE)
        return;
    exchange->wait_deadline = 0;
    exchange->is_deferred = atomic_exchange(&exchange->is_preempted, false);
    if (exchange->is_deferred) {
        exchange->request.is_heavy = true;
        error->code = ERROR_NONE;
    } else {
        exchange->server->options.application.send_error(&exchange->request, error);
    }
}

void http_poll_stream(http_exchange_t *exchange)
{
    error_info_t ignored; /* the stream ends, and its client can open another */
    exchange->wake_generation = exchange->server->wake_generation;
    if (exchange->server->draining ||
        !exchange->stream_callback(&exchange->request, &exchange->stream_buffer))
        exchange->stream_callback = nullptr;
    if (!http_set_buffer_bytes(exchange, exchange->stream_buffer.size, &ignored)) {
        buffer_release(&exchange->stream_buffer);
        exchange->stream_callback = nullptr;
    }
}

static enum MHD_Result suspend_exchange(http_exchange_t *exchange)
{
    exchange->should_suspend = false;
    MHD_suspend_connection(exchange->mhd_connection);
    if (exchange->is_deferred)
        http_queue_for_worker(exchange);
    else
        http_suspend_until_wake(exchange);
    return MHD_YES;
}

static enum MHD_Result dispatch_request(http_exchange_t *exchange)
{
    const http_application_t *application = &exchange->server->options.application;
    if (exchange->is_client_gone)
        return MHD_NO;
    exchange->connection->deadline = INFINITY;
    if (exchange->is_charged)
        exchange->connection->state = CONNECTION_HANDLING;
    if (exchange->should_suspend)
        return suspend_exchange(exchange);
    if (!exchange->response)
        http_run_handler(exchange);
    /* libmicrohttpd calls again at once. Had the connection been suspended in this call, resuming
     * would read from the socket, and would drop a client that has shut down its output. */
    exchange->should_suspend =
        !exchange->response && (exchange->is_deferred || exchange->wait_deadline != 0);
    if (exchange->should_suspend)
        return MHD_YES;
    if (!exchange->response)
        return MHD_NO;
    if (exchange->response_fd >= 0)
        exchange->connection->state = CONNECTION_TRANSFERRING;
    if (exchange->connection->is_over_limit || exchange->server->draining)
        http_add_header(&exchange->request, MHD_HTTP_HEADER_CONNECTION, "close");
    application->on_response(application->context, &exchange->request);
    return MHD_queue_response(exchange->mhd_connection, exchange->request.status,
                              exchange->response);
}

static enum MHD_Result begin_exchange(http_server_t *server, struct MHD_Connection *mhd_connection,
                                      const char *path, const char *method, void **state)
{
    http_connection_t *connection =
        MHD_get_connection_info(mhd_connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    http_exchange_t *exchange = connection ? calloc(1, sizeof *exchange) : nullptr;
    if (!exchange)
        return MHD_NO;
    exchange->request = (http_request_t){.method = method,
                                         .path = path,
                                         .peer_uid = connection->peer_uid,
                                         .start_time = get_monotonic_time(),
                                         .spool_directory = server->options.spool_directory};
    exchange->server = server;
    exchange->mhd_connection = mhd_connection;
    exchange->connection = connection;
    exchange->body_fd = exchange->response_fd = -1;
    exchange->request.content_length = get_content_length(&exchange->request);
    *state = exchange;
    server->exchange_count++;
    connection->deadline = exchange->request.start_time + server->options.client_timeout;

    error_info_t error;
    if (process_headers(exchange, &error))
        return MHD_YES;
    exchange->error = error;
    connection->state = CONNECTION_IDLE;
    bool expects_continue = http_get_header(&exchange->request, MHD_HTTP_HEADER_EXPECT);
    if (expects_continue || exchange->request.content_length > MAX_DISCARDED_BYTES)
        return dispatch_request(exchange);
    return MHD_YES;
}

enum MHD_Result http_on_request_event(void *server, struct MHD_Connection *mhd_connection,
                                      const char *path, const char *method, const char *,
                                      const char *data, size_t *size, void **state)
{
    if (!*state)
        return begin_exchange(server, mhd_connection, path, method, state);
    size_t received_size = *size;
    *size = 0;
    return received_size > 0 ? receive_body_data(*state, data, received_size)
                             : dispatch_request(*state);
}

void http_on_request_completed(void *server, struct MHD_Connection *, void **state,
                               enum MHD_RequestTerminationCode)
{
    const http_options_t *options = &((http_server_t *)server)->options;
    http_exchange_t *exchange = *state;
    if (!exchange)
        return;
    *state = nullptr;
    exchange->connection->deadline = get_monotonic_time() + options->client_timeout;
    exchange->connection->state = CONNECTION_IDLE;
    options->application.on_complete(&exchange->request);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    http_release_spool(exchange);
    http_release_long_poll(exchange);
    if (exchange->is_charged)
        exchange->request.usage.account->request_count--;
    buffer_release(&exchange->stream_buffer);
    arena_release(&exchange->request.arena);
    exchange->server->exchange_count--;
    free(exchange);
}
