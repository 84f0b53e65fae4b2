#include "field/chain/diagnostic_tables.h"

#include "common/macros.h"

#include <stdlib.h>
#include <string.h>

static table_t *create_table(const column_t *columns, size_t column_count, size_t row_count,
                             error_info_t *error)
{
    table_t *table = table_create(error);
    bool ok = table != nullptr;
    for (size_t i = 0; ok && i < column_count; i++)
        ok = table_add_column(table, &columns[i], error);
    if (ok && table_resize_rows(table, row_count, error))
        return table;
    table_destroy(table);
    return nullptr;
}

/* Returns `table` if `ok`. Otherwise destroys it and returns nullptr. */
static table_t *finish_table(table_t *table, bool ok)
{
    if (!ok)
        table_destroy(table);
    return ok ? table : nullptr;
}

static bool fill_diagnostics_row(table_t *table, size_t row, const table_t *trace,
                                 const chain_summary_t *summary, error_info_t *error)
{
    size_t column = CHAIN_TRACE_LOG_POSTERIOR + row;
    const chain_quantity_summary_t *quantity = &summary->columns[column];
    const char *texts[] = {trace->columns[column].name,
                           CHAIN_QUANTITY_KIND_NAMES[chain_trace_get_quantity_kind(trace, column)]};
    const double numbers[] = {quantity->mean,
                              quantity->sd,
                              quantity->diagnostics.rhat,
                              quantity->diagnostics.ess,
                              quantity->diagnostics.correlation_length,
                              quantity->diagnostics.tail_ess};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        if (!column_set_text(&table->columns[i], row, texts[i], strlen(texts[i]), error))
            return false;
    for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
        table->columns[ARRAY_SIZE(texts) + i].reals[row] = numbers[i];
    return true;
}

table_t *chain_tabulate_diagnostics(const chain_trace_set_t *set,
                                    const execution_context_t *execution, error_info_t *error)
{
    static const column_t COLUMNS[] = {{"quantity", .type = COLUMN_TEXT},
                                       {"kind", .type = COLUMN_TEXT},
                                       {.name = "mean"},
                                       {.name = "sd"},
                                       {.name = "rhat"},
                                       {.name = "ess"},
                                       {.name = "correlation_length"},
                                       {.name = "tail_ess"}};
    const table_t *trace = set->traces[0];
    size_t row_count = trace->column_count - CHAIN_TRACE_LOG_POSTERIOR;
    chain_summary_t *summary = chain_summarise_traces(set, execution, error);
    table_t *table =
        summary ? create_table(COLUMNS, ARRAY_SIZE(COLUMNS), row_count, error) : nullptr;
    bool ok = table != nullptr;
    for (size_t row = 0; ok && row < row_count; row++)
        ok = fill_diagnostics_row(table, row, trace, summary, error);
    free(summary);
    return finish_table(table, ok);
}

static bool add_autocorrelation_column(table_t *table, const chain_trace_set_t *set, size_t column,
                                       error_info_t *error)
{
    double *values = chain_trace_set_copy_column(set, column, error);
    mcmc_draws_t draws = {values, set->trace_count, set->draw_count};
    bool ok = values && table_add_column(table, &set->traces[0]->columns[column], error) &&
              mcmc_compute_autocorrelation(&draws, table->row_count,
                                           table->columns[table->column_count - 1].reals, error);
    free(values);
    return ok;
}

table_t *chain_tabulate_autocorrelation(const chain_trace_set_t *set, const size_t *columns,
                                        size_t column_count, size_t max_lag, error_info_t *error)
{
    size_t row_count = MIN(max_lag + 1, set->draw_count);
    table_t *table = create_table(&(column_t){"lag", .type = COLUMN_INTEGER}, 1, row_count, error);
    bool ok = table != nullptr;
    for (size_t lag = 0; ok && lag < row_count; lag++)
        table->columns[0].integers[lag] = (int64_t)lag;
    for (size_t i = 0; ok && i < column_count; i++)
        ok = add_autocorrelation_column(table, set, columns[i], error);
    return finish_table(table, ok);
}

/* Replaces `values` by the prefix sums of their deviations from the mean. Returns the variance. */
static double accumulate_deviations(double *values, size_t count)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i];
    mean /= (double)count;
    double sum = 0;
    double sum_of_squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum_of_squares += (values[i] - mean) * (values[i] - mean);
        values[i] = sum += values[i] - mean;
    }
    return sum_of_squares / (double)(count - 1);
}

/* Returns the mean square of the means of disjoint blocks of `block_length` draws. `prefix_sums`
 * comes from accumulate_deviations. */
static double compute_block_variance(const chain_trace_set_t *set, const double *prefix_sums,
                                     size_t block_length)
{
    double sum_of_squares = 0;
    size_t block_count = set->draw_count / block_length;
    for (size_t replica = 0; replica < set->trace_count; replica++)
        for (size_t block = 0; block < block_count; block++) {
            size_t begin = replica * set->draw_count + block * block_length;
            double sum =
                prefix_sums[begin + block_length - 1] - (begin ? prefix_sums[begin - 1] : 0);
            sum_of_squares += sum * sum;
        }
    return sum_of_squares / (double)(set->trace_count * block_count * block_length * block_length);
}

static bool compute_mean_errors(const chain_trace_set_t *set, const int64_t *block_lengths,
                                size_t length_count, double *mean_errors, error_info_t *error)
{
    const table_t *trace = set->traces[0];
    size_t total_draw_count = set->trace_count * set->draw_count;
    memset(mean_errors, 0, length_count * sizeof *mean_errors);
    for (size_t column = CHAIN_TRACE_LOG_POSTERIOR; column < trace->column_count; column++) {
        if (chain_trace_get_quantity_kind(trace, column) != CHAIN_QUANTITY_CELL)
            continue;
        double *values = chain_trace_set_copy_column(set, column, error);
        if (!values)
            return false;
        double variance = accumulate_deviations(values, total_draw_count);
        for (size_t i = 0; i < length_count; i++)
            mean_errors[i] +=
                compute_block_variance(set, values, (size_t)block_lengths[i]) / variance;
        free(values);
    }
    /* The last factor corrects for the block's own contribution to the mean of all draws. */
    for (size_t i = 0; i < length_count; i++)
        mean_errors[i] = sqrt(mean_errors[i] / CHAIN_MONITOR_CELL_COUNT /
                              (1 - (double)block_lengths[i] / (double)total_draw_count));
    return true;
}

table_t *chain_tabulate_mean_errors(const chain_trace_set_t *set, error_info_t *error)
{
    static const column_t COLUMNS[] = {
        {"samples", .type = COLUMN_INTEGER}, {.name = "error"}, {.name = "independent"}};
    table_t *table = create_table(COLUMNS, ARRAY_SIZE(COLUMNS), 0, error);
    if (!table)
        return nullptr;
    for (size_t length = 1; 2 * length <= set->draw_count; length += DIV_ROUND_UP(length, 3)) {
        size_t row = table->row_count;
        if (!table_resize_rows(table, row + 1, error))
            return finish_table(table, false);
        table->columns[0].integers[row] = (int64_t)length;
        table->columns[2].reals[row] = 1 / sqrt((double)length);
    }
    return finish_table(table,
                        compute_mean_errors(set, table->columns[0].integers, table->row_count,
                                            table->columns[1].reals, error));
}
