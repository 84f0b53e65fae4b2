/* Detects variables that are exact linear functions of others. The test uses transformed values, so
 * it covers power laws, ratios and duplicates. */
#pragma once

#include "spn/circuit/model.h"

/* Fills `model->collinear_set` from values[variable][row] on a prefix of `rows`. May change the
 * transforms of collinear variables, so call it before encoding the rows. */
[[nodiscard]] bool spn_detect_collinearity(spn_model_t *model, const double *const *values,
                                           const uint32_t *rows, size_t row_count,
                                           error_info_t *error);
