/* A linear power spectrum from a user's table. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "table/table.h"

/* Reads k and P(k) from the first two columns of `table`, as CAMB and CLASS write them, and
 * extrapolates with the built-in fit. Stated units are converted. If
 * `is_sigma8_default`, fails unless the table has about that amplitude. Fails if the shape of the
 * table is inconsistent with the linear spectrum of `cosmology` with k in h/Mpc. */
[[nodiscard]] bool linear_power_init_from_table(linear_power_t *spectrum,
                                                const cosmology_t *cosmology, const table_t *table,
                                                bool is_sigma8_default, error_info_t *error);
