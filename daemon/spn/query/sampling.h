/* Parallel sampling of rows from a posterior. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

/* Fills columns[variable][row] for each column that is not nullptr. A row's draw depends only on
 * `seed` and on first_row + row. */
[[nodiscard]] bool spn_sample_posterior(const spn_posterior_t *posterior, uint64_t seed,
                                        uint64_t first_row, size_t row_count,
                                        double *const *columns,
                                        const execution_context_t *execution, error_info_t *error);
