/* HTTP requests to one server. A problem response becomes an error with its `code`, `field` and
 * `detail`; SIGINT gives ERROR_CANCELLED, and a transport failure ERROR_REMOTE. Every request
 * prints the warnings of its response. */
#pragma once

#include "common/buffer.h"

#include <curl/curl.h>
#include <jansson.h>
#include <stdio.h>

#define DEFAULT_URL "http://127.0.0.1:8470"

typedef struct {
    const char *url;        /* http://…, https://… or unix:PATH */
    const char *token;      /* or nullptr */
    const char *ca_file;    /* or nullptr */
    bool allows_plain_http; /* the token may be sent unencrypted to another host */
    CURL *curl;             /* created on first use, and reused for keep-alive */
} client_connection_t;

constexpr size_t MAX_REQUEST_HEADERS = 4;

/* Receives the next `size` bytes of a successful response. */
typedef bool (*transfer_write_fn)(void *context, const char *bytes, size_t size,
                                  error_info_t *error);

typedef struct {
    const char *method;
    const char *target;                       /* the path and the query string */
    const char *headers[MAX_REQUEST_HEADERS]; /* each "Name: value", or nullptr */
    const json_t *body;                       /* or nullptr */
    FILE *input;                              /* a streamed request body, or nullptr */
    transfer_write_fn write_callback;         /* used only by connection_perform */
    void *context;
    bool shows_progress;
} client_transfer_t;

/* Sends `transfer`, and streams the response body to its `write_callback`. */
[[nodiscard]] bool connection_perform(client_connection_t *connection,
                                      const client_transfer_t *transfer, error_info_t *error);

/* Appends the response body to `prefix`, and ends the transfer once it has `max_size` bytes. */
[[nodiscard]] bool connection_read_prefix(client_connection_t *connection,
                                          const client_transfer_t *transfer, size_t max_size,
                                          buffer_t *prefix, error_info_t *error);

/* Returns a new reference to the parsed response body, which is JSON null if the body is empty. */
[[nodiscard]] json_t *connection_perform_json(client_connection_t *connection,
                                              const client_transfer_t *transfer,
                                              error_info_t *error);

/* Calls connection_perform_json without a progress bar. `body` is borrowed, and may be nullptr. */
[[nodiscard]] json_t *connection_request_json(client_connection_t *connection, const char *method,
                                              const char *target, const json_t *body,
                                              error_info_t *error);

/* Appends `header`, "Name: value", to the headers of `transfer`. It must outlive the request. */
void transfer_add_header(client_transfer_t *transfer, const char *header);

/* Return the status, and a header or nullptr, of the current or the latest response. */
long connection_get_status(const client_connection_t *connection);
const char *connection_get_header(const client_connection_t *connection, const char *name);

/* Returns the path of a unix: URL, or nullptr. */
const char *connection_get_socket_path(const client_connection_t *connection);

/* Appends the absolute URL of `target`, a path with its query string. */
void connection_append_url(buffer_t *url, const client_connection_t *connection,
                           const char *target);

void connection_close(client_connection_t *connection);
