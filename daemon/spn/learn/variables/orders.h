/* Detects inequalities between columns that all training rows satisfy, such as a part and its
 * whole. */
#pragma once

#include "spn/circuit/model.h"

/* Fills `model->orders` from values[variable][row]. */
[[nodiscard]] bool spn_detect_orders(spn_model_t *model, const double *const *values,
                                     size_t row_count, error_info_t *error);
