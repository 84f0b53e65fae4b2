/* The running mean and variance of each element of an array, and the Monte Carlo standard error
 * (MCSE) of the mean, in four floats per element for any number of draws.
 *
 * The MCSE is estimated by batch means. A batch has about √draw_count draws, so both the length and
 * the number of batches grow. Each batch mean follows from the running mean at the batch's ends.
 * Independent draws are batches of length 1, whose moments are those of the draws, so they need
 * only two floats per element. */
#pragma once

#include "common/arena.h"
#include "common/serializer.h"
#include "compute/execution.h"

typedef struct {
    size_t length;
    uint64_t draw_count;
    uint64_t batch_count;
    uint64_t batched_draw_count; /* draws in completed batches */
    float *mean;
    float *sum_of_squares;       /* Σ (draw − mean)² */
    float *batched_mean;         /* `mean` at the end of the last completed batch */
    float *batch_sum_of_squares; /* Σ batch length × (batch mean − batched_mean)² */
} chain_moments_t;

typedef enum {
    CHAIN_STATISTIC_MEAN,
    CHAIN_STATISTIC_SD,
    CHAIN_STATISTIC_VARIANCE,
    CHAIN_STATISTIC_MCSE,
    CHAIN_STATISTIC_COUNT
} chain_statistic_t;

extern const char *const CHAIN_STATISTIC_NAMES[CHAIN_STATISTIC_COUNT];

/* Sets arena->failed if out of memory. */
chain_moments_t chain_allocate_moments(size_t length, arena_t *arena);
size_t chain_estimate_moments_bytes(size_t length);

/* Allocates only the arrays that `statistic` needs. The result can be deserialized and merged. That
 * of CHAIN_STATISTIC_SD can also be updated, with draws that must be independent. */
chain_moments_t chain_allocate_partial_moments(chain_statistic_t statistic, size_t length,
                                               arena_t *arena);

void chain_update_moments(chain_moments_t *moments, const float *draw,
                          const execution_context_t *execution);

/* Pools the draws of `other` into `moments`, which must not be updated afterwards. */
void chain_merge_moments(chain_moments_t *moments, const chain_moments_t *other);

/* Fills `values`. Returns false if there are too few draws or batches for `statistic`. */
bool chain_compute_statistic(const chain_moments_t *moments, chain_statistic_t statistic,
                             float *values);

void chain_serialize_moments(chain_moments_t *moments, serializer_t *serializer);
