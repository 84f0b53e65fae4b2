/* One thread's state for evaluating pattern blocks. */
#pragma once

#include "spn/inference/pattern_blocks.h"

typedef struct {
    spn_pass_t *pass;
    spn_factors_t *factors;
    spn_block_t scratch_block; /* storage for blocks that are not preloaded */

    /* Set by spn_evaluator_load_block. Lanes from `row_count` on have weight 0. */
    spn_block_t block;
    const uint32_t *rows;
    size_t row_count;
    double weights[SPN_LANES];
    arena_t arena;
} spn_evaluator_t;

[[nodiscard]] bool spn_evaluator_create(spn_evaluator_t *evaluator, const spn_circuit_t *circuit,
                                        error_info_t *error);
void spn_evaluator_release(spn_evaluator_t *evaluator);
void spn_evaluator_load_block(spn_evaluator_t *evaluator, const spn_pattern_blocks_t *blocks,
                              size_t block_index);

/* Runs the upward pass on the loaded block, and returns the log-likelihoods by lane. */
const double *spn_evaluate_block(spn_evaluator_t *evaluator);
