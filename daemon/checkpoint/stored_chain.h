/* The layout and the replicas' histories of a stored chain, as of its last checkpoint. */
#pragma once

#include "checkpoint/storage.h"
#include "checkpoint/thinning.h"
#include "field/chain/chain.h"
#include "field/chain/progress.h"

typedef struct {
    checkpoint_storage_t storage;
    json_t *layout;
    json_t *fit; /* nullptr before the first draw, and in a chain of release 0.1 */
    mesh_t mesh;
    size_t replica_count;
    chain_thinning_t thinning;
    chain_history_t histories[CHAIN_MAX_REPLICAS];
} stored_chain_t;

/* Copies `storage`. Fails with ERROR_CONFLICT if no layout has been stored yet. Call
 * stored_chain_close even on failure. */
[[nodiscard]] bool stored_chain_open(stored_chain_t *chain, const checkpoint_storage_t *storage,
                                     error_info_t *error);
void stored_chain_close(stored_chain_t *chain);

/* Returns the replicas' traces without warm-up, truncated to their common length. */
chain_trace_set_t stored_chain_collect_draws(const stored_chain_t *chain);

/* Fails with ERROR_CONFLICT if `draw_count` is below `min_draw_count`. */
[[nodiscard]] bool chain_require_draws(size_t draw_count, size_t min_draw_count,
                                       error_info_t *error);

/* Fills `output`, whose strings are valid as long as `chain`. Fails with ERROR_NOT_FOUND if the
 * chain has no output `name`. */
[[nodiscard]] bool stored_chain_find_output(const stored_chain_t *chain, const char *name,
                                            chain_output_t *output, error_info_t *error);

/* Returns the number of complete samples that have an index. */
size_t stored_chain_count_samples(const stored_chain_t *chain);

typedef struct {
    size_t replica_index;
    size_t ordinal; /* among the samples of that replica */
} stored_sample_t;

/* Indices run through the first block of each replica in order. The samples of extensions follow,
 * by draw and then by replica, so an extension changes no index. `sample_index` must be below
 * stored_chain_count_samples. */
stored_sample_t stored_chain_locate_sample(const stored_chain_t *chain, size_t sample_index);
