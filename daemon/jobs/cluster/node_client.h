/* A node's HTTP client for /v1/jobs/ID/task. Every request is idempotent, and is retried for up to
 * an hour while the daemon is unreachable, so that the daemon can restart during a task. */
#pragma once

#include "jobs/cluster/node.h"

typedef struct {
    const char *path; /* relative to /task, including the query */
    const char *method;
    /* The body is the concatenation of these blobs. A bundle, for PUT /output, is one line of JSON,
     * {"parts": [{"key", "size"}], "summary", "warnings"}, followed by the blobs that it lists. A
     * size of -1 removes the blob. */
    const job_blob_t *body_blobs;
    size_t body_blob_count;
} node_request_t;

/* Appends the response body to `response`. */
[[nodiscard]] bool node_send_request(const node_options_t *options, const node_request_t *request,
                                     buffer_t *response, error_info_t *error);

/* Sends a POST with `body`, or a GET if `body` is nullptr, and returns the parsed response. */
[[nodiscard]] json_t *node_send_json_request(const node_options_t *options, const char *path,
                                             const json_t *body, error_info_t *error);

/* Appends `prefix` and the URL-encoded `value` to `path`. */
void node_append_parameter(buffer_t *path, const char *prefix, const char *value);
