/* The fast path for plain numbers such as -12, 0.25 and 3.1e+12, which are most cells of a
 * catalogue. bench/table/codecs.c compares it with from_chars.
 *
 * It does not branch on the sign or on the position of the point, which are unpredictable. The end
 * of a cell is found independently of parsing it, so the processor can overlap several cells. It
 * reads up to FILE_PADDING bytes ahead. Rejected cells go to cell_classify and cell_store, with
 * which it must agree. */
#pragma once

#include "common/text/number.h"
#include "compute/byte_vector.h"
#include "table/text/parse/cell.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "digit packing requires little-endian byte order");

constexpr int PLAIN_MAX_LENGTH = 31;
constexpr int PLAIN_MAX_DIGITS = 19;         /* always fit in 64 bits */
constexpr int PLAIN_2_53_DIGITS = 16;        /* the length of 2^53 */
constexpr int PLAIN_MAX_EXACT_EXPONENT = 22; /* 10^22 is the largest exact power in a double */
constexpr int PLAIN_MAX_EXPONENT = 128;

/* The flags are size_t, which lets the compiler keep the struct in registers. */
typedef struct {
    const char *text; /* after the sign */
    size_t is_negative, integer_digit_count, digit_count, has_point;
    size_t length; /* excluding the sign */
    int64_t exponent;
} plain_number_t;

/* 10^n = mantissa * scale / 2^63, to within one unit of the mantissa. */
typedef struct {
    uint64_t mantissa;
    double scale;
    uint64_t exact;   /* 10^n if it is an integer below 2^64 */
    double numerator; /* 10^n = numerator / denominator; one of them is 1 */
    double denominator;
} power_of_ten_t;

extern const power_of_ten_t *const POWERS_OF_TEN; /* indexed by n, with |n| <= PLAIN_MAX_EXPONENT */

/* Returns the offset of the first delimiter, blank or line end in `text`, or 32 if it is
 * further. */
ALWAYS_INLINE size_t plain_get_cell_length(const char *text, char delimiter)
{
    return count_bytes_in_range(text, '!', UINT8_MAX, delimiter);
}

/* Parses the text after the digits, which must be an exponent of one or two digits. */
ALWAYS_INLINE bool plain_scan_exponent(const char *text, size_t length, int64_t *exponent)
{
    size_t has_sign = (text[1] == '-') | (text[1] == '+');
    size_t digit_count = length - 1 - has_sign;
    unsigned units = (unsigned char)text[length - 1] - '0';
    unsigned tens = digit_count == 2 ? (unsigned char)text[1 + has_sign] - '0' : 0;
    int64_t magnitude = 10 * (int64_t)tens + units;
    *exponent = text[1] == '-' ? -magnitude : magnitude;
    return ((*text | 0x20) == 'e') & (digit_count - 1 < 2) & (units < 10) & (tens < 10);
}

/* Returns a mask in which bit i is clear if text[i] is a digit, for i < 32. Higher bits are set. */
ALWAYS_INLINE uint64_t plain_get_non_digit_mask(const char *text)
{
    const bytes16_t *bytes = (const bytes16_t *)text;
    return ~(get_lane_mask((bytes16_t)(bytes[0] - '0' <= 9)) |
             get_lane_mask((bytes16_t)(bytes[1] - '0' <= 9)) << 16);
}

/* Returns false if `text` is not a plain number. */
ALWAYS_INLINE bool plain_scan_number(const char *text, size_t length, plain_number_t *number)
{
    /* The bits of the sign and the point are cleared in turn. */
    uint64_t non_digit_mask = plain_get_non_digit_mask(text);
    size_t is_negative = *text == '-';
    non_digit_mask &= ~is_negative;
    size_t integer_end = (size_t)__builtin_ctzll(non_digit_mask);
    size_t has_point = text[integer_end] == '.';
    size_t digits_end = (size_t)__builtin_ctzll(non_digit_mask & (non_digit_mask - has_point));
    *number = (plain_number_t){text + is_negative,
                               is_negative,
                               integer_end - is_negative,
                               digits_end - is_negative - has_point,
                               has_point,
                               length - is_negative,
                               0};
    if (length > PLAIN_MAX_LENGTH || number->digit_count == 0)
        return false;
    return digits_end == length ||
           (digits_end < length &&
            plain_scan_exponent(text + digits_end, length - digits_end, &number->exponent));
}

ALWAYS_INLINE text_cell_t plain_get_cell(const plain_number_t *number)
{
    return (text_cell_t){number->text - number->is_negative, number->length + number->is_negative,
                         false};
}

ALWAYS_INLINE bool plain_is_integer(const plain_number_t *number)
{
    return number->integer_digit_count == number->length;
}

ALWAYS_INLINE unsigned plain_classify_integer(const plain_number_t *number)
{
    const char *digits = number->text;
    if (number->digit_count < PLAIN_2_53_DIGITS &&
        (*digits != '0' || plain_get_cell(number).length == 1))
        return CELL_NUMBER;
    if (number->digit_count >= PLAIN_MAX_DIGITS || *digits == '0')
        return cell_classify(plain_get_cell(number));
    bool is_above_2_53 =
        number->digit_count > PLAIN_2_53_DIGITS ||
        (*digits == '9' && memcmp(digits, "9007199254740992", PLAIN_2_53_DIGITS) > 0);
    return is_above_2_53 ? CELL_NUMBER | CELL_ABOVE_2_53 : CELL_NUMBER;
}

ALWAYS_INLINE unsigned plain_get_exponent_flag(const plain_number_t *number)
{
    return number->length > number->digit_count + number->has_point ? CELL_EXPONENT : 0;
}

