/* GET /v1/catalogues/{name}/histogram: counts and statistics in bins. */
#pragma once

#include "api/response.h"

[[nodiscard]] bool handle_catalogue_histogram(request_context_t *context, error_info_t *error);
