/* Server-sent events. */
#pragma once

#include "api/request_context.h"

/* Returns the current state as JSON, and sets `*is_final` if it cannot change again. It runs on a
 * worker thread. */
typedef json_t *(*api_describe_fn)(request_context_t *context, bool *is_final, error_info_t *error);

/* Sends a stream with one event for each change of the state. The stream ends after the final
 * state, or when the caller is no longer authorized. */
[[nodiscard]] bool api_send_event_stream(request_context_t *context, api_describe_fn describe,
                                         error_info_t *error);
