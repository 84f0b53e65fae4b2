/* Writes the structure of a circuit in Graphviz's DOT language. */
#pragma once

#include "spn/circuit/model.h"

[[nodiscard]] bool spn_write_graphviz(const spn_model_t *model, buffer_t *bytes,
                                      error_info_t *error);
