/* Authentication, and enforcement of a route's access level. */
#pragma once

#include "api/request_context.h"

/* Authenticates the caller, checks the route's access level, and acquires `context->resource` or
 * `context->task`. request_context_release releases them, whether or not this succeeds. */
[[nodiscard]] bool request_context_authorize(request_context_t *context, error_info_t *error);
