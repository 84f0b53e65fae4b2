#include "table/simulation_chunk.h"

#include "common/macros.h"
#include "table/format.h"
#include "table/units/conversion.h"

#include <stdio.h>
#include <string.h>

bool chunk_record_row_counts(table_t *schema, size_t row_count, size_t total_count,
                             error_info_t *error)
{
    char text[64];
    table_remove_metadata(schema, TABLE_METADATA_PARTIAL);
    if (row_count >= total_count)
        return true;
    snprintf(text, sizeof text, "%zu of %zu rows", row_count, total_count);
    return table_set_metadata(schema, TABLE_METADATA_PARTIAL, text, error) &&
           table_set_numeric_metadata(schema, TABLE_METADATA_TOTAL_ROWS, (double)total_count,
                                      error);
}

bool chunk_merge_metadata(table_t *schema, size_t row_count, const table_t *chunk,
                          size_t new_row_count, error_info_t *error)
{
    static const char *const KEYS[] = {TABLE_METADATA_BOX_SIZE, TABLE_METADATA_REDSHIFT,
                                       TABLE_METADATA_H, TABLE_METADATA_TOTAL_ROWS};
    /* Text files of several snapshots are commonly joined, since their rows hold the epoch. */
    const char *format = table_get_metadata(chunk, TABLE_METADATA_FORMAT);
    bool is_chunk = format && strcmp(format, "hdf5") == 0;
    for (size_t i = 0; i < ARRAY_SIZE(KEYS); i++) {
        double stored = table_get_numeric_metadata(schema, KEYS[i]);
        double new = table_get_numeric_metadata(chunk, KEYS[i]);
        if (!islessgreater(stored, new))
            continue;
        if (is_chunk)
            return fail_invalid_input(error,
                                      "the file is a chunk of another catalogue: its %s is %.10g, "
                                      "not %.10g; upload it separately, and join them with SQL",
                                      KEYS[i], new, stored);
        table_remove_metadata(schema, KEYS[i]);
    }
    double total_count = table_get_numeric_metadata(schema, TABLE_METADATA_TOTAL_ROWS);
    if (!is_chunk || !(total_count >= 0 && total_count < 0x1p63))
        return true;
    if (row_count + new_row_count > (size_t)total_count)
        return fail_invalid_input(
            error,
            "the catalogue would have %zu rows, but its header declares %.0f; "
            "a chunk is being appended twice",
            row_count + new_row_count, total_count);
    return chunk_record_row_counts(schema, row_count + new_row_count, (size_t)total_count, error);
}
