/* A columnar table in memory. A table with no rows serves as a schema. */
#pragma once

#include "common/arena.h"
#include "common/buffer.h"
#include "common/warning.h"

#include <math.h>
#include <stdint.h>

/* These values are stored in databases and must not change. */
typedef enum : uint8_t {
    COLUMN_REAL = 0,    /* NaN is a missing value */
    COLUMN_INTEGER = 1, /* INTEGER_MISSING is a missing value */
    COLUMN_TEXT = 2,    /* UTF-8; "" is a missing value */
} column_type_t;

constexpr int64_t INTEGER_MISSING = INT64_MIN;

typedef struct {
    const char *name;
    const char *unit;        /* "" if unknown */
    const char *description; /* "" if unknown */
    column_type_t type;
    bool is_single_precision; /* cells were widened from 32-bit reals, which conditions allow for */
    union {                   /* 8 bytes per row for every type */
        void *cells;
        double *reals;
        int64_t *integers;
        uint64_t *text_offsets; /* offset of each row's string in `text` */
    };
    buffer_t text; /* NUL-terminated strings */
} column_t;

/* A key-value property of the whole table, such as the pixel ordering of a HEALPix map. The API
 * calls these "notes". */
typedef struct {
    const char *key;
    const char *value;
} table_metadata_entry_t;

typedef struct {
    size_t row_count;
    size_t row_capacity;
    size_t column_count;
    column_t *columns;
    size_t metadata_count;
    table_metadata_entry_t *metadata;
    warning_list_t warnings; /* raised by the reader or computation that produced the table */
    arena_t strings;
} table_t;

[[nodiscard]] table_t *table_create(error_info_t *error);
/* Creates a table with the columns, metadata and warnings of `prototype`, and no rows. */
[[nodiscard]] table_t *table_create_like(const table_t *prototype, error_info_t *error);
void table_destroy(table_t *table);

/* Adds a column with the name, type, precision, unit and description of `prototype`; the last two
 * may be nullptr. Its cells in existing rows are missing. Invalidates pointers to columns. */
[[nodiscard]] bool table_add_column(table_t *table, const column_t *prototype, error_info_t *error);

/* Both return the index of column `name`, or -1. table_require_column also sets `error`, with the
 * most similar name as a suggestion. */
int table_find_column(const table_t *table, const char *name);
[[nodiscard]] int table_require_column(const table_t *table, const char *name, error_info_t *error);

[[nodiscard]] bool table_set_metadata(table_t *table, const char *key, const char *value,
                                      error_info_t *error);
const char *table_get_metadata(const table_t *table, const char *key); /* nullptr if absent */
[[nodiscard]] bool table_set_numeric_metadata(table_t *table, const char *key, double value,
                                              error_info_t *error);
double table_get_numeric_metadata(const table_t *table, const char *key); /* NaN if absent */
void table_remove_metadata(table_t *table, const char *key);

/* Sets the row count. New numeric cells are uninitialised, and new text cells are missing. Resizing
 * to 0 rows keeps the allocations for reuse. */
[[nodiscard]] bool table_resize_rows(table_t *table, size_t row_count, error_info_t *error);

/* Ensures capacity for `row_count` rows in total. */
[[nodiscard]] bool table_reserve_rows(table_t *table, size_t row_count, error_info_t *error);

/* Appends `count` rows of `source`, whose columns must have the same types. Copies the rows in
 * `row_indices`, or the first `count` rows if it is nullptr. */
[[nodiscard]] bool table_append_rows(table_t *table, const table_t *source,
                                     const size_t *row_indices, size_t count, error_info_t *error);

/* Copies `count` cells, selected as in table_append_rows, into existing rows starting at
 * `first_row`. */
[[nodiscard]] bool column_copy_cells(column_t *column, size_t first_row, const column_t *source,
                                     const size_t *row_indices, size_t count, error_info_t *error);

[[nodiscard]] bool column_set_text(column_t *column, size_t row, const char *text, size_t length,
                                   error_info_t *error);
/* Changes the column's type, which leaves its cells uninitialised. For readers that infer types
 * after they create the columns. */
[[nodiscard]] bool column_set_type(column_t *column, column_type_t type, error_info_t *error);
void column_set_missing(column_t *column, size_t row);
bool column_is_missing(const column_t *column, size_t row);
const char *column_get_type_name(column_type_t type);

static inline const char *column_get_text(const column_t *column, size_t row)
{
    return column->text.data + column->text_offsets[row];
}

/* Returns a numeric cell as a double, or NaN if it is missing. */
static inline double column_get_number(const column_t *column, size_t row)
{
    if (column->type == COLUMN_REAL)
        return column->reals[row];
    return column->integers[row] == INTEGER_MISSING ? NAN : (double)column->integers[row];
}
