/* Exact, locale-independent conversion between numbers and text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Capacity for any formatted number, including the NUL. */
constexpr size_t NUMBER_TEXT_SIZE = 32;

/* Returns true if all `length` bytes of `text` form one number. A leading + is accepted; whitespace
 * is not. */
bool number_parse_real(const char *text, size_t length, double *value);
bool number_parse_integer(const char *text, size_t length, int64_t *value);

/* Parses an integer byte count up to 2^60. A suffix K, M, G or T multiplies by a power of 1024. */
bool number_parse_bytes(const char *text, size_t *byte_count);

/* Writes the shortest round-trip representation of `value` to `text`, and returns its length. */
size_t number_format_real(double value, char text[NUMBER_TEXT_SIZE]);
size_t number_format_integer(int64_t value, char text[NUMBER_TEXT_SIZE]);

#ifdef __cplusplus
}
#endif
