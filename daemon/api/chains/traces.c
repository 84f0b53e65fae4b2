#include "api/chains/traces.h"

#include "api/chains/results.h"
#include "api/response.h"
#include "common/macros.h"
#include "field/chain/diagnostic_tables.h"
#include "field/export/hdf5.h"

#include <string.h>

constexpr size_t MAX_COLUMN_COUNT = 512;
constexpr int DEFAULT_MAX_LAG = 50;

/* Takes ownership of `table`, and offers it as CHAIN_`name_suffix`. A nullptr `table` propagates
 * `error`. */
static bool send_table(request_context_t *context, table_t *table, const char *name_suffix,
                       error_info_t *error)
{
    const char *name =
        arena_printf(&context->request->arena, "%s_%s", context->resource->name, name_suffix);
    if (table && (name || fail_no_memory(error)))
        return api_send_table(context, batch_reader_from_table(table, error), name, error);
    table_destroy(table);
    return false;
}

typedef struct {
    /* The columns that the response always starts with, terminated by nullptr. Naming one in
     * "columns" has no effect. */
    const char *const *index_names;
    size_t first_column; /* of the trace columns that may be selected */
    size_t count;
    size_t columns[MAX_COLUMN_COUNT];
} column_selection_t;

static bool select_column(column_selection_t *selection, const table_t *trace, const char *name,
                          error_info_t *error)
{
    for (size_t i = 0; selection->index_names[i]; i++)
        if (strcmp(selection->index_names[i], name) == 0)
            return true;
    int column = table_require_column(trace, name, error);
    if (column < 0)
        return false;
    if ((size_t)column < selection->first_column)
        return fail_invalid_input(error, "column \"%s\" is not one of the sampled quantities",
                                  name);
    for (size_t i = 0; i < selection->count; i++)
        if (selection->columns[i] == (size_t)column)
            return fail_invalid_input(error, "\"columns\" lists \"%s\" twice", name);
    selection->columns[selection->count++] = (size_t)column;
    return true;
}

/* Parses "columns", whose default is every column from selection->first_column on, and finishes
 * `query`. */
static bool parse_columns(request_context_t *context, json_reader_t *query, const table_t *trace,
                          column_selection_t *selection, error_info_t *error)
{
    size_t name_count = 0;
    const char **names = json_read_strings(query, "columns", MAX_COLUMN_COUNT,
                                           &context->request->arena, &name_count);
    if (!json_reader_finish(query, error))
        return false;
    for (size_t i = 0; i < name_count; i++)
        if (!select_column(selection, trace, names[i], error)) {
            error_set_field(error, "columns");
            return false;
        }
    for (size_t column = selection->first_column; !names && column < trace->column_count; column++)
        selection->columns[selection->count++] = column;
    return true;
}

static const char *const TRACE_INDEX_NAMES[] = {"replica", "iteration", nullptr};
constexpr size_t TRACE_INDEX_COUNT = ARRAY_SIZE(TRACE_INDEX_NAMES) - 1;

typedef struct {
    size_t replica_index; /* or CHAIN_ALL_REPLICAS */
    bool includes_warmup;
    size_t row_stride;
    column_selection_t selection;
} trace_query_t;

static bool append_trace(table_t *table, const table_t *trace, size_t replica_index,
                         const trace_query_t *query, error_info_t *error)
{
    size_t first_row = query->includes_warmup ? 0 : chain_trace_count_warmup(trace);
    size_t row_count = DIV_ROUND_UP(trace->row_count - first_row, query->row_stride);
    size_t offset = table->row_count;
    if (!table_resize_rows(table, offset + row_count, error))
        return false;
    for (size_t i = 0; i < row_count; i++) {
        table->columns[0].integers[offset + i] = (int64_t)replica_index;
        table->columns[1].integers[offset + i] = (int64_t)(first_row + i * query->row_stride);
    }
    for (size_t column = 0; row_count > 0 && column < query->selection.count; column++) {
        const double *source = trace->columns[query->selection.columns[column]].reals + first_row;
        double *destination = table->columns[TRACE_INDEX_COUNT + column].reals + offset;
        /* memcpy also copies the cells of integer columns, which have the same size. */
        for (size_t i = 0; i < row_count; i++)
            memcpy(&destination[i], &source[i * query->row_stride], sizeof *destination);
    }
    return true;
}

