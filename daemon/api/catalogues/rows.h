/* GET /v1/catalogues/{name}/rows: filtered rows in any format. Only JSON is paginated. */
#pragma once

#include "api/response.h"

[[nodiscard]] bool handle_catalogue_rows(request_context_t *context, error_info_t *error);
