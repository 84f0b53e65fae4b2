#include "derive/sql/scan/virtual_table.h"

#include "common/macros.h"
#include "derive/sql/scan/scan_plan.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_SKIPPED_ROWS =
    1024; /* then control returns to SQLite, which can interrupt the query */
constexpr size_t PREFETCH_DISTANCE = 16;

/* One reference to the table in the query. It is created by its first scan. */
typedef struct table_reference {
    struct table_reference *next;
    const sql_scan_plan_t *plan;
    materialization_request_t request;
    materialized_rows_t materialized; /* used if needs_private_rows */
} table_reference_t;

typedef struct {
    sqlite3_vtab base;
    sql_input_t *input;
    materialized_rows_t shared_rows;
    table_reference_t *references;
} virtual_table_t;

typedef struct {
    sqlite3_vtab_cursor base;
    sql_input_t *input;
    table_reference_t *reference;
    sql_key_range_t ranges[SQL_MAX_RANGES];
    size_t range_count;
    batch_reader_t *stream;            /* nullptr when the rows are materialized */
    materialized_rows_t *materialized; /* nullptr when the rows are streamed */
    const table_t *rows;               /* the current batch, or all materialized rows */
    size_t first_row;                  /* offset of `rows` in the stream */
    column_index_t candidates;         /* without entries, the first `count` rows */
    size_t position;
} scan_cursor_t;

static int connect_table(sqlite3 *database, void *input, int, const char *const *,
                         sqlite3_vtab **vtab, char **)
{
    int status = sqlite3_declare_vtab(database, ((sql_input_t *)input)->declaration);
    if (status != SQLITE_OK)
        return status;
    virtual_table_t *table = calloc(1, sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    table->input = input;
    *vtab = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    virtual_table_t *table = (virtual_table_t *)base;
    for (table_reference_t *reference = table->references, *next; reference; reference = next) {
        next = reference->next;
        materialized_rows_release(&reference->materialized);
        sqlite3_free(reference);
    }
    materialized_rows_release(&table->shared_rows);
    free(table);
    return SQLITE_OK;
}

/* The authorizer reports every column except those that only USING or NATURAL compares. `colUsed`
 * includes those, but its bit 63 represents all columns from index 63 on. */
static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    sql_input_t *input = ((virtual_table_t *)table)->input;
    const char *text = input->state->query->text;
    size_t column_count = input->description.schema->column_count;
    if (!strcasestr(text, "using") && !strcasestr(text, "natural"))
        column_count = MIN(column_count, 63);
    for (size_t i = 0; i < column_count; i++)
        input->columns[i].is_used |= info->colUsed >> MIN(i, 63) & 1;
    return sql_build_scan_plan(input, info);
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor)
{
    scan_cursor_t *scan = calloc(1, sizeof *scan);
    if (!scan)
        return SQLITE_NOMEM;
    scan->input = ((virtual_table_t *)table)->input;
    *cursor = &scan->base;
    return SQLITE_OK;
}

static bool close_stream(scan_cursor_t *scan, error_info_t *)
{
    batch_reader_close(scan->stream);
    scan->stream = nullptr;
    return true;
}

static bool read_batch(scan_cursor_t *scan, error_info_t *error)
{
    scan->first_row += scan->candidates.count;
    bool ok = scan->stream->read_batch(scan->stream, &scan->rows, error);
    scan->candidates.count = ok && scan->rows ? scan->rows->row_count : 0;
    scan->position = 0;
    return ok;
}

static bool open_stream(scan_cursor_t *scan, error_info_t *error)
{
    close_stream(scan, error);
    scan->candidates = (column_index_t){};
    scan->stream = sql_input_open_reader(scan->input, scan->ranges, scan->range_count, error);
    return scan->stream && read_batch(scan, error);
}

static bool materialize_rows(scan_cursor_t *scan, error_info_t *error)
{
    materialized_rows_t *materialized = scan->materialized;
    bool ok = close_stream(scan, error) &&
              (materialized->table ||
               materialized_rows_load(materialized, scan->input, &scan->reference->request, error));
    scan->rows = materialized->table;
    scan->candidates = materialized->order;
    return ok;
}

/* The partial order is a prefix of the complete order, so the scan continues at the same
 * position. */
static bool materialize_remaining_rows(scan_cursor_t *scan, error_info_t *error)
{
    scan->reference->request.row_limit = 0;
    materialized_rows_release(scan->materialized);
    return materialize_rows(scan, error);
}

/* Runs `action` without memory accounting, because the store uses SQLite to read an input. */
static bool run_without_budget(bool (*action)(scan_cursor_t *, error_info_t *), scan_cursor_t *scan)
{
    sql_query_state_t *state = scan->input->state;
    sql_set_thread_budget(nullptr);
    bool ok = action(scan, &state->error);
    sql_set_thread_budget(&state->budget);
    return ok;
}

static int close_scan(sqlite3_vtab_cursor *cursor)
{
    run_without_budget(close_stream, (scan_cursor_t *)cursor);
    free(cursor);
    return SQLITE_OK;
}

/* A reference with a sort order or a literal equality materializes its own rows. All others use
 * `shared_rows`. */
static bool needs_private_rows(const sql_scan_plan_t *plan)
{
    return plan->sort_request.key_count > 0 || plan->has_literal_equality;
}

static table_reference_t *find_reference(const virtual_table_t *table, const sql_scan_plan_t *plan)
{
    table_reference_t *reference = table->references;
    while (reference && reference->plan != plan)
        reference = reference->next;
    return reference;
}

