#include "spn/inference/evaluator.h"

#include <stdlib.h>

bool spn_evaluator_create(spn_evaluator_t *evaluator, const spn_circuit_t *circuit,
                          error_info_t *error)
{
    *evaluator = (spn_evaluator_t){};
    spn_allocate_blocks(&evaluator->scratch_block, 1, circuit->variable_count, &evaluator->arena);
    if (evaluator->arena.failed)
        return fail_no_memory(error);
    evaluator->pass = spn_pass_create(circuit, SPN_LANES, error);
    evaluator->factors = spn_factors_create(circuit, true, error);
    return evaluator->pass && evaluator->factors;
}

void spn_evaluator_release(spn_evaluator_t *evaluator)
{
    free(evaluator->pass);
    spn_factors_destroy(evaluator->factors);
    arena_release(&evaluator->arena);
    *evaluator = (spn_evaluator_t){};
}

void spn_evaluator_load_block(spn_evaluator_t *evaluator, const spn_pattern_blocks_t *blocks,
                              size_t block_index)
{
    const double *weights = blocks->table->weights;
    evaluator->rows = blocks->rows + blocks->block_starts[block_index];
    evaluator->row_count =
        blocks->block_starts[block_index + 1] - blocks->block_starts[block_index];
    for (size_t lane = 0; lane < SPN_LANES; lane++)
        evaluator->weights[lane] = lane < evaluator->row_count ? 1 : 0;
    for (size_t lane = 0; weights && lane < evaluator->row_count; lane++)
        evaluator->weights[lane] = weights[evaluator->rows[lane]];
    evaluator->block =
        blocks->preloaded ? blocks->preloaded[block_index] : evaluator->scratch_block;
    if (!blocks->preloaded)
        spn_pattern_blocks_load(blocks, block_index, &evaluator->block);
}

const double *spn_evaluate_block(spn_evaluator_t *evaluator)
{
    spn_factors_update(evaluator->factors, evaluator->block.pattern);
    spn_compute_log_likelihoods(evaluator->pass, evaluator->factors, &evaluator->block);
    return spn_get_root_log_likelihoods(evaluator->pass);
}
