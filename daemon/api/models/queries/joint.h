/* The routes for density grids, the joint mode, covariance and mutual information. */
#pragma once

#include "api/request_context.h"

[[nodiscard]] bool handle_model_density(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_mode(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_covariance(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_model_information(request_context_t *context, error_info_t *error);
