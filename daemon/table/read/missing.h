/* Applies the user's missing-value markers to the rows of a file in any format. */
#pragma once

#include "table/batch_reader.h"

/* Returns a reader of `source` in which a cell is missing if it equals one of `markers`: by value
 * in a numeric column, and by spelling in a text column. Records `markers`, which has the format of
 * table_read_options_t's `missing`, in the schema's metadata. Takes ownership of `source` even on
 * failure. */
[[nodiscard]] batch_reader_t *table_open_missing_reader(batch_reader_t *source, const char *markers,
                                                        error_info_t *error);
