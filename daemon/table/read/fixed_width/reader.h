/* Reads text tables whose header declares the byte range of each column: IPAC, CDS and MRT, and
 * tables with a ruler under the names. */
#pragma once

#include "table/read/input.h"
#include "table/text/parse/scanner.h"

/* Returns whether the file whose first lines `head` scans is in one of those formats. */
bool table_is_fixed_width(text_scanner_t head);

/* Fails unless table_is_fixed_width is true. */
[[nodiscard]] batch_reader_t *table_open_fixed_width(const table_input_t *input,
                                                     error_info_t *error);
