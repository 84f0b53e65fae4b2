/* Fits the response and noise parameters to the power of the counts, given the linear spectrum. */
#pragma once

#include "field/models/birth/reconstruction/response.h"
#include "field/models/birth/reconstruction/shell_power.h"

/* Returns the values fixed by the request, with the free parameters at their prior centres. */
birth_response_t birth_make_initial_response(const birth_context_t *birth);

/* Sets the free parameters of `response` to their maximum a posteriori values. */
[[nodiscard]] bool birth_fit_response(birth_response_t *response, const birth_context_t *birth,
                                      const birth_shell_power_t *power, error_info_t *error);
