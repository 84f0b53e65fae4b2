/* Starting points for the MAP search: approximate modes of single components. */
#pragma once

#include "spn/inference/evaluation.h"

/* Sets the unobserved continuous elements of `values`, which is by variable, to the approximate
 * mode of the subcircuit at `node`. Requires a single-lane pass. */
void spn_estimate_component_mode(const spn_pass_t *pass, size_t node, double *values);
