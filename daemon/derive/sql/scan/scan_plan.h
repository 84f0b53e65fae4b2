/* The access plan of one table reference: the constraints that become key ranges, and the sort
 * order. SQLite rechecks every row, so a range may include extra rows but must not omit a match. */
#pragma once

#include "derive/sql/scan/materialized_rows.h"

#include <sqlite3.h>

typedef struct {
    size_t column_index;
    unsigned bounds;
    bool matches_null; /* the operator is IS */
    bool is_literal;   /* the value is the same in every scan */
    int constraint_index;
    double estimated_row_count;
} sql_term_t;

typedef struct {
    sql_term_t terms[SQL_MAX_RANGES]; /* the most selective first */
    size_t term_count;
    bool has_literal_equality;              /* a term has the form column = literal */
    materialization_request_t sort_request; /* its ranges are unset */
} sql_scan_plan_t;

/* Implements xBestIndex: selects the constraints, estimates the cost, and stores a sql_scan_plan_t
 * in `info->idxStr`. Returns an SQLite result code. */
int sql_build_scan_plan(sql_input_t *input, sqlite3_index_info *info);

/* Fills `ranges` from the constraint `values` of one scan, and returns their count. If
 * `literals_only` is set, ignores the other terms. */
size_t sql_compute_key_ranges(const sql_scan_plan_t *plan, const sql_input_t *input,
                              sqlite3_value **values, bool literals_only,
                              sql_key_range_t ranges[SQL_MAX_RANGES]);
