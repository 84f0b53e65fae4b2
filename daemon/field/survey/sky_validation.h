/* Detects sky coordinates whose unit is not the one that they would be read in. */
#pragma once

#include "field/survey/tracers.h"

/* Fails if the values of a complete `table` indicate hours or radians where no unit is stated, or
 * distances in place of cz. `format` must have passed tracers_validate_columns. `has_mask` accepts
 * a small patch of sky, because a mask verifies its position. */
[[nodiscard]] bool survey_validate_sky_units(const tracer_format_t *format, const table_t *table,
                                             bool has_mask, error_info_t *error);
