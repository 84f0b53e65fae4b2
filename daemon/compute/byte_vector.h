/* Compares 16 bytes of text at a time. The caller pads its text, since a load may be unaligned and
 * may extend past the last byte. */
#pragma once

#include "compute/simd.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef unsigned char bytes16_t __attribute__((vector_size(16), aligned(1), may_alias));

/* Returns one bit per lane of a vector comparison. */
ALWAYS_INLINE uint64_t get_lane_mask(bytes16_t lanes)
{
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)lanes);
#else
    uint64_t bits = 0;
    for (int i = 0; i < 16; i++)
        bits |= (uint64_t)(lanes[i] & 1) << i;
    return bits;
#endif
}

/* Returns the offset of the first byte of `text` that equals `delimiter` or lies outside
 * [`min_byte`, `max_byte`], or 32 if there is none in the first 32 bytes. */
ALWAYS_INLINE size_t count_bytes_in_range(const char *text, unsigned char min_byte,
                                          unsigned char max_byte, char delimiter)
{
    const bytes16_t *bytes = (const bytes16_t *)text;
    uint64_t mask = UINT64_C(1) << 32;
    for (int i = 0; i < 2; i++)
        mask |= get_lane_mask((bytes16_t)((bytes[i] < min_byte) | (bytes[i] > max_byte) |
                                          (bytes[i] == (unsigned char)delimiter)))
                << 16 * i;
    return (size_t)__builtin_ctzll(mask);
}
