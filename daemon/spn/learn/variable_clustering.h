/* The structure of a mixture component: one leaf or, if there are more than SPN_MAX_LEAF_LATENTS
 * continuous variables, a product of leaves over clusters of correlated variables. */
#pragma once

#include "spn/inference/encoding.h"

/* Adds a standard Gaussian component over all variables to `circuit`, clustered by their
 * correlation on `rows`. Omits each categorical variable that has `is_omitted` set, unless that is
 * nullptr. Sets `*component` to its node index. */
[[nodiscard]] bool spn_add_clustered_component(spn_circuit_t *circuit,
                                               const spn_encoded_table_t *encoded,
                                               const uint32_t *rows, size_t row_count,
                                               const bool *is_omitted, uint32_t *component,
                                               error_info_t *error);
