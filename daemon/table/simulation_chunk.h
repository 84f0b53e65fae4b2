/* A simulation writes one catalogue as many files, its chunks. The metadata of a table identify the
 * snapshot, and record whether the table holds only some of its chunks. */
#pragma once

#include "table/table.h"

#define TABLE_METADATA_BOX_SIZE "box_size"
#define TABLE_METADATA_TOTAL_ROWS "total_rows" /* of all chunks; only if there are several */
#define TABLE_METADATA_PARTIAL "partial"       /* such as "2 of 6 rows"; absent once complete */

/* Records that `schema` has `row_count` of the `total_count` rows of a catalogue. */
[[nodiscard]] bool chunk_record_row_counts(table_t *schema, size_t row_count, size_t total_count,
                                           error_info_t *error);

/* Updates `schema`, of a table with `row_count` rows, for `new_row_count` more rows whose schema is
 * `chunk`. Fails if that is a chunk of another catalogue, or would exceed the total. */
[[nodiscard]] bool chunk_merge_metadata(table_t *schema, size_t row_count, const table_t *chunk,
                                        size_t new_row_count, error_info_t *error);
