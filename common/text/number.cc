/* The only C++ file: <charconv> is four to six times faster than strtod and snprintf. */
#include "common/text/number.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>

template <typename Number> static bool parse_number(const char *text, size_t length, Number *value)
{
    const char *end = text + length;
    if (length > 1 && text[0] == '+' && text[1] != '-')
        text++;
    std::from_chars_result result = std::from_chars(text, end, *value);
    return result.ec == std::errc() && result.ptr == end;
}

template <typename Number> static size_t format_number(Number value, char *text)
{
    char *end = std::to_chars(text, text + NUMBER_TEXT_SIZE - 1, value).ptr;
    *end = '\0';
    return static_cast<size_t>(end - text);
}

bool number_parse_real(const char *text, size_t length, double *value)
{
    return parse_number(text, length, value);
}

bool number_parse_integer(const char *text, size_t length, int64_t *value)
{
    return parse_number(text, length, value);
}

bool number_parse_bytes(const char *text, size_t *byte_count)
{
    static const char PREFIXES[] = "KMGT";
    size_t length = strlen(text);
    const char *prefix =
        length ? strchr(PREFIXES, toupper(static_cast<unsigned char>(text[length - 1]))) : nullptr;
    double value = 0;
    if (!parse_number(text, length - (prefix != nullptr), &value))
        return false;
    if (prefix)
        value = floor(ldexp(value, 10 * static_cast<int>(prefix - PREFIXES + 1)));
    if (!(value >= 0 && value <= 0x1p60 && value == floor(value)))
        return false;
    *byte_count = static_cast<size_t>(value);
    return true;
}

size_t number_format_real(double value, char text[NUMBER_TEXT_SIZE])
{
    return format_number(value, text);
}

size_t number_format_integer(int64_t value, char text[NUMBER_TEXT_SIZE])
{
    return format_number(value, text);
}
