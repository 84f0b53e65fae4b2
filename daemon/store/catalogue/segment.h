/* A segment stores one column of one chunk: an 8-byte encoding code followed by the cells, in
 * little-endian order. Numbers take four bytes each if that is lossless. Strings are
 * NUL-terminated. */
#pragma once

#include "table/table.h"

void segment_encode(const column_t *column, size_t row_count, buffer_t *segment);

/* Decodes `row_count` cells, starting at `first_row`, into `column`. Integers may be decoded into a
 * real or text column. `segment` must be 8-byte aligned. */
[[nodiscard]] bool segment_decode(const char *segment, size_t size, size_t first_row,
                                  size_t row_count, column_t *column, error_info_t *error);
