/* Fits the transform of a variable's continuous part: its scale and its hard bounds. */
#pragma once

#include "spn/learn/variables/type_inference.h"

/* `values` must be ascending, must not all be equal, and must exclude the levels of `variable`.
 * `variable->is_integer` must already be set. `is_logarithm` says that the values are already
 * logarithms. */
[[nodiscard]] bool spn_fit_transform(spn_variable_t *variable, const double *values, size_t count,
                                     const spn_column_settings_t *settings, bool is_logarithm,
                                     error_info_t *error);

/* Bounds a fitted `variable` that appears to be a fraction, a cosine, a percentage or an angle, at
 * each end that `settings` leaves open. */
void spn_add_natural_bounds(spn_variable_t *variable, const spn_column_settings_t *settings);