static table_t *concatenate_traces(const stored_chain_t *chain, const trace_query_t *query,
                                   error_info_t *error)
{
    const column_t *trace_columns = chain->histories[0].trace->columns;
    table_t *table = table_create(error);
    bool ok = table != nullptr;
    for (size_t i = 0; ok && i < TRACE_INDEX_COUNT; i++)
        ok = table_add_column(table, &(column_t){TRACE_INDEX_NAMES[i], .type = COLUMN_INTEGER},
                              error);
    for (size_t i = 0; ok && i < query->selection.count; i++)
        ok = table_add_column(table, &trace_columns[query->selection.columns[i]], error);
    for (size_t i = 0; ok && i < chain->replica_count; i++)
        if (query->replica_index == CHAIN_ALL_REPLICAS || query->replica_index == i)
            ok = append_trace(table, chain->histories[i].trace, i, query, error);
    if (ok)
        return table;
    table_destroy(table);
    return nullptr;
}

static bool send_arviz(request_context_t *context, const stored_chain_t *chain, error_info_t *error)
{
    if (context->request->parameter_count > 1)
        return fail_invalid_field(error, "format",
                                  "format \"arviz\" contains all draws and accepts no other query "
                                  "parameters");
    chain_trace_set_t set = stored_chain_collect_draws(chain);
    const char *path = http_create_temp_file(context->request, error);
    return path && chain_require_draws(set.draw_count, 1, error) &&
           export_write_arviz(&set, path, error) &&
           api_send_file(context, path, "application/x-hdf5",
                         arena_printf(&context->request->arena, "%s.nc", context->resource->name),
                         error);
}

static bool send_trace(request_context_t *context, const stored_chain_t *chain, error_info_t *error)
{
    json_reader_t reader = api_read_query(context);
    if (strcmp(json_read_string(&reader, "format", ""), "arviz") == 0)
        return send_arviz(context, chain, error);
    trace_query_t query = {.replica_index = chain_parse_replica_parameter(&reader, chain),
                           .selection.index_names = TRACE_INDEX_NAMES};
    query.includes_warmup = json_read_bool(&reader, "warmup", true);
    query.row_stride = (size_t)json_read_integer(&reader, "every", 1, 1, INT32_MAX);
    const table_t *first_trace = chain->histories[0].trace;
    if (first_trace->column_count == 0)
        return fail_with_code(error, ERROR_CONFLICT, "the chain has no checkpoint yet");
    return parse_columns(context, &reader, first_trace, &query.selection, error) &&
           send_table(context, concatenate_traces(chain, &query, error), "trace", error);
}

bool chain_handle_trace(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_trace, error);
}

static bool send_diagnostics(request_context_t *context, const stored_chain_t *chain,
                             error_info_t *error)
{
    chain_trace_set_t set = stored_chain_collect_draws(chain);
    return chain_require_draws(set.draw_count, MCMC_MIN_DIAGNOSTIC_DRAWS, error) &&
           send_table(context, chain_tabulate_diagnostics(&set, &context->execution, error),
                      "diagnostics", error);
}

bool chain_handle_diagnostics(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_diagnostics, error);
}

static bool send_autocorrelation(request_context_t *context, const stored_chain_t *chain,
                                 error_info_t *error)
{
    chain_trace_set_t set = stored_chain_collect_draws(chain);
    json_reader_t query = api_read_query(context);
    size_t max_lag = (size_t)json_read_integer(&query, "lags", DEFAULT_MAX_LAG, 1, INT32_MAX);
    column_selection_t selection = {.index_names = (const char *[]){"lag", nullptr},
                                    .first_column = CHAIN_TRACE_LOG_POSTERIOR};
    if (!chain_require_draws(set.draw_count, MCMC_MIN_DIAGNOSTIC_DRAWS, error) ||
        !parse_columns(context, &query, set.traces[0], &selection, error))
        return false;
    table_t *table =
        chain_tabulate_autocorrelation(&set, selection.columns, selection.count, max_lag, error);
    return send_table(context, table, "autocorrelation", error);
}

bool chain_handle_autocorrelation(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_autocorrelation, error);
}

static bool send_mean_errors(request_context_t *context, const stored_chain_t *chain,
                             error_info_t *error)
{
    chain_trace_set_t set = stored_chain_collect_draws(chain);
    return chain_require_draws(set.draw_count, MCMC_MIN_DIAGNOSTIC_DRAWS, error) &&
           send_table(context, chain_tabulate_mean_errors(&set, error), "mean_error", error);
}

bool chain_handle_mean_error(request_context_t *context, error_info_t *error)
{
    return chain_handle_with_stored(context, send_mean_errors, error);
}
