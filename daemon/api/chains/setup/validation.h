/* Checks of a new chain request that detect a probable mistake, or a default that would be wrong in
 * silence. They do not apply to a chain that has started, so that stored chains can continue. */
#pragma once

#include "api/chains/setup/request.h"

/* Rejects physical densities, omega h^2, in place of the density parameters. `json` is the
 * request's "cosmology". */
[[nodiscard]] bool chain_validate_cosmology(const cosmology_t *cosmology, const json_t *json,
                                            error_info_t *error);

/* Checks the names and stated units of the sky columns in `schema` against `format`. `json` is the
 * sample's object in the request, to which the error's field is relative. */
[[nodiscard]] bool chain_validate_sky_format(const tracer_format_t *format, const json_t *json,
                                             const table_t *schema, error_info_t *error);
