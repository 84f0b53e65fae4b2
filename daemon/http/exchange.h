/* The life cycle of one request: headers, body, handler and response. */
#pragma once

#include "http/connection.h"

/* A request and the server's state for it. One thread accesses it at a time. */
struct http_exchange {
    http_request_t request; /* first, so that a request converts to its exchange */
    http_server_t *server;
    struct MHD_Connection *mhd_connection;
    http_connection_t *connection;
    http_exchange_t *next; /* in server->waiting or server->deferred */

    int body_fd;
    int response_fd;              /* a duplicate, so that the server performs the last close */
    size_t discarded_byte_count;  /* of a rejected body */
    size_t buffer_bytes;          /* charged to the account */
    const char *memory_directory; /* replaces the spool directory if the disk is full */
    ARRAY(const char *) temp_paths;
    error_info_t error;

    struct MHD_Response *response;
    bool is_charged; /* counted in the account's request_count */
    bool is_deferred;
    bool should_suspend;
    bool is_long_poll;
    double wait_deadline;     /* 0 unless the request is to be suspended */
    double next_poll_time;    /* before which http_server_wake does not end the wait */
    uint64_t wake_generation; /* that of the server when the handler last started */

    /* For http_is_cancelled, which any thread of the handler may call. */
    http_worker_t *worker;
    _Atomic double next_check_time;
    atomic_bool is_client_gone;
    atomic_bool is_preempted; /* the handler must yield its express worker */

    http_stream_fn stream_callback; /* nullptr unless a stream is in progress */
    buffer_t stream_buffer;
    size_t stream_offset;
};

/* libmicrohttpd's access handler and completion callback. */
enum MHD_Result http_on_request_event(void *server, struct MHD_Connection *mhd_connection,
                                      const char *path, const char *method, const char *version,
                                      const char *data, size_t *size, void **state);
void http_on_request_completed(void *server, struct MHD_Connection *mhd_connection, void **state,
                               enum MHD_RequestTerminationCode reason);

/* Calls the application's handle_request, and its send_error if the exchange has an error. */
void http_run_handler(http_exchange_t *exchange);

/* Calls the stream's callback, which fills stream_buffer or ends the stream. */
void http_poll_stream(http_exchange_t *exchange);

/* Fills exchange->request.parameters from the query string. */
[[nodiscard]] bool http_parse_parameters(http_exchange_t *exchange, error_info_t *error);
