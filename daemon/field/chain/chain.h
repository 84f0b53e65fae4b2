/* The chain driver: runs the replicas of any model, and records their traces and running moments.
 *
 * A replica is a function of the input, the seed and its index only. Replicas share no mutable
 * state, so they can run on any threads or in separate processes, and are serialized separately. */
#pragma once

#include "field/chain/convergence.h"
#include "field/chain/running_moments.h"

typedef struct {
    const chain_model_t *model;
    void *posterior;
    chain_layout_t layout;
    chain_monitor_t monitor;
    execution_context_t execution;
} chain_t;

/* Returns the memory of a chain whose traces have `iteration_count` rows. */
size_t chain_estimate_bytes(const chain_model_t *model, const chain_input_t *input,
                            const mesh_t *mesh, size_t replica_count, size_t iteration_count);

/* Computes the posterior. `execution` may be nullptr. Call chain_release even on failure. */
[[nodiscard]] bool chain_prepare(chain_t *chain, const chain_model_t *model,
                                 const chain_input_t *input, const execution_context_t *execution,
                                 error_info_t *error);

/* Like chain_prepare, but reads the posterior from `stored`. Requires model->restore_posterior. */
[[nodiscard]] bool chain_restore(chain_t *chain, const chain_model_t *model,
                                 const chain_input_t *input, const execution_context_t *execution,
                                 serializer_t *stored, error_info_t *error);

void chain_release(chain_t *chain);

static inline size_t chain_get_output_length(const chain_layout_t *layout, size_t output_index)
{
    size_t length = layout->outputs[output_index].length;
    return length ? length : mesh_get_cell_count(&layout->mesh);
}

typedef struct {
    arena_t arena;
    const chain_t *chain;
    uint64_t seed;
    void *state;             /* from model->create_replica */
    mcmc_sampler_t *sampler; /* nullptr without HMC */
    mesh_context_t *mesh_context;
    float *scratch;
    chain_bin_sums_t *bin_sums;
    table_t *trace;
    chain_moments_t moments[CHAIN_MAX_OUTPUTS];
} chain_replica_t;

/* The replica's own seed is derived from `seed` and `replica_index`. */
[[nodiscard]] chain_replica_t *chain_replica_create(const chain_t *chain, uint64_t seed,
                                                    size_t replica_index, error_info_t *error);
void chain_replica_destroy(chain_replica_t *replica);

static inline size_t chain_replica_get_draw_count(const chain_replica_t *replica)
{
    return replica->moments[0].draw_count;
}

/* Runs one iteration. ERROR_CANCELLED leaves the replica's serialized state unchanged. */
[[nodiscard]] bool chain_replica_iterate(chain_replica_t *replica, error_info_t *error);

/* Returns an output of the last iteration, valid until the next call on `replica`. */
const float *chain_replica_get_output(chain_replica_t *replica, size_t output_index);

/* Serializes the model's state. A complete checkpoint also holds the trace and the moments. */
void chain_replica_serialize_state(chain_replica_t *replica, serializer_t *serializer);

/* Iterates the replicas in parallel until replicas[i] has target_draw_counts[i] draws, or until
 * about `max_seconds` have elapsed. */
[[nodiscard]] bool chain_advance_replicas(chain_replica_t *const *replicas, size_t replica_count,
                                          const size_t *target_draw_counts, double max_seconds,
                                          error_info_t *error);

/* Returns the replicas' traces without warm-up, truncated to their common length. */
chain_trace_set_t chain_collect_draws(chain_replica_t *const *replicas, size_t replica_count);
