#include "spn/learn/variables/radix_sort.h"

#include <stdint.h>
#include <string.h>

static constexpr size_t DIGIT_BITS = 11;
static constexpr size_t RADIX = 1 << DIGIT_BITS;
static constexpr size_t PASS_COUNT = 6; /* even, so that the last pass writes to `values` */

/* Returns digit `pass` of an unsigned key that sorts in the same order as `value`. */
static size_t get_key_digit(double value, size_t pass)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    uint64_t key = bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
    return key >> (pass * DIGIT_BITS) & (RADIX - 1);
}

void radix_sort_doubles(double *values, double *scratch, size_t count)
{
    for (size_t pass = 0; pass < PASS_COUNT; pass++) {
        const double *source = pass % 2 ? scratch : values;
        double *destination = pass % 2 ? values : scratch;
        size_t offsets[RADIX + 1] = {};
        for (size_t i = 0; i < count; i++)
            offsets[get_key_digit(source[i], pass) + 1]++;
        for (size_t i = 0; i < RADIX; i++)
            offsets[i + 1] += offsets[i];
        for (size_t i = 0; i < count; i++)
            destination[offsets[get_key_digit(source[i], pass)]++] = source[i];
    }
}
