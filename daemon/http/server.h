/* The HTTP server: libmicrohttpd's event loops, and worker threads for requests that block. */
#pragma once

#include "http/request.h"

typedef struct http_server http_server_t;

typedef struct {
    void *context;
    /* Called when the headers have arrived. Accepts or rejects the request, and sets its usage
     * scope and the storage and size limit of its body. */
    bool (*on_headers)(void *context, http_request_t *request, error_info_t *error);
    /* Called when the body has arrived. Sends a response, or defers or suspends the request. */
    bool (*handle_request)(http_request_t *request, error_info_t *error);
    /* Sends `error` as the response. on_headers may not have been called. */
    void (*send_error)(http_request_t *request, const error_info_t *error);
    /* Called just before the response is queued. */
    void (*on_response)(void *context, http_request_t *request);
    /* Called when the request ends, whether or not it succeeded. */
    void (*on_complete)(http_request_t *request);
} http_application_t;

typedef struct {
    http_application_t application;
    int tcp_socket;              /* listening, or -1 */
    int unix_socket;             /* listening, or -1 */
    const char *tls_certificate; /* PEM text, or nullptr for plain HTTP */
    const char *tls_key;
    const char *spool_directory;
    size_t thread_count;
    size_t max_connections;
    size_t max_buffer_bytes; /* of each account's bodies and responses that are held in memory */
    double client_timeout;   /* seconds allowed for idling, and for sending the headers */
} http_options_t;

/* Takes ownership of the sockets. */
[[nodiscard]] http_server_t *http_server_start(const http_options_t *options, error_info_t *error);

/* Calls the handler of every suspended request again. Thread safe. */
void http_server_wake(http_server_t *server);

size_t http_server_count_connections(http_server_t *server);

/* Rejects new requests, ends long polls and streams, and waits up to `timeout` seconds for the
 * other requests. */
void http_server_drain(http_server_t *server, double timeout);

/* Joins the threads, closes every connection and frees the server. */
void http_server_stop(http_server_t *server);
