/* Estimates the progress of a chain from the histories of its replicas. */
#pragma once

#include "field/chain/trace.h"

typedef struct {
    double seconds; /* wall-clock time spent sampling */
    table_t *trace; /* has no columns before the replica's first checkpoint */
} chain_history_t;

typedef struct {
    const char *stage;        /* of the slowest replica: "burn-in", "warm-up" or "sampling" */
    double fraction;          /* of all iterations */
    double remaining_seconds; /* for the slowest replica; NaN before the first iteration */
} chain_progress_t;

/* `expected_warmup` and `target_draw_count` are iterations per replica. */
chain_progress_t chain_estimate_progress(const chain_history_t *histories, size_t replica_count,
                                         size_t expected_warmup, size_t target_draw_count);
