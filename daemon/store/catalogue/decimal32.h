/* A 32-bit encoding of reals with up to seven significant digits, which are typical of text files.
 * From the most significant bit: a sign, a 6-bit decimal exponent and a 25-bit significand. The
 * functions are branch-free, so loops over them vectorise. */
#pragma once

#include "compute/simd.h"

#include <stdint.h>

typedef uint32_t decimal32_t;

constexpr int DECIMAL32_DIGIT_BITS = 25;
constexpr int DECIMAL32_NAN = (1 << DECIMAL32_DIGIT_BITS) - 1; /* a reserved significand */
constexpr int DECIMAL32_MAX_EXPONENT = 31;

/* Correctly rounded for |exponent| <= 22, since a double represents powers of ten exactly up to
 * 10^22. */
ALWAYS_INLINE double scale_by_power_of_ten(double value, int32_t exponent)
{
    int64_t magnitude = exponent < 0 ? -exponent : exponent;
    double factor = (magnitude & 1 ? 1e1 : 1) * (magnitude & 2 ? 1e2 : 1) *
                    (magnitude & 4 ? 1e4 : 1) * (magnitude & 8 ? 1e8 : 1) *
                    (magnitude & 16 ? 1e16 : 1);
    return exponent < 0 ? value / factor : value * factor;
}

/* The encoding is exact if decimal32_decode of the result equals `value`. */
ALWAYS_INLINE decimal32_t decimal32_encode(double value)
{
    union {
        double value;
        uint64_t bits;
    } real = {value};
    int32_t high_bits = (int32_t)(real.bits >> 52); /* the sign and the binary exponent */
    /* 1233 / 4096 approximates log10(2), which puts the significand between 10^6 and 2 * 10^7. */
    int32_t exponent = (((high_bits & 0x7ff) - 1023) * 1233 >> 12) - 6;
    exponent =
        exponent < -DECIMAL32_MAX_EXPONENT || exponent > DECIMAL32_MAX_EXPONENT ? 0 : exponent;
    double significand = scale_by_power_of_ten(fabs(value), -exponent) + 0.5;
    return (uint32_t)(high_bits >> 11) << 31 |
           (uint32_t)(exponent + DECIMAL32_MAX_EXPONENT) << DECIMAL32_DIGIT_BITS |
           (uint32_t)(int32_t)(significand < DECIMAL32_NAN ? significand : DECIMAL32_NAN);
}

ALWAYS_INLINE double decimal32_decode(decimal32_t decimal)
{
    int32_t significand = (int32_t)(decimal & DECIMAL32_NAN);
    int32_t exponent = (int32_t)(decimal >> DECIMAL32_DIGIT_BITS & 63) - DECIMAL32_MAX_EXPONENT;
    double magnitude = scale_by_power_of_ten(significand, exponent);
    return significand == DECIMAL32_NAN ? NAN : decimal >> 31 ? -magnitude : magnitude;
}
