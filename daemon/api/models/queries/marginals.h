/* The routes for conditional marginal distributions and event probabilities. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool handle_model_query(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_sweep(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_probability(request_context_t *context, error_info_t *error);
