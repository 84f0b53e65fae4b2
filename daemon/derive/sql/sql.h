/* Execution of one read-only SELECT over named tables.
 *
 * SQLite runs it on a private in-memory database that has only the tables that the query
 * references. They are virtual tables (scan/virtual_table.h), so only the columns in use are read.
 * The result is buffered in a file until its column types are known (result.h). */
#pragma once

#include "table/filter.h"
#include "table/summary.h"

typedef struct {
    table_t *schema;
    size_t row_count;
    column_summary_t *summaries; /* from malloc; used to choose the join order */
} sql_table_description_t;

typedef struct {
    const char *text;
    uint64_t seed;
    size_t max_memory_bytes;
    double timeout_seconds;
    size_t max_file_bytes;         /* applies separately to the result and the temporary files */
    const char *scratch_directory; /* unused by sql_validate_query */

    /* Callbacks that provide the tables. A table must not change between calls. */
    void *context;
    bool (*describe_table)(void *context, const char *name, sql_table_description_t *description,
                           error_info_t *error);
    batch_reader_t *(*open_table)(void *context, const char *name, const table_filter_t *filter,
                                  error_info_t *error);
} sql_query_t;

/* Compiles `query` without reading any rows. */
[[nodiscard]] bool sql_validate_query(const sql_query_t *query, error_info_t *error);

/* Runs `query` to completion, and returns a reader of its result. */
[[nodiscard]] batch_reader_t *sql_execute_query(const sql_query_t *query,
                                                const execution_context_t *execution,
                                                error_info_t *error);
