#include "table/unicode.h"

#include <iconv.h>
#include <stdint.h>
#include <string.h>
#include <unistr.h>

bool text_is_utf8(const char *text, size_t length)
{
    /* u8_check is not vectorised, and nearly all cells are ASCII. */
    unsigned char combined_bits = 0;
    for (size_t i = 0; i < length; i++)
        combined_bits |= (unsigned char)text[i];
    return combined_bits < 0x80 || u8_check((const uint8_t *)text, length) == nullptr;
}

size_t text_get_bom_length(const char *text, size_t length)
{
    static const char BOM[] = "\ufeff";
    return length >= strlen(BOM) && memcmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
}

bool text_convert_encoding(const char *target_encoding, const char *source_encoding,
                           const char *text, size_t size, buffer_t *output)
{
    size_t capacity = 4 * size;
    char *next = buffer_reserve(output, capacity);
    if (!next)
        return false;
    iconv_t converter = iconv_open(target_encoding, source_encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t remaining_capacity = capacity;
    bool is_valid =
        iconv(converter, (char **)&text, &size, &next, &remaining_capacity) != (size_t)-1;
    buffer_commit(output, capacity - remaining_capacity);
    iconv_close(converter);
    return is_valid;
}
