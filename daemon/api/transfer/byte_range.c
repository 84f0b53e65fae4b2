#include "api/transfer/byte_range.h"

#include "common/macros.h"
#include "common/text/number.h"

#include <string.h>

/* Advances `*text` past `prefix`, or returns false. */
static bool skip_prefix(const char **text, const char *prefix)
{
    bool matches = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += matches ? strlen(prefix) : 0;
    return matches;
}

/* Advances `*text` past a decimal number, or returns false and changes nothing. */
static bool read_position(const char **text, size_t *position)
{
    size_t length = strspn(*text, "0123456789");
    int64_t value = 0;
    if (length == 0 || !number_parse_integer(*text, length, &value))
        return false;
    *text += length;
    *position = (size_t)value;
    return true;
}

bool byte_range_parse_request(const char *header, size_t total_size, byte_range_t *range)
{
    size_t first = 0;
    size_t last = INT64_MAX;
    if (!skip_prefix(&header, "bytes="))
        return false;
    bool has_first = read_position(&header, &first);
    if (!skip_prefix(&header, "-") || !(read_position(&header, &last) || has_first) || *header ||
        first > last)
        return false;
    size_t offset = has_first ? MIN(first, total_size) : total_size - MIN(last, total_size);
    size_t end = has_first ? MIN(last + 1, total_size) : total_size;
    *range = (byte_range_t){offset, end - offset, total_size};
    return true;
}

bool byte_range_parse_content(const char *header, byte_range_t *range)
{
    size_t last = 0;
    if (!skip_prefix(&header, "bytes ") || !read_position(&header, &range->offset) ||
        !skip_prefix(&header, "-") || !read_position(&header, &last) ||
        !skip_prefix(&header, "/") || !read_position(&header, &range->total_size) || *header)
        return false;
    range->size = last + 1 - range->offset;
    return range->offset <= last && last < range->total_size;
}
