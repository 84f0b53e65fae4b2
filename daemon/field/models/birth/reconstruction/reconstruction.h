/* BIRTH's fixed-point iteration. Each iteration takes a reference field and
 *
 *   1. computes its displacements and velocities,
 *   2. solves for the tracers' Lagrangian positions,
 *   3. remaps the completeness to Lagrangian space,
 *   4. fits the bias and the noise, and
 *   5. computes the posterior mean of the field, towards which the reference is relaxed.
 *
 * The reference is the mean and not a draw. A draw's displacement error includes the posterior
 * scatter twice, which doubles the displacement variance and damps signal that the data contain. */
#pragma once

#include "field/models/birth/reconstruction/inverse_mapping.h"
#include "field/models/birth/reconstruction/response.h"
#include "field/models/birth/wiener_filter.h"

/* The result of the iteration. */
typedef struct {
    wiener_problem_t problem;
    birth_response_t response;
    lagrangian_offset_t *lagrangian_offsets[SURVEY_MAX_SAMPLES]; /* for birth_context_t.tracers */
    uint64_t iteration_count;
    double last_rms_change; /* of the Lagrangian positions in the last iteration, in Mpc/h */
} birth_reconstruction_t;

/* Allocates the result's arrays in `workspace`. */
void birth_init_reconstruction(birth_reconstruction_t *reconstruction, const birth_context_t *birth,
                               mesh_workspace_t *workspace);

/* Returns the temporary memory that birth_run_reconstruction needs. */
size_t birth_estimate_iteration_bytes(const birth_context_t *birth);

/* Fills a newly initialised `reconstruction`. */
[[nodiscard]] bool birth_run_reconstruction(birth_reconstruction_t *reconstruction,
                                            const birth_context_t *birth,
                                            chain_preparation_observer_t observer,
                                            const execution_context_t *execution,
                                            error_info_t *error);

/* Returns whether the last change of the positions is negligible beside their error. */
bool birth_is_reconstruction_converged(const birth_reconstruction_t *reconstruction);

/* Writes `reconstruction`, or reads it into one initialised with the same `birth`. The order of the
 * values is a stored format. */
void birth_serialize_reconstruction(birth_reconstruction_t *reconstruction,
                                    const birth_context_t *birth, serializer_t *serializer);
