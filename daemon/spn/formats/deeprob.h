/* DeeProb-kit's format: a NetworkX node-link object whose links run from child to parent, and whose
 * root has id 0. */
#pragma once

#include "spn/circuit/model.h"

[[nodiscard]] spn_model_t *spn_read_deeprob(const void *bytes, size_t size, error_info_t *error);
[[nodiscard]] bool spn_write_deeprob(const spn_model_t *model, buffer_t *bytes,
                                     error_info_t *error);
