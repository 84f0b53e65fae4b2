/* Tracers in a box, with the completeness of each cell: the input of every chain model.
 *
 * The tracers either fill a periodic box or are bounded by a mask and a redshift range. Positions
 * are in box coordinates, from 0 to the box size, in Mpc/h. */
#pragma once

#include "compute/execution.h"
#include "field/mesh/mesh.h"
#include "field/survey/completeness/angular_mask.h"
#include "field/survey/completeness/radial_selection.h"
#include "field/survey/config.h"

/* One population of tracers. */
typedef struct {
    tracer_set_t tracers; /* never empty */
    tracer_bias_t bias;

    /* The product of the mask and the radial selection, averaged over each cell and corrected by
     * any randoms; at most 1. In a periodic box it is nullptr, and the next six members are unused.
     */
    float *completeness;
    double sky_fraction; /* from angular_mask_compute_sky_fraction */
    radial_selection_t selection;
    double median_distance;
    double distance_deciles[2]; /* 10th and 90th percentiles */
    /* These two are only reported, and are stored by survey_serialize_coverage. */
    angular_mask_t footprint;
    radial_histogram_t shells; /* of the tracers */

    double redshift; /* of the snapshot, or the median on a light-cone */
} tracer_sample_t;

typedef struct survey {
    arena_t arena;
    mesh_t mesh;
    bool is_bounded;
    bool is_light_cone; /* the growth at each position is that of its distance from the observer */
    line_of_sight_t line_of_sight;
    double observer[3]; /* valid if survey_has_observer */
    size_t sample_count;
    tracer_sample_t samples[SURVEY_MAX_SAMPLES];
} survey_t;

/* Builds a survey from `config`, and keeps no reference to its tables. The field of an error is the
 * path in a chain request, such as "tracers.redshift_unit". */
[[nodiscard]] survey_t *survey_create(const survey_config_t *config, const cosmology_t *cosmology,
                                      const execution_context_t *execution, error_info_t *error);
void survey_destroy(survey_t *survey);

static inline bool survey_has_observer(const survey_t *survey)
{
    return survey->is_bounded || survey->line_of_sight == LINE_OF_SIGHT_RADIAL;
}

/* Sets `offset` to `position` relative to the observer, and returns its length. */
static inline double survey_get_observer_offset(const survey_t *survey, const double position[3],
                                                double offset[3])
{
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = position[axis] - survey->observer[axis];
    return vector3_compute_norm(offset);
}

static inline bool survey_contains_position(const survey_t *survey, const double position[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (!(position[axis] >= 0 && position[axis] < survey->mesh.box_size[axis]))
            return false;
    return true;
}
