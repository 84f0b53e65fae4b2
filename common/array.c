#include "common/array.h"

#include "common/macros.h"

#include <stdckdint.h>

static constexpr size_t MIN_CAPACITY = 8;

void *array_grow(void *items, size_t item_size, size_t count, size_t extra_count, size_t *capacity,
                 bool *failed)
{
    size_t required_capacity = 0;
    *failed |= ckd_add(&required_capacity, count, extra_count);
    size_t new_capacity = MAX(required_capacity, MAX(2 * *capacity, MIN_CAPACITY));
    void *new_items = *failed ? nullptr : reallocarray(items, new_capacity, item_size);
    if (!new_items) {
        *failed = true;
        return items;
    }
    *capacity = new_capacity;
    return new_items;
}
