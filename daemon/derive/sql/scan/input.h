/* A table that a query reads, restricted to the columns in use and to given key ranges. */
#pragma once

#include "derive/column_index.h"
#include "derive/sql/query_state.h"

typedef struct {
    bool is_used;
    size_t batch_index; /* index among the columns that are read */
} sql_input_column_t;

typedef struct {
    const char *name;
    sql_query_state_t *state;
    sql_table_description_t description;
    sql_input_column_t *columns; /* one per schema column, then the rowid */
    const char *declaration;     /* a CREATE TABLE statement */
} sql_input_t;

/* An inclusive range of the keys of one column. */
typedef struct {
    size_t column_index;
    int64_t low, high;
} sql_key_range_t;

static inline bool sql_range_contains_key(sql_key_range_t range, int64_t key)
{
    return (key >= range.low) & (key <= range.high);
}

/* Borrows `name`. Call sql_input_release even if this fails. */
[[nodiscard]] bool sql_input_init(sql_input_t *input, const char *name, sql_query_state_t *state,
                                  error_info_t *error);
void sql_input_release(sql_input_t *input);

/* Returns the approximate memory needed to materialize all rows and sort them once. */
size_t sql_input_estimate_bytes(const sql_input_t *input);

/* Opens a reader of the rows that are in all of `ranges`, which is borrowed and may be narrowed
 * between batches. The last column is the rowid if it is used or `range_count` is positive. */
[[nodiscard]] batch_reader_t *sql_input_open_reader(sql_input_t *input,
                                                    const sql_key_range_t *ranges,
                                                    size_t range_count, error_info_t *error);

/* Converts SQLite's column number, which is negative for the rowid, to an index into `columns`. */
static inline size_t sql_input_resolve_column(const sql_input_t *input, int sqlite_column)
{
    return sqlite_column < 0 ? input->description.schema->column_count : (size_t)sqlite_column;
}

static inline bool sql_input_is_rowid(const sql_input_t *input, size_t column_index)
{
    return column_index == input->description.schema->column_count;
}

static inline column_type_t sql_input_get_column_type(const sql_input_t *input, size_t column_index)
{
    return sql_input_is_rowid(input, column_index)
               ? COLUMN_INTEGER
               : input->description.schema->columns[column_index].type;
}

static inline const column_t *sql_input_get_column(const sql_input_t *input, const table_t *table,
                                                   size_t column_index)
{
    return &table->columns[input->columns[column_index].batch_index];
}
