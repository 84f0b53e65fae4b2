/* Binary serialization in host byte order. One function per type transfers its members in order
 * and serves for both writing and reading, so the two cannot disagree. Once `has_failed` is set,
 * further calls do nothing. */
#pragma once

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    /* Writes `size` bytes from `bytes` or, if `is_reading`, reads them into `bytes`. The checkpoint
     * reader skips the bytes if `bytes` is nullptr. */
    bool (*transfer)(void *context, void *bytes, size_t size, error_info_t *error);
    void *context;
    bool is_reading;
    bool has_failed;
    error_info_t *error;
} serializer_t;

static inline void serialize_bytes(serializer_t *serializer, void *bytes, size_t size)
{
    if (!serializer->has_failed && size > 0)
        serializer->has_failed =
            !serializer->transfer(serializer->context, bytes, size, serializer->error);
}

/* For scalars and arrays of scalars only. Serialize a struct member by member, because its padding
 * and layout depend on the compiler. */
#define serialize_array(serializer, items, count)                                                  \
    serialize_bytes(serializer, items, (count) * sizeof *(items))
#define serialize_value(serializer, value) serialize_bytes(serializer, &(value), sizeof(value))
