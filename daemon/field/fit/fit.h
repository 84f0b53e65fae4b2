/* Tests whether a chain's model fits its data, from the data alone. They need only the survey, the
 * prior and two fields of a draw, so they apply to every model. Each failure is a warning with its
 * size and its likely cause. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "field/fit/report.h"
#include "field/mesh/context.h"
#include "field/survey/survey.h"

typedef struct {
    const survey_t *survey;
    const cosmology_t *cosmology;
    const linear_power_t *spectrum;
    bool models_velocities;   /* the model accounts for the survey's line of sight */
    bool is_redshift_assumed; /* neither the request nor the catalogue gives the snapshot's */
    bool has_automatic_mesh;
    const execution_context_t *execution;
} fit_input_t;

/* Returns the peak memory of either function below, for a survey on `mesh`. */
size_t fit_estimate_bytes(const mesh_t *mesh);

/* Before sampling, compares each sample with linear theory: the amplitude and the direction of its
 * clustering, its largest modes, its density by region and distance, and its empty volumes. */
[[nodiscard]] bool fit_test_tracers(const fit_input_t *input, fit_report_t *report,
                                    error_info_t *error);

/* The fields of one posterior draw, on the survey's mesh. */
typedef struct {
    mesh_context_t *context;
    float *scratch; /* one field */
    /* Returns the output "initial" or "final", which may be in `scratch`. */
    const float *(*get_field)(void *source, const char *name);
    void *source;
} fit_draw_t;

/* If the model is right, a posterior draw is also a draw of the prior. Tests its white noise for
 * unit power at each scale and in each direction, and for Gaussianity, and its density against the
 * tracers' counts. */
[[nodiscard]] bool fit_test_draw(const fit_input_t *input, const fit_draw_t *draw,
                                 fit_report_t *report, error_info_t *error);
