/* The completeness of each mesh cell for a bounded sample. */
#pragma once

#include "field/survey/completeness/sample_builder.h"

/* Sets the radial selection, distance quantiles and completeness of `builder->sample`. The tracers
 * and the randoms must be in box coordinates. */
[[nodiscard]] bool survey_compute_completeness(survey_sample_builder_t *builder,
                                               error_info_t *error);
