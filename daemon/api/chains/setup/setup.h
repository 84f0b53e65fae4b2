/* The input of every chain model: the cosmology, the box and the tracers of a request. */
#pragma once

#include "api/json_reader.h"
#include "field/cosmology/linear_power.h"
#include "field/models/birth/options.h"
#include "field/survey/serialization.h"
#include "jobs/job.h"

/* Initialise with `{}`, and call chain_setup_release even after a failure. */
typedef struct {
    cosmology_t cosmology;
    linear_power_t linear_power;
    survey_t *survey;
    survey_offsets_t stored_offsets; /* set by chain_setup_load */
    bool is_redshift_assumed; /* neither the request nor the catalogue gives the snapshot's */
    bool has_automatic_mesh;  /* the request has no "mesh" */
    birth_options_t birth_options;
    const json_t *tracers_json; /* borrowed from the request */
    arena_t arena;
} chain_setup_t;

/* Marks catalogue, cosmology, box, tracers and birth as known fields of `request`. */
void chain_setup_mark_known_fields(json_reader_t *request);

/* For planning a job. Validates the request, its columns and its spectrum without reading any
 * tracers. `setup->survey` gets only upper bounds on the mesh shape and the tracer counts, unless
 * the job has a saved setup, which is loaded. `*byte_count` is the peak memory of
 * chain_setup_load_or_build. */
[[nodiscard]] bool chain_setup_estimate_size(chain_setup_t *setup, job_t *job, size_t *byte_count,
                                             error_info_t *error);

/* For a resumable job. The first run builds the survey and saves it in the job's output. Later runs
 * load it, so they do not need the catalogues. */
[[nodiscard]] bool chain_setup_load_or_build(chain_setup_t *setup, job_t *job, error_info_t *error);

/* For a job that is not resumable. Builds the survey without saving it. */
[[nodiscard]] bool chain_setup_build(chain_setup_t *setup, job_t *job, error_info_t *error);

/* Loads the cosmology, the spectrum and the survey that `chain` has saved, except for the tracers'
 * arrays. */
[[nodiscard]] bool chain_setup_load(chain_setup_t *setup, const resource_t *chain,
                                    error_info_t *error);

/* After chain_setup_load, reads the tracers [first, first + tracers->count) of a sample into
 * tracers->positions and tracers->row_indices. */
[[nodiscard]] bool chain_setup_read_tracers(const chain_setup_t *setup, const resource_t *chain,
                                            size_t sample_index, size_t first,
                                            const tracer_set_t *tracers, error_info_t *error);

/* After chain_setup_load, loads each sample's footprint and shell counts. They stay zero in a
 * periodic box, and in a chain of release 0.1. */
[[nodiscard]] bool chain_setup_load_coverage(chain_setup_t *setup, const resource_t *chain,
                                             error_info_t *error);

void chain_setup_release(chain_setup_t *setup);
