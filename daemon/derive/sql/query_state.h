/* The state that the session, the virtual tables and the VFS of one query share. */
#pragma once

#include "compute/random.h"
#include "derive/sql/dialect/literals.h"
#include "derive/sql/memory_budget.h"
#include "derive/sql/sql.h"

/* Bounds the run time of one call of a text function, which cannot be interrupted. */
constexpr int SQL_MAX_TEXT_BYTES = 1 << 18;

typedef struct {
    const sql_query_t *query;
    const execution_context_t *execution;
    double deadline; /* monotonic */
    random_stream_t random;
    sql_literal_list_t literals;
    sql_memory_budget_t budget;
    bool use_external_sort;    /* use SQLite's sorter, which is slower but spills to disk */
    bool has_sorted_in_memory; /* if set, `use_external_sort` would have needed less memory */
    bool has_negative_remainder;
    error_info_t error; /* set by a callback that aborts SQLite */
} sql_query_state_t;

/* Fails, and sets state->error, if the query is cancelled or past its deadline. */
bool sql_check_interruption(sql_query_state_t *state);