/* Returns the CELL_ flags of a scanned number. */
ALWAYS_INLINE unsigned plain_classify_number(const plain_number_t *number)
{
    if (plain_is_integer(number))
        return plain_classify_integer(number);
    bool is_ambiguous = number->has_point && number->length == number->digit_count + 1 &&
                        number->digit_count == number->integer_digit_count + 3 &&
                        number->integer_digit_count - 1 < 3 && *number->text != '0';
    return CELL_NUMBER | plain_get_exponent_flag(number) |
           (is_ambiguous ? CELL_AMBIGUOUS_POINT
                         : CELL_REAL | (number->has_point ? CELL_NEEDS_POINT : 0));
}

/* Returns digits `first` to `first + 15`, one per byte, skipping the point and padding with
 * zeros. */
ALWAYS_INLINE bytes16_t plain_load_digits(const plain_number_t *number, size_t first)
{
    static const char DIGIT_MASKS[64] =
        "\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f"
        "\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f\x0f";
    const char *text = number->text + first;
    bytes16_t integer_mask =
        *(const bytes16_t *)(DIGIT_MASKS + 32 + first - number->integer_digit_count);
    bytes16_t digit_mask = *(const bytes16_t *)(DIGIT_MASKS + 32 + first - number->digit_count);
    return (*(const bytes16_t *)text & integer_mask) |
           (*(const bytes16_t *)(text + 1) & (digit_mask ^ integer_mask));
}

/* Returns the first 16 digits as an integer, by combining adjacent groups of 1, 2, 4 and 8
 * digits. */
ALWAYS_INLINE uint64_t plain_parse_16_digits(const plain_number_t *number)
{
    typedef uint16_t u16x8_t __attribute__((vector_size(16)));
    typedef uint32_t u32x4_t __attribute__((vector_size(16)));
    typedef uint64_t u64x2_t __attribute__((vector_size(16)));
    const uint64_t quad_multiplier = UINT64_C(10000) << 32 | 1;
    u16x8_t pairs = (u16x8_t)plain_load_digits(number, 0) * (10 << 8 | 1) >> 8;
    u64x2_t quads = (u64x2_t)((u32x4_t)pairs * (100 << 16 | 1) >> 16);
    return (quads[0] * quad_multiplier >> 32) * 100000000 + (quads[1] * quad_multiplier >> 32);
}

/* Returns the first PLAIN_MAX_DIGITS digits as an integer. */
ALWAYS_INLINE uint64_t plain_parse_mantissa(const plain_number_t *number)
{
    bytes16_t last_digits = plain_load_digits(number, 16);
    return plain_parse_16_digits(number) * 1000 +
           (uint64_t)(last_digits[0] * 100 + last_digits[1] * 10 + last_digits[2]);
}

/* After Eisel and Lemire: one 64-bit product gives an interval that contains the value. If both
 * bounds round to the same double, it is the result. Otherwise falls back to number_parse_real. */
ALWAYS_INLINE bool plain_convert_eisel_lemire(const plain_number_t *number, int64_t point_position,
                                              double *value)
{
    uint64_t mantissa = plain_parse_mantissa(number);
    int shift = __builtin_clzll(mantissa | 1);
    power_of_ten_t power = POWERS_OF_TEN[point_position - PLAIN_MAX_DIGITS];
    int64_t product = (int64_t)(((unsigned __int128)(mantissa << shift) * power.mantissa) >> 66);
    int64_t rounding_error = mantissa != 0;
    int64_t truncation_error =
        (int64_t)((uint64_t)(number->digit_count > PLAIN_MAX_DIGITS) << shift >> 2) +
        (number->digit_count > PLAIN_MAX_DIGITS);
    double low = (double)(product - rounding_error);
    if (low != (double)(product + 2 * rounding_error + truncation_error))
        return number_parse_real(plain_get_cell(number).text, plain_get_cell(number).length, value);
    union {
        uint64_t bits;
        double value;
    } factor = {(uint64_t)number->is_negative << 63 | (uint64_t)(1023 + 3 - shift) << 52};
    *value = low * power.scale * factor.value;
    return true;
}

/* Clinger's fast path: up to 15 digits and a trailing zero are exact in a double, so scaling by an
 * exact power of ten rounds only once. */
ALWAYS_INLINE bool plain_convert_to_real(const plain_number_t *number, double *value)
{
    static const double SIGNS[] = {1, -1};
    int64_t point_position = (int64_t)number->integer_digit_count + number->exponent;
    if (number->digit_count >= 16 || llabs(point_position - 16) > PLAIN_MAX_EXACT_EXPONENT)
        return plain_convert_eisel_lemire(number, point_position, value);
    const power_of_ten_t *power = &POWERS_OF_TEN[point_position - 16];
    *value = (double)(int64_t)plain_parse_16_digits(number) *
             (SIGNS[number->is_negative] * power->numerator) / power->denominator;
    return true;
}

/* Returns false if the caller must use cell_store instead. */
ALWAYS_INLINE bool plain_store_number(const plain_number_t *number, column_t *column, size_t row)
{
    if (column->type == COLUMN_REAL)
        return plain_convert_to_real(number, &column->reals[row]);
    if (column->type != COLUMN_INTEGER || !plain_is_integer(number) ||
        number->digit_count > PLAIN_MAX_DIGITS)
        return false;
    uint64_t magnitude =
        plain_parse_mantissa(number) / POWERS_OF_TEN[PLAIN_MAX_DIGITS - number->digit_count].exact;
    column->integers[row] = (int64_t)(number->is_negative ? -magnitude : magnitude);
    return true;
}
