/* The stored form of a survey, from which a chain resumes without its input catalogues. */
#pragma once

#include "common/serializer.h"
#include "field/survey/survey.h"

/* Writes `survey`, or reads into it. To read, pass a zeroed survey_t from calloc. */
void survey_serialize(survey_t *survey, serializer_t *serializer);

/* The location of the tracers in a stored survey, as byte offsets. */
typedef struct {
    size_t cursor; /* the serializer reads at this offset, and advances it */
    struct {
        size_t positions, row_indices;
    } samples[SURVEY_MAX_SAMPLES];
} survey_offsets_t;

/* Reads a survey as survey_serialize does, but skips the tracers' arrays, which stay nullptr. */
void survey_read_without_tracers(survey_t *survey, serializer_t *serializer,
                                 survey_offsets_t *offsets);

/* Writes or reads the footprint and the shell counts of each sample of a bounded `survey`, whose
 * other members must be set. */
void survey_serialize_coverage(survey_t *survey, serializer_t *serializer);
