#include "checkpoint/thinning.h"

#include "common/macros.h"

#include <stdint.h>

static size_t count_candidates(chain_thinning_t thinning, size_t draw_count)
{
    return thinning.keep_count ? ((draw_count + 1) * thinning.keep_count - 1) / thinning.draw_count
                               : 0;
}

chain_thinning_t chain_thinning_migrate(chain_thinning_t thinning, size_t draw_count)
{
    size_t candidate_count = count_candidates(thinning, draw_count);
    while (candidate_count > 0 && candidate_count / thinning.stride >= 2 * thinning.keep_count)
        thinning.stride *= 2;
    thinning.block_size = MAX(candidate_count / thinning.stride, thinning.keep_count);
    return thinning;
}

size_t chain_thinning_get_candidate(chain_thinning_t thinning, size_t ordinal)
{
    size_t block = ordinal / thinning.block_size;
    if (block == 0)
        return (ordinal + 1) * thinning.stride;
    return (thinning.block_size + ordinal % thinning.block_size + 1) * thinning.stride
           << (block - 1);
}

size_t chain_thinning_get_draw(chain_thinning_t thinning, size_t ordinal)
{
    if (thinning.keep_count == 0)
        return SIZE_MAX;
    return chain_thinning_get_candidate(thinning, ordinal) * thinning.draw_count /
           thinning.keep_count;
}

size_t chain_thinning_count_kept(chain_thinning_t thinning, size_t draw_count)
{
    size_t remaining_count = count_candidates(thinning, draw_count) / thinning.stride;
    size_t kept_count = 0;
    for (; remaining_count > 2 * thinning.block_size; remaining_count /= 2)
        kept_count += thinning.block_size;
    return kept_count + remaining_count;
}
