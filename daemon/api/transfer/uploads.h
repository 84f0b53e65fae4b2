/* Resumable uploads: the routes under /v1/uploads, and the steps that the dispatcher takes. */
#pragma once

#include "api/request_context.h"

/* The header that names a staged upload as the body of a BODY_FILE route. */
#define UPLOAD_HEADER "Cosmod-Upload"

/* Directs the body of a BODY_UPLOAD route to its staged upload. */
[[nodiscard]] bool api_receive_upload(request_context_t *context, error_info_t *error);

/* Fails if Content-Range says that the body is only a part of a file. */
[[nodiscard]] bool api_check_body_is_complete(const http_request_t *request, error_info_t *error);

/* Calls the route's handler with the staged upload `name` as the body, and removes the upload if it
 * succeeds. */
[[nodiscard]] bool api_handle_staged_body(request_context_t *context, const char *name,
                                          error_info_t *error);
