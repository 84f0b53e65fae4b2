/* The environment of each cell, from the posterior of the evolved density: the density with its
 * standard deviation, and the cosmic-web class with its probability. */
#pragma once

#include "compute/execution.h"
#include "field/analysis/sample_reader.h"
#include "field/mesh/mesh.h"

typedef struct {
    double smoothing_radius; /* of a Gaussian, in Mpc/h; 0 for none. The web uses at least 4 */
    double web_threshold;    /* on the tidal tensor's eigenvalues */
} environment_options_t;

/* Host arrays with one value per cell, owned by the caller. */
typedef struct {
    float *density_mean;    /* in: mean of δ; out: smoothed mean of 1 + δ, at least 0 */
    float *density_sd;      /* in: sd of δ; out: sd of the smoothed δ */
    float *web_class;       /* out: class of the mean, as an index in COSMIC_WEB_CLASS_NAMES */
    float *web_probability; /* out: fraction of the samples in that class; NaN with no samples */
} environment_fields_t;

/* Returns the temporary memory of environment_compute_fields, including one sample. */
size_t environment_estimate_bytes(const mesh_t *mesh);

/* `samples` are of δ. A positive smoothing radius requires at least two of them. */
[[nodiscard]] bool
environment_compute_fields(const mesh_t *mesh, const environment_options_t *options,
                           const field_sample_reader_t *samples, const environment_fields_t *fields,
                           const execution_context_t *execution, error_info_t *error);
