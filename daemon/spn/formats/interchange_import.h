/* Converts an interchange circuit to a model, inferring each variable's type from its leaves. */
#pragma once

#include "spn/circuit/model.h"
#include "spn/formats/interchange.h"

/* Validates `interchange`, and may normalise its parameters in place. The caller releases it, even
 * on failure. */
[[nodiscard]] spn_model_t *spn_import_interchange(spn_circuit_t *interchange, error_info_t *error);
