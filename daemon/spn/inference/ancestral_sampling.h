/* Joint sampling conditional on evidence. From the root down, each sum selects one child with its
 * posterior probability, and each leaf that is reached samples its variables. */
#pragma once

#include "spn/inference/evaluation.h"

/* A single-lane pass, in which the leaves of a mixed-pattern block are factorized for one row. */
typedef struct {
    spn_pass_t *pass;
    spn_factors_t *factors;
    spn_block_t block;
} spn_single_lane_t;

/* Columns of draws, indexed [variable * capacity + row]. */
typedef struct {
    size_t capacity;
    double *values; /* latents until spn_draws_decode */
    int16_t *states;
    spn_single_lane_t *single_lane; /* set by spn_draws_enable_mixed_pattern */
    arena_t arena;
} spn_draws_t;

[[nodiscard]] bool spn_draws_create(spn_draws_t *draws, size_t variable_count, size_t capacity,
                                    error_info_t *error);
void spn_draws_release(spn_draws_t *draws);

/* Call once, before the first random draw from a mixed-pattern block. */
[[nodiscard]] bool spn_draws_enable_mixed_pattern(spn_draws_t *draws, const spn_circuit_t *circuit,
                                                  error_info_t *error);

/* Fills `row` from `lane` of a completed upward pass, whose likelihood must be positive. If
 * `random` is nullptr, makes the most probable choice at every node, as SPFlow's MPE does. */
void spn_draw_row(spn_draws_t *draws, size_t row, const spn_pass_t *pass, size_t lane,
                  random_stream_t *random);

/* Returns the position of a sampled child of the sum `node`, or of its most probable child if
 * `random` is nullptr. */
size_t spn_draw_child(const spn_pass_t *pass, size_t node, size_t lane, random_stream_t *random);
