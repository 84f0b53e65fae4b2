/* Infers the decimal mark and the column types from the statistics of a scan, with a warning for
 * each choice that may be unintended. */
#pragma once

#include "table/text/parse/block.h"

/* Sets `layout->dialect.decimal` and the column types, and finalises `layout->schema`. */
[[nodiscard]] bool text_infer_types(text_layout_t *layout, const type_statistics_t *statistics,
                                    const table_t *known_columns, error_info_t *error);

/* Returns whether the `statistics` of a prefix have no ambiguity that needs the rest of the
 * file. */
bool text_can_infer_from_prefix(const text_layout_t *layout, const type_statistics_t *statistics);

/* Returns whether `statistics` would give the same types and warnings as `prefix_statistics`
 * did. */
bool text_is_inference_valid(const text_layout_t *layout,
                             const type_statistics_t *prefix_statistics,
                             const type_statistics_t *statistics);
