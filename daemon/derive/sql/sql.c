#include "derive/sql/sql.h"

#include "common/system/clock.h"
#include "derive/provenance.h"
#include "derive/sql/case_collisions.h"
#include "derive/sql/result.h"
#include "derive/sql/session.h"
#include "table/read/schema.h"
#include "table/units/conversion.h"

#include <string.h>

constexpr int PROGRESS_STEP_INTERVAL = 200;

bool sql_validate_query(const sql_query_t *query, error_info_t *error)
{
    sql_session_t session;
    bool ok = sql_session_open(&session, query, nullptr, false, error);
    sql_session_close(&session);
    return ok;
}

static int should_interrupt_query(void *state)
{
    return !sql_check_interruption(state);
}

/* A result column that is a direct reference to an input column keeps its unit and description. */
static bool add_result_column(sql_session_t *session, table_t *schema, int result_index,
                              error_info_t *error)
{
    sqlite3_stmt *statement = session->statement;
    const sql_input_t *input = nullptr;
    const column_t *origin = sql_session_find_origin(session, statement, result_index, &input);
    column_t column = origin ? *origin : (column_t){};
    const char *name = sqlite3_column_name(statement, result_index);
    column.name = name ? sql_strip_case_markers(name, &session->strings) : nullptr;
    return column.name ? table_add_column(schema, &column, error) : fail_no_memory(error);
}

/* Copies the metadata `key` if every input has the same value. */
static bool copy_common_metadata(const sql_session_t *session, table_t *schema, const char *key,
                                 error_info_t *error)
{
    const char *common_value = nullptr;
    for (size_t i = 0; i < session->input_count; i++) {
        const char *value = table_get_metadata(session->inputs[i].description.schema, key);
        if (!value || (common_value && strcmp(value, common_value) != 0))
            return true;
        common_value = value;
    }
    return !common_value || table_set_metadata(schema, key, common_value, error);
}

static sql_result_t *create_result(sql_session_t *session, error_info_t *error)
{
    const sql_query_t *query = session->state.query;
    table_t *schema = table_create(error);
    bool ok = schema && table_set_metadata(schema, METADATA_ORIGIN, query->text, error);
    for (int i = 0; ok && i < sqlite3_column_count(session->statement); i++)
        ok = add_result_column(session, schema, i, error);
    for (size_t i = 0; ok && i < session->input_count; i++)
        ok = derive_copy_synthetic_label(schema, session->inputs[i].description.schema, error);
    ok = ok && copy_common_metadata(session, schema, TABLE_METADATA_H, error) &&
         copy_common_metadata(session, schema, TABLE_METADATA_REDSHIFT, error);
    if (ok && schema_finalize(schema, "sql", error))
        return sql_result_create(schema, &session->state, error);
    table_destroy(schema);
    return nullptr;
}

static bool collect_rows(sql_session_t *session, sql_result_t *result, error_info_t *error)
{
    int status;
    while ((status = sqlite3_step(session->rewritten_statement)) == SQLITE_ROW)
        if (!sql_result_append_row(result, session->rewritten_statement, error))
            return false;
    if (status != SQLITE_DONE)
        sql_session_get_error(session, error);
    return status == SQLITE_DONE && sql_result_finish(result, error);
}

static batch_reader_t *run_query(sql_session_t *session, double deadline, error_info_t *error)
{
    session->state.deadline = deadline;
    sqlite3_progress_handler(session->database, PROGRESS_STEP_INTERVAL, should_interrupt_query,
                             &session->state);
    sql_result_t *result = create_result(session, error);
    bool ok = result &&
              execution_report_progress(session->state.execution, "running the query", 0, error) &&
              collect_rows(session, result, error);
    sqlite3_progress_handler(session->database, 0, nullptr, nullptr);
    return batch_reader_close_unless(ok, sql_result_get_reader(result));
}

/* If in-memory sorting exhausts the budget, which is known only at run time, the query is retried
 * with SQLite's external sort. */
batch_reader_t *sql_execute_query(const sql_query_t *query, const execution_context_t *execution,
                                  error_info_t *error)
{
    double deadline = get_monotonic_time() + query->timeout_seconds;
    for (bool use_external_sort = false;; use_external_sort = true) {
        sql_session_t session;
        bool is_open = sql_session_open(&session, query, execution, use_external_sort, error);
        batch_reader_t *reader = is_open ? run_query(&session, deadline, error) : nullptr;
        bool should_retry = !reader && session.state.has_sorted_in_memory &&
                            (session.state.budget.is_exceeded || error->code == ERROR_NO_MEMORY);
        sql_session_close(&session);
        if (!should_retry)
            return reader;
    }
}
