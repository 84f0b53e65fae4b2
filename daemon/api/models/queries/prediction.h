/* The model routes whose response is a table. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool handle_model_sample(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_score(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_predict(request_context_t *context, error_info_t *error);
