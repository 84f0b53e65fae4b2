/* GET /v1/chains/C/power: the spectra of a field's mean and kept samples, as a table. */
#pragma once

#include "api/route.h"

[[nodiscard]] bool handle_chain_power(request_context_t *context, error_info_t *error);
