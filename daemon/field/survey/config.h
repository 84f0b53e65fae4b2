/* The input of survey_create: the tracer samples and the box. */
#pragma once

#include "field/survey/tracers.h"

constexpr size_t SURVEY_MAX_SAMPLES = 4;

/* The direction of redshift-space distortions. The values are stored in checkpoints. */
typedef enum : uint8_t {
    LINE_OF_SIGHT_X,
    LINE_OF_SIGHT_Y,
    LINE_OF_SIGHT_Z,
    LINE_OF_SIGHT_RADIAL,
    LINE_OF_SIGHT_NONE, /* real space */
} line_of_sight_t;

typedef struct {
    double value; /* large-scale and Eulerian, at the median distance; NaN to estimate it */
    double slope; /* increase per 100 Mpc/h of distance; NaN to estimate it */
} tracer_bias_t;

typedef struct {
    tracer_format_t format;
    const table_t *catalogue;
    /* Each of these tables may be nullptr, and is then estimated from the tracers. */
    const table_t *mask;      /* a HEALPix map */
    const table_t *randoms;   /* with the catalogue's columns; the redshift may be absent */
    const table_t *selection; /* redshift and comoving density */
    double redshift_range[2]; /* in the catalogue's unit and the CMB frame; zeros if not given */
    tracer_bias_t bias;
} survey_sample_config_t;

/* survey_create chooses a default for each member that is zero. */
typedef struct {
    double size[3];
    size_t shape[3];
    size_t longest_axis_cell_count; /* used with cubic cells if `shape` is zero */
    bool has_observer;
    double observer[3];
} survey_box_config_t;

typedef struct {
    bool is_bounded; /* limited by a mask and a redshift range; false for a periodic box */
    line_of_sight_t line_of_sight;
    double redshift; /* of a snapshot; NaN on a light-cone */
    survey_box_config_t box;
    size_t sample_count;
    survey_sample_config_t samples[SURVEY_MAX_SAMPLES];
} survey_config_t;
