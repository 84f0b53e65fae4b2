/* Maximum a posteriori (MAP) estimation: the mode of the density in the catalogue's units. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

typedef struct {
    double *values; /* by target; allocated by the caller */
    double log_density;
    bool is_exact;
} spn_map_estimate_t;

/* Maximizes jointly over `targets` and the variables whose evidence is a range or a set. Enumerates
 * categorical variables if they have few combinations; otherwise runs several local searches. */
[[nodiscard]] bool spn_find_map_estimate(const spn_posterior_t *posterior, const size_t *targets,
                                         size_t target_count, spn_map_estimate_t *estimate,
                                         const execution_context_t *execution, error_info_t *error);
