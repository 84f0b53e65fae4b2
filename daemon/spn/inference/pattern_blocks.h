/* Rows sorted by their observation pattern and divided into blocks of at most SPN_LANES, so that
 * each leaf is factorized once per pattern. Rows whose pattern is too rare to fill a block share
 * the mixed-pattern blocks at the end. */
#pragma once

#include "spn/inference/encoding.h"
#include "spn/inference/evaluation.h"

typedef struct {
    const spn_encoded_table_t *table;
    size_t row_count, block_count;
    size_t first_mixed_block;
    uint32_t *rows;         /* row indices of `table`, sorted by block */
    uint32_t *block_starts; /* by block, plus the end: index into `rows` */
    spn_block_t *preloaded; /* by block, or nullptr */
    arena_t arena;
} spn_pattern_blocks_t;

/* If `rows` is nullptr, uses the first `row_count` rows of `table`. */
[[nodiscard]] bool spn_pattern_blocks_create(spn_pattern_blocks_t *blocks,
                                             const spn_encoded_table_t *table, const uint32_t *rows,
                                             size_t row_count, error_info_t *error);
void spn_pattern_blocks_release(spn_pattern_blocks_t *blocks);

/* Fills `blocks->preloaded` for repeated evaluation, unless it would exceed a memory limit. */
[[nodiscard]] bool spn_pattern_blocks_preload(spn_pattern_blocks_t *blocks, error_info_t *error);

/* Allocates the arrays of `block_count` blocks of SPN_LANES lanes. Check `arena->failed`. */
void spn_allocate_blocks(spn_block_t *blocks, size_t block_count, size_t variable_count,
                         arena_t *arena);

/* Copies the evidence of block `block_index` into `block`. Unused lanes repeat the first row. */
void spn_pattern_blocks_load(const spn_pattern_blocks_t *blocks, size_t block_index,
                             const spn_block_t *block);
