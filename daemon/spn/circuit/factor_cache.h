/* A lock-free cache of leaf factors, keyed by pattern and shared by the threads that query one
 * model. Entries are immutable and are never evicted. Initialize a cache with `{}`. */
#pragma once

#include "spn/circuit/leaf_factorization.h"

#include <stdatomic.h>

constexpr int SPN_FACTOR_CACHE_CAPACITY = 256;

typedef struct {
    _Atomic(spn_factors_t *) entries[SPN_FACTOR_CACHE_CAPACITY];
    atomic_size_t byte_count;
} spn_factor_cache_t;

/* Returns the factors for `pattern`, computing them on a miss. If they cannot be inserted, also
 * stores them in `*owned_factors`, which the caller must destroy. */
[[nodiscard]] const spn_factors_t *spn_factor_cache_get(spn_factor_cache_t *cache,
                                                        const spn_circuit_t *circuit,
                                                        const spn_observation_kind_t *pattern,
                                                        spn_factors_t **owned_factors,
                                                        error_info_t *error);
void spn_factor_cache_release(spn_factor_cache_t *cache);
