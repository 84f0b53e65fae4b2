/* The replicas that one process runs, with their checkpoints and thinned samples. */
#pragma once

#include "checkpoint/record.h"
#include "checkpoint/stored_chain.h"

typedef struct {
    size_t replica_index;     /* among all replicas of the chain */
    size_t state_array_count; /* large arrays in the stored state record */
    size_t last_sampled_draw; /* the draw count when samples were last collected */
} checkpoint_replica_t;

/* Initialise it with `{}`, open `stored`, then add the replicas. */
typedef struct {
    stored_chain_t stored; /* the histories of the added replicas share their live traces */
    size_t replica_count;
    chain_replica_t *replicas[CHAIN_MAX_REPLICAS];
    checkpoint_replica_t saved[CHAIN_MAX_REPLICAS];
    checkpoint_batch_t pending_samples;
} replica_set_t;

/* Creates replica `replica_index` of `chain`, and restores its last checkpoint if it has one. */
[[nodiscard]] bool replica_set_add_replica(replica_set_t *set, const chain_t *chain, uint64_t seed,
                                           size_t replica_index, error_info_t *error);
void replica_set_release(replica_set_t *set);

/* Returns whether every replica of `set` has at least `draw_count` draws. */
bool replica_set_has_draws(const replica_set_t *set, size_t draw_count);

/* Runs each replica until it has `target_draw_count` draws, its next sample is due, or about
 * `max_seconds` have elapsed. Then collects the samples that are due, even after a cancellation. */
[[nodiscard]] bool replica_set_advance(replica_set_t *set, size_t target_draw_count,
                                       double max_seconds, error_info_t *error);

/* Returns the approximate size of a checkpoint. */
size_t replica_set_estimate_bytes(const replica_set_t *set);

/* Writes the pending samples and a checkpoint. After a failure, `set` can continue and retry. */
[[nodiscard]] bool replica_set_save_checkpoint(replica_set_t *set, const json_t *summary,
                                               error_info_t *error);
