/* Rows of an input that are loaded into memory, to be sorted or scanned repeatedly. They are
 * charged to the query's budget. */
#pragma once

#include "derive/sql/scan/input.h"

constexpr size_t SQL_MAX_RANGES = 16;
constexpr int SQL_MAX_SORT_KEYS = 8;

typedef struct {
    size_t column_index; /* a numeric column */
    bool is_descending;
} sql_sort_key_t;

/* The rows to load and their sort order. Ties keep the order of the input. */
typedef struct {
    sql_key_range_t ranges[SQL_MAX_RANGES];
    size_t range_count;
    sql_sort_key_t keys[SQL_MAX_SORT_KEYS];
    size_t key_count;
    size_t row_limit; /* if positive, only this many leading rows are required */
} materialization_request_t;

/* Initialise with `{}`. */
typedef struct {
    sql_input_t *input;
    materialization_request_t request;
    table_t *table;          /* with the columns of sql_input_open_reader */
    column_index_t order;    /* without entries, the first `count` rows in table order */
    bool is_partial;         /* `order` is truncated near `row_limit` */
    column_index_t *indexes; /* one per column of `table`, built on first use */
    size_t charged_bytes;
} materialized_rows_t;

/* Call materialized_rows_release even if this fails. */
[[nodiscard]] bool materialized_rows_load(materialized_rows_t *materialized, sql_input_t *input,
                                          const materialization_request_t *request,
                                          error_info_t *error);
void materialized_rows_release(materialized_rows_t *materialized);

/* Sets `candidates` to the rows in the most selective of `ranges`. If the rows are sorted, only a
 * range on the first sort key is used, so that the order is preserved. */
[[nodiscard]] bool materialized_rows_find_matches(materialized_rows_t *materialized,
                                                  const sql_key_range_t *ranges, size_t range_count,
                                                  column_index_t *candidates, error_info_t *error);
