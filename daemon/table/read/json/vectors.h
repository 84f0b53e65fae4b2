/* ECSV writes each cell of a vector column as a JSON array. */
#pragma once

#include "table/batch_reader.h"
#include "table/read/options.h"

/* Returns a reader of `source` in which each text column whose entry in `types` has a fixed shape,
 * such as "float64[3]", is replaced by the columns NAME_0, NAME_1, ... in C order. Returns `source`
 * if there is none. Takes ownership of `source` even on failure. */
[[nodiscard]] batch_reader_t *table_expand_json_vectors(batch_reader_t *source,
                                                        const char *const *types,
                                                        const table_read_options_t *options,
                                                        error_info_t *error);
