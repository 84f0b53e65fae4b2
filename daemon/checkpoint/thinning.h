/* Selects the draws of a replica that are stored as complete samples. A stored sample is never
 * deleted.
 *
 * Candidates are numbered from 1. The first `keep_count` are evenly spaced over the originally
 * requested `draw_count` draws, and end at the last one; later candidates continue at that spacing.
 * The samples form blocks of equal size. The first block holds the first candidates, and each later
 * block is evenly spaced over a doubling of the chain's length, so storage grows logarithmically.
 */
#pragma once

#include <stddef.h>

typedef struct {
    size_t draw_count;
    size_t keep_count; /* at most `draw_count` */
    /* The first block is `block_size` multiples of `stride`. These differ from `keep_count` and 1
     * only in a chain that release 0.1 extended. */
    size_t block_size;
    size_t stride;
} chain_thinning_t;

static inline chain_thinning_t chain_thinning_make(size_t draw_count, size_t keep_count)
{
    return (chain_thinning_t){draw_count, keep_count, .block_size = keep_count, .stride = 1};
}

/* Returns `thinning` with the samples that release 0.1 held after `draw_count` draws as its first
 * block. That release deleted every other sample whenever it would hold 2 × keep_count. */
chain_thinning_t chain_thinning_migrate(chain_thinning_t thinning, size_t draw_count);

/* Returns the candidate that is a replica's sample `ordinal`, from 0. Requires keep_count > 0. */
size_t chain_thinning_get_candidate(chain_thinning_t thinning, size_t ordinal);

/* Returns the draw count at which sample `ordinal` occurs, or SIZE_MAX if keep_count is 0. */
size_t chain_thinning_get_draw(chain_thinning_t thinning, size_t ordinal);

/* Returns the number of samples among the first `draw_count` draws. */
size_t chain_thinning_count_kept(chain_thinning_t thinning, size_t draw_count);
