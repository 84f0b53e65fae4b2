/* Checks that the tracers, the mask and the selection are consistent. A mask with the wrong
 * ordering, coordinate system or footprint marks unobserved sky as observed, and a chain would
 * reconstruct voids there. */
#pragma once

#include "field/survey/completeness/angular_mask.h"
#include "field/survey/survey.h"

/* Fails if the weights of `tracers` correct the same loss as `mask`. The tracers must be inside the
 * mask, and relative to the observer. */
[[nodiscard]] bool survey_validate_weights(const angular_mask_t *mask, const tracer_set_t *tracers,
                                           error_info_t *error);

/* Fails if the completeness of `sample` predicts many tracers in large regions that have none. */
[[nodiscard]] bool survey_validate_completeness(const survey_t *survey,
                                                const tracer_sample_t *sample, error_info_t *error);
