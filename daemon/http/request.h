/* The application's interface to one HTTP request and its response. */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/system/usage.h"

#include <stdint.h>

typedef enum {
    HTTP_BODY_IN_MEMORY,
    HTTP_BODY_IN_FILE,
    HTTP_BODY_TO_CALLBACK,
} http_body_storage_t;

typedef struct {
    const char *key;
    /* "" if it has none. URL decoding turns "+" into a space; `value` has it back in a complete
     * number such as 1e+12, and `literal_value` does not. */
    const char *value;
    const char *literal_value;
} http_parameter_t;

typedef struct http_request http_request_t;

/* Receives the next part of a body, on an event-loop thread. */
typedef bool (*http_body_fn)(http_request_t *request, const char *data, size_t size,
                             error_info_t *error);

struct http_request {
    const char *method;
    const char *path;
    const http_parameter_t *parameters;
    size_t parameter_count;
    size_t content_length;       /* 0 if the body is empty or chunked */
    int64_t peer_uid;            /* on a Unix socket; otherwise -1 */
    double start_time;           /* monotonic */
    arena_t arena;               /* released with the request */
    const char *spool_directory; /* for the handler's temporary files */

    /* Set by the application in on_headers. */
    void *state;
    usage_scope_t usage; /* left closed for an anonymous request */
    const void *type;    /* a light request never queues behind requests of another type */
    bool is_read_only;   /* the handler may be interrupted and run again */
    bool is_heavy;       /* the handler is known to take long */
    http_body_storage_t body_storage;
    size_t max_body_size;
    http_body_fn on_body_data; /* HTTP_BODY_TO_CALLBACK */

    buffer_t body;         /* HTTP_BODY_IN_MEMORY */
    const char *body_path; /* HTTP_BODY_IN_FILE; set on a worker thread */
    size_t body_size;

    bool is_on_worker; /* the handler may block; false on an event-loop thread */
    unsigned status;
};

const char *http_get_header(const http_request_t *request, const char *name);
/* Returns the value of a query parameter, or nullptr if it is absent. */
const char *http_get_parameter(const http_request_t *request, const char *key);

/* Creates an empty file that is removed when the handler returns, and returns its path. */
[[nodiscard]] const char *http_create_temp_file(http_request_t *request, error_info_t *error);

/* Returns true if the handler should stop: its client has gone, its usage scope is cancelled, or it
 * must yield to light requests and will be run again. Cheap and thread safe. */
bool http_is_cancelled(http_request_t *request);

/* Checks that the account may hold another long poll or stream. Each account may use half of
 * max_connections for them. */
[[nodiscard]] bool http_reserve_long_poll(http_request_t *request, error_info_t *error);

/* A handler calls one of the following functions. */

/* Suspends `request` and calls its handler again on a worker thread. */
void http_defer_request(http_request_t *request);

/* Suspends `request` and calls its handler again on a worker thread after http_server_wake, or at
 * the monotonic time `deadline`. */
void http_suspend_request(http_request_t *request, double deadline);

/* Takes ownership of the contents of `body`. `media_type` may be nullptr for an empty body. */
[[nodiscard]] bool http_send_buffer(http_request_t *request, unsigned status,
                                    const char *media_type, buffer_t *body, error_info_t *error);
/* `bytes` must outlive the server. */
[[nodiscard]] bool http_send_static(http_request_t *request, const char *media_type,
                                    const void *bytes, size_t size, error_info_t *error);
/* Sends `size` bytes at `offset` of the temporary file `fd`, which the caller still closes. */
[[nodiscard]] bool http_send_file(http_request_t *request, unsigned status, const char *media_type,
                                  int fd, size_t offset, size_t size, error_info_t *error);

/* Sends a streaming response that starts with `first_data`, whose contents it takes. It ends there
 * if `callback` is nullptr. Otherwise `callback` runs on a worker thread, after http_server_wake
 * and four times a second, or less often if the account has many streams. It appends any new data
 * to `output`, and returns false to end the stream. */
typedef bool (*http_stream_fn)(http_request_t *request, buffer_t *output);
[[nodiscard]] bool http_send_stream(http_request_t *request, const char *media_type,
                                    buffer_t *first_data, http_stream_fn callback,
                                    error_info_t *error);

/* Adds a header to the response. Does nothing if there is no response yet, if it has that header,
 * or if `value` is nullptr. */
void http_add_header(http_request_t *request, const char *name, const char *value);
