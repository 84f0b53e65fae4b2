/* Detects a final row of totals, as spreadsheets add. */
#pragma once

#include "table/text/layout.h"

/* Adds a warning if the last row has a totals label, and excludes that row by reducing `*size`. The
 * row is kept if its label is quoted or also starts earlier rows, or if `drop_empty_rows` is
 * false. */
[[nodiscard]] bool text_exclude_totals_row(const text_layout_t *layout, int fd, size_t *size,
                                           error_info_t *error);
