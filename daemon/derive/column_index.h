/* The rows of a column, stably sorted by a 64-bit key for lookups. Missing cells are omitted. */
#pragma once

#include "table/table.h"

#include <string.h>

constexpr int64_t INDEX_KEY_MISSING = INTEGER_MISSING; /* the minimum, as NULL sorts first in SQL */

typedef struct {
    int64_t key;
    size_t row;
} column_index_entry_t;

typedef struct {
    column_index_entry_t *entries; /* nullptr until it is built */
    size_t count;
} column_index_t;

/* The key of an integer is its value, that of a real is an order-preserving encoding, and that of
 * text is a case-insensitive hash. */
int64_t column_index_hash_text(const char *text);

static inline int64_t column_index_encode_real(double value)
{
    double magnitude = fabs(value);
    int64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    return isnan(value) ? INDEX_KEY_MISSING : value < 0 ? -bits : bits;
}

static inline int64_t column_index_get_cell_key(const column_t *column, size_t row)
{
    if (column->type == COLUMN_INTEGER)
        return column->integers[row];
    if (column->type == COLUMN_REAL)
        return column_index_encode_real(column->reals[row]);
    return *column_get_text(column, row) ? column_index_hash_text(column_get_text(column, row))
                                         : INDEX_KEY_MISSING;
}

/* Returns `count` uninitialised entries, or nullptr if allocation fails. */
column_index_entry_t *column_index_allocate_entries(size_t count);

/* Both need temporary memory equal to the size of the index. */
[[nodiscard]] bool column_index_build(column_index_t *index, const column_t *column,
                                      size_t row_count, error_info_t *error);
[[nodiscard]] bool column_index_sort(column_index_t *index, error_info_t *error);
void column_index_release(column_index_t *index);

/* Returns the position of the first entry whose key is at least `key`, or `index->count`. */
size_t column_index_find_lower_bound(const column_index_t *index, int64_t key);

/* Returns the first position from `start` whose key exceeds `key`, or `index->count`. It is an
 * exponential search, so it is fast near `start`. */
size_t column_index_find_upper_bound(const column_index_t *index, size_t start, int64_t key);
