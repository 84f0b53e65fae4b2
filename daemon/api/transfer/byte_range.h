/* The Range and Content-Range headers of RFC 9110. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t offset;
    size_t size;       /* 0 if the range lies outside the file */
    size_t total_size; /* of the file */
} byte_range_t;

/* Parses "bytes=FIRST-LAST", "bytes=FIRST-" or "bytes=-COUNT" for a file of `total_size` bytes.
 * Returns false for anything else, including several ranges, which a server may ignore. */
bool byte_range_parse_request(const char *header, size_t total_size, byte_range_t *range);

/* Parses "bytes FIRST-LAST/TOTAL". */
bool byte_range_parse_content(const char *header, byte_range_t *range);
