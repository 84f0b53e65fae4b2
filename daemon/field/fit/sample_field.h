/* One sample's counts on the mesh of the tests of fit, with their workspace. That mesh merges the
 * survey's cells where they are smaller than the tests need. */
#pragma once

#include "field/fit/fit.h"
#include "field/mesh/workspace.h"

typedef struct {
    const fit_input_t *input;
    const tracer_sample_t *sample;
    fit_report_t *report;
    char label[16]; /* "tracers" or "tracers[1]", for messages */

    mesh_t mesh;
    mesh_context_t *context;
    mesh_workspace_t workspace; /* has FIT_SCRATCH_COUNT scratch buffers */
    mesh_field_t counts;        /* of weights with a mean of 1 */
    mesh_field_t expected;      /* without clustering */
    double mean_square_weight;  /* the shot-noise variance of a count is this times `expected` */
    double volume_fraction;     /* of the box that `fit_get_window` covers effectively */
    double mean_square_window;
    double saturation; /* the inverse of the count above which cells have equal windows */
} fit_sample_field_t;

constexpr size_t FIT_SCRATCH_COUNT = 6;

/* Call fit_sample_field_release even on failure. */
[[nodiscard]] bool fit_sample_field_init(fit_sample_field_t *field, const fit_input_t *input,
                                         size_t sample_index, fit_report_t *report,
                                         error_info_t *error);
void fit_sample_field_release(fit_sample_field_t *field);

/* Returns the weight of the count in `cell` (Feldman, Kaiser and Peacock 1994). */
static inline float fit_get_weight(const fit_sample_field_t *field, size_t cell)
{
    float expected = field->expected.data[cell];
    return expected > 0 ? 1 / (1 + (float)field->saturation * expected) : 0;
}

/* Returns the weight of the density contrast in `cell`. */
static inline float fit_get_window(const fit_sample_field_t *field, size_t cell)
{
    return fit_get_weight(field, cell) * field->expected.data[cell];
}

/* Sets `sums` to the sum of `values` over the cells of `source` in each cell of the coarser
 * `target`, which covers the same box. */
void fit_sum_cells(const mesh_t *source, const float *values, const mesh_t *target, float *sums);
