/* Validation of untrusted circuits, so that every query is memory safe and normalized. */
#pragma once

#include "spn/circuit/circuit.h"

/* Checks the edges and parameters of every node, that sums are complete, that products are
 * decomposable, and that the root's scope contains every variable. */
[[nodiscard]] bool spn_circuit_validate(const spn_circuit_t *circuit, error_info_t *error);
