/* Streams an array in slabs, so that no reader needs all of it in memory. */
#pragma once

#include "common/error.h"

#include <stddef.h>

/* Elements [first, first + count). For a field on a mesh, a slab is a range of complete x
 * planes. */
typedef struct {
    size_t first;
    size_t count;
    const float *values;
} slab_t;

typedef bool (*slab_visitor_fn)(void *context, slab_t slab, error_info_t *error);

typedef struct {
    /* Calls `visitor` for each slab in order, and stops at the first failure. */
    bool (*scan)(const void *array, slab_visitor_fn visit, void *context, error_info_t *error);
    const void *array;
} slab_reader_t;

[[nodiscard]] static inline bool slab_reader_scan(slab_reader_t reader, slab_visitor_fn visitor,
                                                  void *context, error_info_t *error)
{
    return reader.scan(reader.array, visitor, context, error);
}
