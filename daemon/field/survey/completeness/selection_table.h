/* A radial selection that the user supplies, and its comparison with the tracers. */
#pragma once

#include "field/survey/completeness/radial_selection.h"

/* Interpolates a table of redshift and comoving density. Its bins may also have their limits, as in
 * the n(z) of BOSS and DESI. `redshift_unit` converts its redshifts to z, unless they state a unit.
 * The distance limits of `selection` must already be set. */
[[nodiscard]] bool radial_selection_init_from_table(radial_selection_t *selection,
                                                    const table_t *table, double redshift_unit,
                                                    const cosmology_t *cosmology,
                                                    error_info_t *error);

/* Fails if the tracer counts in `shells` contradict `selection`. `table` is its source, or nullptr
 * if it was fitted to randoms. */
[[nodiscard]] bool radial_selection_validate(const radial_selection_t *selection,
                                             const table_t *table, const radial_histogram_t *shells,
                                             error_info_t *error);
