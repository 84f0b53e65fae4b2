/* Giulietti's Schubfach algorithm. The double is scaled by the power of ten that puts its ULP
 * between 1 and 10. Its rounding interval then contains at most one multiple of ten, which is the
 * shortest representation; if it contains none, the nearest integer is. Near-ties fall back to
 * number_format_real. Each step runs over a block of values and has no unpredictable branch, so
 * that the processor overlaps the values. */
#include "table/write/real_text.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "compute/byte_vector.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "digit packing requires little-endian byte order");

typedef unsigned __int128 uint128_t;

constexpr int MAX_EXPONENT = 324;
constexpr int DIGIT_COUNT = 17;
constexpr uint32_t OCTET_BASE = 100000000; /* an octet is a group of eight digits */
constexpr int FRACTION_BITS = 28;          /* leaves four of 32 bits for the last digit */

/* 10^n = mantissa * 2^(exponent - 127), accurate to 110 bits. */
typedef struct {
    uint128_t mantissa;
    int exponent;
} wide_power_of_ten_t;

static wide_power_of_ten_t powers[2 * MAX_EXPONENT + 1];
static char exponent_texts[2 * MAX_EXPONENT + 1][8]; /* such as "e+08" */

static wide_power_of_ten_t normalize_power(uint128_t mantissa, int exponent)
{
    int shift = __builtin_clzll((uint64_t)(mantissa >> 64));
    return (wide_power_of_ten_t){mantissa << shift, exponent - shift};
}

__attribute__((constructor)) static void tabulate_powers(void)
{
    wide_power_of_ten_t *unit_power = powers + MAX_EXPONENT;
    *unit_power = (wide_power_of_ten_t){(uint128_t)1 << 127, 0};
    for (int n = 0; n < MAX_EXPONENT; n++) {
        unit_power[n + 1] =
            normalize_power(unit_power[n].mantissa / 16 * 10, unit_power[n].exponent + 4);
        unit_power[-n - 1] = normalize_power(unit_power[-n].mantissa / 10, unit_power[-n].exponent);
    }
    for (int n = -MAX_EXPONENT; n <= MAX_EXPONENT; n++)
        snprintf(exponent_texts[MAX_EXPONENT + n], sizeof *exponent_texts, "e%+03d", n);
}

/* The scaled magnitudes, in 32-bit parts so that find_shortest_digits is vectorised. */
typedef struct {
    uint32_t quotients[REAL_TEXT_MAX_COUNT];  /* of the integer part, divided by 10^8 */
    uint32_t remainders[REAL_TEXT_MAX_COUNT]; /* of that division */
    uint32_t fractions[REAL_TEXT_MAX_COUNT];  /* in units of 2^-FRACTION_BITS */
    uint32_t half_ulps[REAL_TEXT_MAX_COUNT];  /* likewise */
    int decimal_exponents[REAL_TEXT_MAX_COUNT];
} scaled_reals_t;

/* Zero, powers of two, subnormals and non-finite values become zeros, which are a tie. */
ALWAYS_INLINE void scale_real(uint64_t bits, scaled_reals_t *reals, size_t index)
{
    const uint64_t hidden_bit = UINT64_C(1) << 52;
    int biased_exponent = (int)(bits >> 52) & 0x7ff;
    uint128_t scaled = 0;
    uint64_t half_ulp = 0;
    int decimal_exponent = 0;
    if (biased_exponent != 0 && biased_exponent != 0x7ff && bits % hidden_bit != 0) {
        int binary_exponent = biased_exponent - 1075;
        decimal_exponent = binary_exponent * 315653 >> 20; /* multiplies by log10(2) */
        const wide_power_of_ten_t *power = &powers[MAX_EXPONENT - decimal_exponent];
        int shift = binary_exponent + power->exponent + 1;
        uint128_t magnitude = (bits % hidden_bit + hidden_bit) << shift;
        uint64_t high = (uint64_t)(power->mantissa >> 64);
        scaled = magnitude * high + (magnitude * (uint64_t)power->mantissa >> 64);
        half_ulp = high >> (65 - FRACTION_BITS - shift);
    }
    uint64_t integer_part = (uint64_t)(scaled >> 64);
    reals->quotients[index] = (uint32_t)(integer_part / OCTET_BASE);
    reals->remainders[index] = (uint32_t)(integer_part % OCTET_BASE);
    reals->fractions[index] = (uint32_t)((uint64_t)scaled >> (64 - FRACTION_BITS));
    reals->half_ulps[index] = (uint32_t)half_ulp;
    reals->decimal_exponents[index] = decimal_exponent;
}

