#include "spn/circuit/factor_cache.h"

static constexpr size_t MAX_CACHE_BYTES = 32 << 20;
static constexpr size_t MAX_PROBES = 8;

const spn_factors_t *spn_factor_cache_get(spn_factor_cache_t *cache, const spn_circuit_t *circuit,
                                          const spn_observation_kind_t *pattern,
                                          spn_factors_t **owned_factors, error_info_t *error)
{
    size_t hash = 0;
    for (size_t i = 0; i < circuit->variable_count; i++)
        hash = hash * 3 + pattern[i];
    _Atomic(spn_factors_t *) *empty_slot = nullptr;
    for (size_t probe = 0; probe < MAX_PROBES && !empty_slot; probe++) {
        _Atomic(spn_factors_t *) *slot =
            &cache->entries[(hash + probe) % SPN_FACTOR_CACHE_CAPACITY];
        const spn_factors_t *entry = atomic_load(slot);
        if (!entry)
            empty_slot = slot;
        else if (spn_factors_match(entry, pattern))
            return entry;
    }

    spn_factors_t *factors = spn_factors_create(circuit, false, error);
    if (!factors)
        return nullptr;
    spn_factors_update(factors, pattern);
    spn_factors_t *expected = nullptr;
    if (empty_slot && atomic_load(&cache->byte_count) < MAX_CACHE_BYTES &&
        atomic_compare_exchange_strong(empty_slot, &expected, factors))
        atomic_fetch_add(&cache->byte_count, factors->arena.byte_count);
    else
        *owned_factors = factors;
    return factors;
}

void spn_factor_cache_release(spn_factor_cache_t *cache)
{
    for (size_t i = 0; i < SPN_FACTOR_CACHE_CAPACITY; i++)
        spn_factors_destroy(atomic_exchange(&cache->entries[i], nullptr));
}
