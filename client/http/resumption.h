/* Requests that continue after a broken connection or a restart of the daemon. */
#pragma once

#include "client/http/connection.h"

/* Call after a request fails. If `error` is transient, sleeps and returns true until the failures
 * have lasted a minute. `*deadline` must be INFINITY at the first of consecutive failures. */
bool wait_for_retry(const error_info_t *error, double *deadline);

/* Like connection_perform. If the connection breaks in a response that has a strong ETag, requests
 * the remaining bytes. Fails with ERROR_CONFLICT if the file has changed meanwhile. */
[[nodiscard]] bool download_resumably(client_connection_t *connection,
                                      const client_transfer_t *transfer, error_info_t *error);

constexpr size_t UPLOAD_NAME_SIZE = 64;

/* Sends to /v1/uploads the bytes of the regular file `input` that the server lacks, and sets
 * `name`. The name depends on the file's identity, size and time of change, so a repeated command
 * resumes. */
[[nodiscard]] bool upload_resumably(client_connection_t *connection, FILE *input,
                                    char name[UPLOAD_NAME_SIZE], error_info_t *error);
