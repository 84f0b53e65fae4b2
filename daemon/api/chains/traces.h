/* Route handlers for a chain's trace and the diagnostic tables derived from it. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool chain_handle_trace(request_context_t *context, error_info_t *error);
[[nodiscard]] bool chain_handle_diagnostics(request_context_t *context, error_info_t *error);
[[nodiscard]] bool chain_handle_autocorrelation(request_context_t *context, error_info_t *error);
[[nodiscard]] bool chain_handle_mean_error(request_context_t *context, error_info_t *error);