/* The margin exceeds the error of truncating both operands to FRACTION_BITS. */
ALWAYS_INLINE bool is_near_tie(uint32_t a, uint32_t b)
{
    const uint32_t margin = 4;
    return a - b + margin < 2 * margin;
}

/* Finds the shortest representation of each magnitude as 0.DIGITS * 10^point_position, where DIGITS
 * is padded with zeros to DIGIT_COUNT: a first digit, which is 0 for a near-tie, and two octets. */
ALWAYS_INLINE void find_shortest_digits(const scaled_reals_t *reals, size_t count,
                                        uint32_t *first_digits, uint32_t *octets,
                                        int *point_positions)
{
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        uint32_t remainder = reals->remainders[i], fraction = reals->fractions[i];
        uint32_t distance_down = remainder % 10 << FRACTION_BITS | fraction;
        uint32_t distance_up = (10U << FRACTION_BITS) - distance_down;
        uint32_t distance = MIN(distance_up, distance_down);
        uint32_t nearest_ten = (remainder / 10 + (distance_up < distance_down)) * 10;
        uint32_t nearest = remainder + (fraction >> (FRACTION_BITS - 1));
        uint32_t low = distance < reals->half_ulps[i] ? nearest_ten : nearest;
        uint32_t high = reals->quotients[i] + (low == OCTET_BASE);
        low = low == OCTET_BASE ? 0 : low;
        int is_short = high < OCTET_BASE;
        uint32_t carry = low / (OCTET_BASE / 10);
        high = is_short ? 10 * high + carry : high;
        low = is_short ? 10 * low - carry * OCTET_BASE : low;
        uint32_t first_digit = high / OCTET_BASE;
        octets[2 * i] = high - first_digit * OCTET_BASE;
        octets[2 * i + 1] = low;
        first_digit = is_near_tie(distance, reals->half_ulps[i]) ? 0 : first_digit;
        first_digits[i] = is_near_tie(fraction, 1U << (FRACTION_BITS - 1)) ? 0 : first_digit;
        point_positions[i] = reals->decimal_exponents[i] + DIGIT_COUNT - is_short;
    }
}

/* The 16 digits after the first of each value, in groups of 8, 4, 2 and then 1. */
typedef union {
    uint32_t words[4 * REAL_TEXT_MAX_COUNT];
    uint16_t halves[8 * REAL_TEXT_MAX_COUNT];
    char bytes[16 * (REAL_TEXT_MAX_COUNT + 3)]; /* padded for the loads of write_digits */
} digit_groups_t;

ALWAYS_INLINE void split_digits(const uint32_t *octets, size_t count, digit_groups_t *digits)
{
    digit_groups_t quads = {};
    for (size_t i = 0; i < 2 * count; i++)
        quads.words[i] = octets[i] / 10000 | octets[i] % 10000 << 16;
    for (size_t i = 0; i < 4 * count; i++)
        digits->words[i] = (uint32_t)(quads.halves[i] / 100 | quads.halves[i] % 100 << 16);
    for (size_t i = 0; i < 8 * count; i++)
        digits->halves[i] =
            (uint16_t)(digits->halves[i] / 10 | digits->halves[i] % 10 << 8 | 0x3030);
}

ALWAYS_INLINE int count_significant_digits(const char *trailing_digits)
{
    uint64_t nonzero_mask = get_lane_mask((bytes16_t)(*(const bytes16_t *)trailing_digits != '0'));
    return 64 - __builtin_clzll(2 * nonzero_mask + 1);
}

