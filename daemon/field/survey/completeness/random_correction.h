/* Corrects a completeness, which is a mask times one radial selection, to the density of the
 * randoms in three dimensions. */
#pragma once

#include "field/survey/completeness/sample_builder.h"

/* Updates builder->sample->completeness. The randoms must have distances, in box coordinates. */
[[nodiscard]] bool survey_correct_by_randoms(survey_sample_builder_t *builder, error_info_t *error);
