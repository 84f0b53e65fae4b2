/* Lists the results of the user's evaluate jobs on a model, newest first. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool handle_model_evaluations(request_context_t *context, error_info_t *error);