static table_reference_t *add_reference(virtual_table_t *table, const sql_scan_plan_t *plan,
                                        sqlite3_value **values)
{
    table_reference_t *reference = sqlite3_malloc(sizeof *reference);
    if (!reference)
        return nullptr;
    *reference =
        (table_reference_t){.next = table->references, .plan = plan, .request = plan->sort_request};
    materialization_request_t *request = &reference->request;
    if (needs_private_rows(plan))
        request->range_count =
            sql_compute_key_ranges(plan, table->input, values, true, request->ranges);
    return table->references = reference;
}

static size_t get_current_row(const scan_cursor_t *scan)
{
    return scan->candidates.entries ? scan->candidates.entries[scan->position].row : scan->position;
}

/* An index lookup applies one range. Skipping rows outside the other ranges is much faster here
 * than in SQLite, which rejects any that remain. */
static void skip_out_of_range_rows(scan_cursor_t *scan)
{
    const column_index_entry_t *entries = scan->candidates.entries;
    size_t position = scan->position,
           max_position = MIN(position + MAX_SKIPPED_ROWS, scan->candidates.count - 1);
    for (size_t i = 0; i < scan->range_count; i++) {
        sql_key_range_t range = scan->ranges[i];
        const column_t *column = sql_input_get_column(scan->input, scan->rows, range.column_index);
        while (position < max_position &&
               !sql_range_contains_key(range,
                                       column_index_get_cell_key(column, entries[position].row)))
            position++;
    }
    scan->position = position;
}

static int start_scan(sqlite3_vtab_cursor *cursor, int, const char *plan_bytes, int,
                      sqlite3_value **values)
{
    scan_cursor_t *scan = (scan_cursor_t *)cursor;
    virtual_table_t *table = (virtual_table_t *)cursor->pVtab;
    const sql_scan_plan_t *plan = (const sql_scan_plan_t *)plan_bytes;
    table_reference_t *existing = find_reference(table, plan);
    if (!(scan->reference = existing ? existing : add_reference(table, plan, values)))
        return SQLITE_NOMEM;
    scan->range_count = sql_compute_key_ranges(plan, scan->input, values, false, scan->ranges);
    scan->first_row = scan->position = 0;
    scan->materialized = nullptr;
    if (existing || plan->sort_request.key_count > 0)
        scan->materialized =
            needs_private_rows(plan) ? &scan->reference->materialized : &table->shared_rows;
    bool ok = scan->materialized
                  ? run_without_budget(materialize_rows, scan) &&
                        materialized_rows_find_matches(scan->materialized, scan->ranges,
                                                       scan->range_count, &scan->candidates,
                                                       &scan->input->state->error)
                  : run_without_budget(open_stream, scan);
    return ok ? SQLITE_OK : SQLITE_ERROR;
}

static int advance_scan(sqlite3_vtab_cursor *cursor)
{
    scan_cursor_t *scan = (scan_cursor_t *)cursor;
    bool ok = true;
    if (++scan->position < scan->candidates.count) {
        if (scan->candidates.entries && scan->range_count > 1)
            skip_out_of_range_rows(scan);
    } else if (!scan->materialized) {
        ok = run_without_budget(read_batch, scan);
    } else if (scan->materialized->is_partial) {
        ok = run_without_budget(materialize_remaining_rows, scan);
    }
    return ok ? SQLITE_OK : SQLITE_ERROR;
}

static int is_scan_finished(sqlite3_vtab_cursor *cursor)
{
    const scan_cursor_t *scan = (scan_cursor_t *)cursor;
    return scan->position >= scan->candidates.count;
}

/* SQLite returns NULL if no result is set, or if it is NaN. */
static int read_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *result, int column_index)
{
    const scan_cursor_t *scan = (scan_cursor_t *)cursor;
    const sql_input_column_t *input_column = &scan->input->columns[column_index];
    if (!input_column->is_used)
        return SQLITE_INTERNAL;
    const column_t *column = &scan->rows->columns[input_column->batch_index];
    size_t row = get_current_row(scan), prefetch_position = scan->position + PREFETCH_DISTANCE;
    if (scan->candidates.entries && prefetch_position < scan->candidates.count)
        __builtin_prefetch(column->reals + scan->candidates.entries[prefetch_position].row);
    if (column->type == COLUMN_REAL)
        sqlite3_result_double(
            result, scan->input->description.schema->columns[column_index].is_single_precision
                        ? sql_match_literal(&scan->input->state->literals, column->reals[row])
                        : column->reals[row]);
    else if (column->type == COLUMN_INTEGER && column->integers[row] != INTEGER_MISSING)
        sqlite3_result_int64(result, column->integers[row]);
    else if (column->type == COLUMN_TEXT && *column_get_text(column, row))
        sqlite3_result_text(result, column_get_text(column, row), -1, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
    const scan_cursor_t *scan = (scan_cursor_t *)cursor;
    size_t row = get_current_row(scan);
    size_t rowid_index =
        scan->input->columns[sql_input_resolve_column(scan->input, -1)].batch_index;
    *rowid = rowid_index < scan->rows->column_count ? scan->rows->columns[rowid_index].integers[row]
                                                    : (int64_t)(scan->first_row + row + 1);
    return SQLITE_OK;
}

const sqlite3_module SQL_INPUT_MODULE = {
    .xCreate = connect_table,
    .xConnect = connect_table,
    .xDisconnect = disconnect_table,
    .xDestroy = disconnect_table,
    .xBestIndex = plan_scan,
    .xOpen = open_scan,
    .xClose = close_scan,
    .xFilter = start_scan,
    .xNext = advance_scan,
    .xEof = is_scan_finished,
    .xColumn = read_cell,
    .xRowid = read_rowid,
};
