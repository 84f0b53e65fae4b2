/* The angular and radial limits of a bounded sample. */
#pragma once

#include "field/survey/completeness/sample_builder.h"

/* Sets `builder->randoms` from the table of randoms, in the coordinates of the tracers. */
[[nodiscard]] bool survey_read_randoms(survey_sample_builder_t *builder, error_info_t *error);

/* Sets the mask and the distance limits, and excludes the tracers outside them.
 * Call it before the box geometry is computed. `origin` is the observer's position in a Cartesian
 * catalogue; on return all positions are relative to the observer. */
[[nodiscard]] bool survey_apply_sample_bounds(survey_sample_builder_t *builder,
                                              const double origin[3], error_info_t *error);
