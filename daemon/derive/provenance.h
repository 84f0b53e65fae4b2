/* Metadata keys that record the provenance of a catalogue. */
#pragma once

#include "table/table.h"

#define METADATA_SYNTHETIC "synthetic"
#define METADATA_ORIGIN "origin"

/* Copies the "synthetic" metadata of `input`, if it has any, to `table`. */
[[nodiscard]] static inline bool derive_copy_synthetic_label(table_t *table, const table_t *input,
                                                             error_info_t *error)
{
    const char *label = table_get_metadata(input, METADATA_SYNTHETIC);
    return !label || table_set_metadata(table, METADATA_SYNTHETIC, label, error);
}
