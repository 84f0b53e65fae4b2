/* GET /v1/chains/C/tracers: the observed, real-space and Lagrangian positions of the tracers. */
#pragma once

#include "api/route.h"

[[nodiscard]] bool handle_chain_tracers(request_context_t *context, error_info_t *error);
