/* Conditional mutual information of two variables. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

/* Sets `*information` in nats. `*standard_error` is 0 if the pairs of levels are enumerated. */
[[nodiscard]] bool spn_compute_mutual_information(const spn_posterior_t *posterior,
                                                  const size_t variables[2], uint64_t seed,
                                                  double *information, double *standard_error,
                                                  const execution_context_t *execution,
                                                  error_info_t *error);
