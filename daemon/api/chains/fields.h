/* Route handlers for a chain's fields. Each serves a statistic or, if the route has an {index}, a
 * sample. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool chain_handle_field(request_context_t *context, error_info_t *error);
[[nodiscard]] bool chain_handle_slice(request_context_t *context, error_info_t *error);
