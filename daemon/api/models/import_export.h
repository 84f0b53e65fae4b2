/* The routes that upload and download model files. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool handle_model_put(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_export(request_context_t *context, error_info_t *error);
