/* Writes the structure of a circuit as a JSON list of nodes. */
#pragma once

#include "spn/circuit/model.h"

/* Returns "sum", "product", or the name of a leaf's distribution. */
const char *spn_get_node_type_name(const spn_node_t *node);

[[nodiscard]] bool spn_write_node_list(const spn_model_t *model, buffer_t *bytes,
                                       error_info_t *error);
