/* The description of a chain's setup in its status and in file headers. */
#pragma once

#include "api/chains/setup/setup.h"

/* Returns a new object with the members "cosmology", "box" and "tracers". */
json_t *chain_setup_format_json(const chain_setup_t *setup);
