/* The intermediate state of one tracer sample in survey_create. */
#pragma once

#include "field/survey/completeness/angular_mask.h"
#include "field/survey/survey.h"

typedef struct {
    survey_t *survey;
    tracer_sample_t *sample;
    const survey_sample_config_t *config;
    const survey_box_config_t *box_config;
    const cosmology_t *cosmology;
    const execution_context_t *execution;
    angular_mask_t mask;
    tracer_set_t randoms;
    bool randoms_have_distances;
    arena_t scratch; /* owns the arrays of `mask` and `randoms` */
} survey_sample_builder_t;
