/* Converts a model to an interchange circuit. */
#pragma once

#include "spn/circuit/model.h"
#include "spn/formats/interchange.h"

/* Fails if a leaf of `model` has no interchange form. The caller releases `interchange`, even on
 * failure. */
[[nodiscard]] bool spn_export_interchange(const spn_model_t *model, spn_circuit_t *interchange,
                                          error_info_t *error);