/* One array for each member, so that compute_layouts is vectorised. */
typedef struct {
    int digit_counts[REAL_TEXT_MAX_COUNT]; /* 0 for a value that find_shortest_digits rejects */
    int point_positions[REAL_TEXT_MAX_COUNT];
    int first_digit_indices[REAL_TEXT_MAX_COUNT]; /* after a leading "0.00" */
    int point_indices[REAL_TEXT_MAX_COUNT];
    int exponent_indices[REAL_TEXT_MAX_COUNT]; /* the end of the text in fixed notation */
    int lengths[REAL_TEXT_MAX_COUNT];          /* 0 for a value that needs format_special_value */
} real_layouts_t;

/* Chooses the shorter of fixed and scientific notation. An integer of over 15 digits in fixed
 * notation gets the length 0, since it needs its exact digits instead of zero padding. */
ALWAYS_INLINE void compute_layouts(real_layouts_t *layouts, size_t count)
{
    const int unused_index = 24;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        int digit_count = layouts->digit_counts[i];
        int point_position = layouts->point_positions[i];
        int mantissa_length = digit_count + (digit_count > 1);
        int is_integer = digit_count <= point_position;
        int leading_length = point_position <= 0 ? 2 - point_position : 0;
        int fixed_length = MAX(digit_count, point_position) + leading_length +
                           ((point_position > 0) & (1 - is_integer));
        int fixed_mask = -(fixed_length <= mantissa_length + 4);
        int exponent_index =
            ((fixed_length + 2 * is_integer) & fixed_mask) | (mantissa_length & ~fixed_mask);
        int exponent_length = 4 + (abs(point_position - 1) >= 100);
        int special_mask = -(digit_count == 0) | (-(point_position > 15) & fixed_mask);
        leading_length &= fixed_mask;
        layouts->first_digit_indices[i] = leading_length;
        layouts->point_indices[i] =
            leading_length ? unused_index : 1 + ((point_position - 1) & fixed_mask & 15);
        layouts->exponent_indices[i] = exponent_index;
        layouts->lengths[i] = (exponent_index + (exponent_length & ~fixed_mask)) & ~special_mask;
    }
}

/* Writes value `index` of `layouts`, followed by unused bytes. */
ALWAYS_INLINE void write_digits(const real_layouts_t *layouts, size_t index, uint32_t first_digit,
                                const char *trailing_digits, char *text)
{
    char *digits = text + layouts->first_digit_indices[index];
    int point_index = layouts->point_indices[index];
    memcpy(text, "0.00000", 8);
    *digits = (char)('0' + first_digit);
    memcpy(digits + 1, trailing_digits, 16);
    text[point_index] = '.';
    memcpy(text + point_index + 1, trailing_digits + point_index - 1, 16);
    memcpy(text + layouts->exponent_indices[index],
           exponent_texts[MAX_EXPONENT + layouts->point_positions[index] - 1],
           sizeof *exponent_texts);
}

static uint8_t format_special_value(double value, char *text)
{
    size_t length = isnan(value) ? 0 : number_format_real(value, text);
    bool is_integer = isfinite(value) && !strpbrk(text, ".e");
    memcpy(text + length, ".0", 3);
    return (uint8_t)(is_integer ? length + 2 : length);
}

VECTORISED void table_format_reals(const double *values, size_t count, number_text_t *texts)
{
    scaled_reals_t reals;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        scale_real(bits, &reals, i);
    }
    uint32_t first_digits[REAL_TEXT_MAX_COUNT];
    uint32_t octets[2 * REAL_TEXT_MAX_COUNT];
    real_layouts_t layouts;
    find_shortest_digits(&reals, count, first_digits, octets, layouts.point_positions);
    digit_groups_t trailing_digits = {};
    split_digits(octets, count, &trailing_digits);
    for (size_t i = 0; i < count; i++)
        layouts.digit_counts[i] =
            first_digits[i] ? count_significant_digits(trailing_digits.bytes + 16 * i) : 0;
    compute_layouts(&layouts, count);
    for (size_t i = 0; i < count; i++) {
        char *text = texts[i].text;
        int sign = signbit(values[i]) != 0;
        int length = layouts.lengths[i];
        *text = '-';
        if (length > 0)
            write_digits(&layouts, i, first_digits[i], trailing_digits.bytes + 16 * i, text + sign);
        texts[i].length = length ? (uint8_t)(sign + length) : format_special_value(values[i], text);
    }
}
