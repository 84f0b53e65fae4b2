/* Formats doubles with the digits of number_format_real, but faster. bench/table/codecs.c compares
 * the two. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr size_t REAL_TEXT_MAX_COUNT = 32;
constexpr size_t REAL_TEXT_MAX_LENGTH = 32;

typedef struct {
    char text[47]; /* not NUL-terminated; longer than any number, as digits are stored 16 at a time
                    */
    uint8_t length;
} number_text_t;

/* Formats up to REAL_TEXT_MAX_COUNT values. NaN is empty. A finite value always has a decimal point
 * or an exponent, so that it is read back as a real. */
void table_format_reals(const double *values, size_t count, number_text_t *texts);
