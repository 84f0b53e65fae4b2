/* The native format: a signature, a version, the provenance, the variables, the collinear set, the
 * nodes and `has_background`. Numbers are little-endian, counts have 32 bits, and a string follows
 * its length. */
#pragma once

#include "spn/circuit/model.h"

[[nodiscard]] spn_model_t *spn_model_deserialize(const void *bytes, size_t size,
                                                 error_info_t *error);
[[nodiscard]] bool spn_model_serialize(const spn_model_t *model, buffer_t *bytes,
                                       error_info_t *error);
