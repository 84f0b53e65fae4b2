/* POST /v1/chains/C/values: the body's rows, with the posterior mean and sd of the requested fields
 * at their positions. */
#pragma once

#include "api/route.h"

[[nodiscard]] bool handle_chain_values(request_context_t *context, error_info_t *error);
