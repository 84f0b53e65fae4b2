#include "field/chain/trace.h"

#include "common/macros.h"

#include <stdio.h>
#include <string.h>

const char *const CHAIN_QUANTITY_KIND_NAMES[CHAIN_QUANTITY_KIND_COUNT] = {
    "log_posterior", "power", "cell", "mode", "parameter"};

static const char *const FIXED_COLUMN_NAMES[] = {
    [CHAIN_TRACE_WARMUP] = "warmup",
    [CHAIN_TRACE_BURN_IN] = "burn_in",
    [CHAIN_TRACE_ACCEPTED] = "accepted",
    [CHAIN_TRACE_DIVERGENT] = "divergent",
    [CHAIN_TRACE_GRADIENT_COUNT] = "gradients",
    [CHAIN_TRACE_STEP_COUNT] = "steps",
    [CHAIN_TRACE_STEP_SIZE] = "step",
    [CHAIN_TRACE_ENERGY_ERROR] = "energy_error",
    [CHAIN_TRACE_LOG_POSTERIOR] = "log_posterior",
};

static bool add_column(table_t *trace, const char *name, error_info_t *error)
{
    column_type_t type = trace->column_count < CHAIN_TRACE_STEP_SIZE ? COLUMN_INTEGER : COLUMN_REAL;
    return table_add_column(trace, &(column_t){.name = name, .type = type}, error);
}

table_t *chain_trace_create(const chain_layout_t *layout, const chain_monitor_t *monitor,
                            error_info_t *error)
{
    table_t *trace = table_create(error);
    bool ok = trace != nullptr;
    for (size_t i = 0; ok && i < ARRAY_SIZE(FIXED_COLUMN_NAMES); i++)
        ok = add_column(trace, FIXED_COLUMN_NAMES[i], error);
    for (size_t i = 0; ok && i < layout->parameter_count; i++)
        ok = add_column(trace, layout->parameters[i], error);
    for (size_t i = 0; ok && i < chain_monitor_count_values(monitor); i++) {
        char name[CHAIN_MONITOR_NAME_SIZE];
        chain_monitor_get_name(monitor, i, name);
        ok = add_column(trace, name, error);
    }
    if (ok)
        return trace;
    table_destroy(trace);
    return nullptr;
}

bool chain_trace_append(table_t *trace, const chain_iteration_t *iteration, size_t parameter_count,
                        const double *monitored_values, error_info_t *error)
{
    size_t row = trace->row_count;
    if (!table_resize_rows(trace, row + 1, error))
        return false;
    column_t *columns = trace->columns;
    columns[CHAIN_TRACE_WARMUP].integers[row] = iteration->is_warmup;
    columns[CHAIN_TRACE_BURN_IN].integers[row] = iteration->is_burn_in;
    columns[CHAIN_TRACE_ACCEPTED].integers[row] = iteration->is_accepted;
    columns[CHAIN_TRACE_DIVERGENT].integers[row] = iteration->is_divergent;
    columns[CHAIN_TRACE_GRADIENT_COUNT].integers[row] = (int64_t)iteration->gradient_count;
    columns[CHAIN_TRACE_STEP_COUNT].integers[row] = (int64_t)iteration->step_count;
    columns[CHAIN_TRACE_STEP_SIZE].reals[row] = iteration->step_size;
    columns[CHAIN_TRACE_ENERGY_ERROR].reals[row] = iteration->energy_error;
    columns[CHAIN_TRACE_LOG_POSTERIOR].reals[row] = iteration->log_posterior;
    for (size_t i = 0, column = CHAIN_TRACE_LOG_POSTERIOR + 1; column < trace->column_count;
         i++, column++)
        columns[column].reals[row] =
            i < parameter_count ? iteration->parameters[i] : monitored_values[i - parameter_count];
    return true;
}

chain_quantity_kind_t chain_trace_get_quantity_kind(const table_t *trace, size_t column)
{
    for (chain_quantity_kind_t kind = 0; kind < CHAIN_QUANTITY_PARAMETER; kind++) {
        const char *prefix = CHAIN_QUANTITY_KIND_NAMES[kind];
        if (strncmp(trace->columns[column].name, prefix, strlen(prefix)) == 0)
            return kind;
    }
    return CHAIN_QUANTITY_PARAMETER;
}

size_t chain_trace_count_warmup(const table_t *trace)
{
    size_t row_count = 0;
    while (row_count < trace->row_count && trace->columns[CHAIN_TRACE_WARMUP].integers[row_count])
        row_count++;
    return row_count;
}

size_t chain_trace_sum_column(const table_t *trace, chain_trace_column_t column, size_t first_row)
{
    size_t total = 0;
    for (size_t row = first_row; row < trace->row_count; row++)
        total += (size_t)trace->columns[column].integers[row];
    return total;
}

chain_transition_stats_t chain_trace_average_transitions(const table_t *const *traces,
                                                         size_t trace_count)
{
    chain_transition_stats_t stats = {};
    double transition_count = 0;
    double finite_count = 0;
    double sum_of_squared_errors = 0;
    for (size_t i = 0; i < trace_count; i++) {
        const table_t *trace = traces[i];
        const column_t *columns = trace->columns;
        size_t warmup_count = chain_trace_count_warmup(trace);
        size_t first_row = warmup_count < trace->row_count ? warmup_count : 0;
        for (size_t row = first_row; row < trace->row_count; row++) {
            transition_count++;
            stats.acceptance += (double)columns[CHAIN_TRACE_ACCEPTED].integers[row];
            stats.step_size += columns[CHAIN_TRACE_STEP_SIZE].reals[row];
            stats.step_count += (double)columns[CHAIN_TRACE_STEP_COUNT].integers[row];
            if (columns[CHAIN_TRACE_DIVERGENT].integers[row])
                continue;
            finite_count++;
            sum_of_squared_errors += pow(columns[CHAIN_TRACE_ENERGY_ERROR].reals[row], 2);
        }
        stats.divergence_count +=
            chain_trace_sum_column(trace, CHAIN_TRACE_DIVERGENT, warmup_count);
    }
    stats.acceptance /= transition_count;
    stats.step_size /= transition_count;
    stats.step_count /= transition_count;
    stats.rms_energy_error = sqrt(sum_of_squared_errors / finite_count);
    return stats;
}

void chain_trace_serialize(table_t *trace, serializer_t *serializer)
{
    uint64_t column_count = trace->column_count;
    uint64_t row_count = trace->row_count;
    serialize_value(serializer, column_count);
    serialize_value(serializer, row_count);
    for (size_t i = 0; i < column_count && !serializer->has_failed; i++) {
        char name[CHAIN_MONITOR_NAME_SIZE] = "";
        if (!serializer->is_reading)
            snprintf(name, sizeof name, "%s", trace->columns[i].name);
        serialize_value(serializer, name);
        name[sizeof name - 1] = '\0';
        if (!serializer->has_failed && i == trace->column_count)
            serializer->has_failed = !add_column(trace, name, serializer->error);
    }
    serializer->has_failed =
        serializer->has_failed || !table_resize_rows(trace, row_count, serializer->error);
    for (size_t i = 0; i < column_count && !serializer->has_failed; i++)
        serialize_array(serializer, trace->columns[i].reals, row_count);
}
