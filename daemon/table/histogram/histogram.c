#include "table/histogram/histogram.h"

#include "common/macros.h"
#include "table/histogram/order_statistics.h"
#include "table/histogram/statistics.h"
#include "table/units/unit.h"

#include <string.h>

constexpr size_t MAX_BINS = 1 << 20;
/* Limits the number of passes that exact quantiles take. */
constexpr size_t MAX_QUANTILE_ROWS = 1 << 26;

typedef struct {
    histogram_t *histogram;
    int axis_column_indices[2];
    int value_column_index; /* -1 if there is none */
    bin_statistic_t *statistics;
    size_t quantile_count;
    order_statistics_t order_statistics; /* the two nearest to each quantile of each bin */
    size_t bin_count;
    size_t *counts;
    bin_accumulator_t *accumulators;
} histogram_builder_t;

void histogram_release(histogram_t *histogram)
{
    histogram_axis_release(&histogram->axes[0]);
    histogram_axis_release(&histogram->axes[1]);
    table_destroy(histogram->table);
    table_destroy(histogram->schema);
    arena_release(&histogram->arena);
}

bool histogram_use_summaries(histogram_t *histogram, const table_t *schema,
                             const column_summary_t *summaries, bool is_filtered)
{
    for (size_t i = 0; i < histogram->axis_count; i++) {
        const histogram_axis_t *axis = &histogram->axes[i];
        if (schema->columns[table_find_column(schema, axis->column)].type == COLUMN_TEXT ||
            (is_filtered && isnan(axis->low + axis->high)))
            return false;
    }
    for (size_t i = 0; i < histogram->axis_count; i++)
        histogram->axes[i].summary =
            summaries[table_find_column(schema, histogram->axes[i].column)];
    return true;
}

typedef bool (*histogram_batch_fn)(histogram_builder_t *builder, const table_t *batch,
                                   error_info_t *error);

/* Calls `process_batch` for each batch of the rows. */
static bool run_pass(histogram_builder_t *builder, histogram_batch_fn process_batch,
                     error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    batch_reader_t *reader = histogram->open_rows(histogram->open_context, error);
    const table_t *batch = nullptr;
    bool ok = reader != nullptr;
    do
        ok = ok && execution_check_cancellation(histogram->execution, error) &&
             reader->read_batch(reader, &batch, error) &&
             (!batch || process_batch(builder, batch, error));
    while (ok && batch);
    batch_reader_close(reader);
    return ok;
}

static bool scan_batch(histogram_builder_t *builder, const table_t *batch, error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    for (size_t i = 0; i < histogram->axis_count; i++) {
        int column = table_require_column(batch, histogram->axes[i].column, error);
        if (column < 0 || !histogram_axis_scan_column(&histogram->axes[i], &batch->columns[column],
                                                      batch->row_count, error))
            return false;
    }
    return true;
}

bool histogram_scan_axes(histogram_t *histogram, error_info_t *error)
{
    return run_pass(&(histogram_builder_t){.histogram = histogram}, scan_batch, error);
}

static bool prepare_statistics(histogram_builder_t *builder, const table_t *schema,
                               error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    builder->value_column_index = table_require_column(schema, histogram->value_column, error);
    if (builder->value_column_index < 0)
        return false;
    if (schema->columns[builder->value_column_index].type == COLUMN_TEXT)
        return fail_invalid_field(error, "of",
                                  "column \"%s\" is text, but statistics require a numeric column",
                                  histogram->value_column);
    builder->statistics =
        ARENA_NEW_ARRAY(&histogram->arena, bin_statistic_t, histogram->statistic_count);
    builder->accumulators =
        ARENA_NEW_ARRAY(&histogram->arena, bin_accumulator_t, builder->bin_count);
    if (histogram->arena.failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < histogram->statistic_count; i++) {
        if (!bin_statistic_parse(histogram->statistics[i], &builder->statistics[i], error))
            return false;
        builder->quantile_count += builder->statistics[i].kind == STATISTIC_QUANTILE;
    }
    return true;
}

static bool prepare_bins(histogram_builder_t *builder, const table_t *schema, error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    for (size_t i = 0; i < histogram->axis_count; i++) {
        histogram_axis_t *axis = &histogram->axes[i];
        builder->axis_column_indices[i] = table_require_column(schema, axis->column, error);
        if (builder->axis_column_indices[i] < 0 ||
            !histogram_axis_resolve_bins(axis,
                                         schema->columns[builder->axis_column_indices[i]].type,
                                         &histogram->arena, error))
            return false;
        builder->bin_count *= axis->bin_count;
    }
    size_t cell_count = builder->bin_count * MAX(histogram->statistic_count, 1);
    if (cell_count > MAX_BINS) {
        error_set(error, ERROR_TOO_LARGE,
                  "the number of bins times statistics is %zu; the limit is %zu", cell_count,
                  MAX_BINS);
        error_set_field(error, "bins");
        return false;
    }
    builder->counts = ARENA_NEW_ARRAY(&histogram->arena, size_t, builder->bin_count - AXIS_MISSING);
    if (!builder->counts)
        return fail_no_memory(error);
    builder->counts -= AXIS_MISSING; /* makes AXIS_MISSING and AXIS_OUTSIDE valid indices */
    return !histogram->value_column || prepare_statistics(builder, schema, error);
}

/* Sets the bin of each of `count` rows, and its value if there is a value column. */
static void load_chunk(const histogram_builder_t *builder, const table_t *batch, size_t first_row,
                       size_t count, int32_t *bins, double *values)
{
    const histogram_t *histogram = builder->histogram;
    histogram_axis_find_bins(&histogram->axes[0], &batch->columns[builder->axis_column_indices[0]],
                             first_row, count, bins);
    if (histogram->axis_count == 2) {
        int32_t inner_bins[AXIS_MAX_CHUNK_ROWS];
        int32_t inner_bin_count = (int32_t)histogram->axes[1].bin_count;
        histogram_axis_find_bins(&histogram->axes[1],
                                 &batch->columns[builder->axis_column_indices[1]], first_row, count,
                                 inner_bins);
        for (size_t i = 0; i < count; i++)
            bins[i] = MIN(bins[i], inner_bins[i]) < 0 ? MIN(bins[i], inner_bins[i])
                                                      : bins[i] * inner_bin_count + inner_bins[i];
    }
    if (builder->value_column_index >= 0)
        histogram_load_values(&batch->columns[builder->value_column_index], first_row, count,
                              histogram->use_log_values, values);
}

static bool accumulate_batch(histogram_builder_t *builder, const table_t *batch,
                             error_info_t *error)
{
    int32_t bins[AXIS_MAX_CHUNK_ROWS];
    double values[AXIS_MAX_CHUNK_ROWS];
    for (size_t first_row = 0; first_row < batch->row_count; first_row += AXIS_MAX_CHUNK_ROWS) {
        size_t count = MIN(AXIS_MAX_CHUNK_ROWS, batch->row_count - first_row);
        load_chunk(builder, batch, first_row, count, bins, values);
        for (size_t i = 0; i < count; i++)
            builder->counts[bins[i]]++;
        for (size_t i = 0; builder->value_column_index >= 0 && i < count; i++)
            if (bins[i] >= 0 && isfinite(values[i]))
                bin_accumulator_add(&builder->accumulators[bins[i]], values[i]);
    }
    size_t row_count = builder->histogram->row_count += batch->row_count;
    return builder->quantile_count == 0 || row_count <= MAX_QUANTILE_ROWS ||
           fail_with_code(error, ERROR_TOO_LARGE,
                          "quantiles are limited to %zu rows, but at least %zu are selected; add "
                          "a condition that selects fewer",
                          MAX_QUANTILE_ROWS, row_count);
}

static bool rank_batch(histogram_builder_t *builder, const table_t *batch, error_info_t *)
{
    int32_t bins[AXIS_MAX_CHUNK_ROWS];
    double values[AXIS_MAX_CHUNK_ROWS];
    for (size_t first_row = 0; first_row < batch->row_count; first_row += AXIS_MAX_CHUNK_ROWS) {
        size_t count = MIN(AXIS_MAX_CHUNK_ROWS, batch->row_count - first_row);
        load_chunk(builder, batch, first_row, count, bins, values);
        for (size_t i = 0; i < count; i++)
            if (bins[i] >= 0 && isfinite(values[i]))
                order_statistics_add_value(&builder->order_statistics, (size_t)bins[i], values[i]);
    }
    return true;
}

/* Returns the fractional rank of a quantile, as NumPy defines it. */
static double get_quantile_rank(bin_statistic_t statistic, const bin_accumulator_t *bin)
{
    return statistic.probability * (double)(MAX(bin->count, 1) - 1);
}

static bool find_order_statistics(histogram_builder_t *builder, error_info_t *error)
{
    order_statistics_t *order = &builder->order_statistics;
    order_statistics_init(order, builder->bin_count, 2 * builder->quantile_count);
    order_request_t *request = order->requests;
    for (size_t bin = 0; !order->arena.failed && bin < builder->bin_count; bin++) {
        const bin_accumulator_t *accumulator = &builder->accumulators[bin];
        order_statistics_set_bin(order, bin, accumulator->count, accumulator->min,
                                 accumulator->max);
        for (size_t i = 0; i < builder->histogram->statistic_count; i++) {
            if (builder->statistics[i].kind != STATISTIC_QUANTILE)
                continue;
            double rank = get_quantile_rank(builder->statistics[i], accumulator);
            request++->rank = (size_t)rank;
            request++->rank = (size_t)ceil(rank);
        }
    }
    while (order_statistics_plan_pass(order)) {
        if (!run_pass(builder, rank_batch, error))
            return false;
        order_statistics_finish_pass(order, builder->histogram->execution);
    }
    return !order->arena.failed || fail_no_memory(error);
}

static column_t *add_output_column(histogram_t *histogram, const char *name, const char *suffix,
                                   const char *unit, column_type_t type, error_info_t *error)
{
    table_t *table = histogram->table;
    column_t prototype = {
        .name = arena_printf(&histogram->arena, "%s%s%s", name, *suffix ? "." : "", suffix),
        .unit = unit,
        .type = type};
    bool ok = histogram->arena.failed ? fail_no_memory(error)
                                      : table_add_column(table, &prototype, error);
    return ok ? &table->columns[table->column_count - 1] : nullptr;
}

const char *histogram_get_unit(const histogram_t *histogram, const char *column)
{
    return histogram->schema->columns[table_find_column(histogram->schema, column)].unit;
}

static bool add_axis_columns(histogram_t *histogram, size_t index, error_info_t *error)
{
    const histogram_axis_t *axis = &histogram->axes[index];
    size_t stride = index + 1 < histogram->axis_count ? histogram->axes[1].bin_count : 1;
    for (size_t edge_index = 0; edge_index < (axis->edges ? 2 : 1); edge_index++) {
        column_t *column = add_output_column(histogram, axis->column,
                                             !axis->edges ? "category"
                                             : edge_index ? "high"
                                                          : "low",
                                             histogram_get_unit(histogram, axis->column),
                                             axis->edges ? COLUMN_REAL : COLUMN_TEXT, error);
        if (!column)
            return false;
        for (size_t row = 0; row < histogram->table->row_count; row++) {
            size_t bin = row / stride % axis->bin_count;
            if (axis->edges)
                column->reals[row] = axis->edges[bin + edge_index];
            else if (!column_set_text(column, row, axis->categories[bin],
                                      strlen(axis->categories[bin]), error))
                return false;
        }
    }
    return true;
}

static const char *format_statistic_unit(histogram_t *histogram, bin_statistic_t statistic)
{
    const char *unit = histogram_get_unit(histogram, histogram->value_column);
    if (statistic.kind == STATISTIC_COUNT)
        return "";
    if (!histogram->use_log_values)
        return unit;
    if (!*unit || unit_is_logarithmic(unit) || statistic.kind == STATISTIC_SUM)
        return "";
    return statistic.kind == STATISTIC_SD ? "dex"
                                          : arena_printf(&histogram->arena, "log(%s)", unit);
}

/* Interpolates linearly between the two nearest order statistics. */
static double compute_quantile(const histogram_builder_t *builder, bin_statistic_t statistic,
                               size_t quantile_index, size_t bin)
{
    const order_request_t *nearest =
        builder->order_statistics.requests + 2 * (bin * builder->quantile_count + quantile_index);
    double fraction = fmod(get_quantile_rank(statistic, &builder->accumulators[bin]), 1);
    long double low = nearest[0].value;
    return (double)(low + fraction * (nearest[1].value - low));
}

static bool add_statistic_columns(histogram_builder_t *builder, error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    for (size_t i = 0, quantile_index = 0; i < histogram->statistic_count; i++) {
        bin_statistic_t statistic = builder->statistics[i];
        column_t *column =
            add_output_column(histogram, histogram->value_column, histogram->statistics[i],
                              format_statistic_unit(histogram, statistic), COLUMN_REAL, error);
        if (!column)
            return false;
        bool is_quantile =
            builder->order_statistics.requests && statistic.kind == STATISTIC_QUANTILE;
        for (size_t bin = 0; bin < builder->bin_count; bin++)
            column->reals[bin] =
                is_quantile ? compute_quantile(builder, statistic, quantile_index, bin)
                            : bin_statistic_compute(statistic, &builder->accumulators[bin]);
        quantile_index += is_quantile;
    }
    return true;
}

static bool create_output_table(histogram_builder_t *builder, error_info_t *error)
{
    histogram_t *histogram = builder->histogram;
    histogram->missing_count = builder->counts[AXIS_MISSING];
    histogram->outside_count = builder->counts[AXIS_OUTSIDE];
    histogram->table = table_create(error);
    bool ok = histogram->table && table_resize_rows(histogram->table, builder->bin_count, error);
    for (size_t i = 0; ok && i < histogram->axis_count; i++)
        ok = add_axis_columns(histogram, i, error);
    column_t *counts =
        ok ? add_output_column(histogram, "count", "", "", COLUMN_INTEGER, error) : nullptr;
    if (!counts)
        return false;
    for (size_t bin = 0; bin < builder->bin_count; bin++)
        counts->integers[bin] = (int64_t)builder->counts[bin];
    return builder->value_column_index < 0 || add_statistic_columns(builder, error);
}

bool histogram_fill_bins(histogram_t *histogram, error_info_t *error)
{
    histogram_builder_t builder = {
        .histogram = histogram, .value_column_index = -1, .bin_count = 1};
    batch_reader_t *reader = histogram->open_rows(histogram->open_context, error);
    histogram->schema = reader ? table_create_like(reader->schema, error) : nullptr;
    batch_reader_close(reader);
    bool ok = histogram->schema && prepare_bins(&builder, histogram->schema, error) &&
              run_pass(&builder, accumulate_batch, error) &&
              (builder.quantile_count == 0 || find_order_statistics(&builder, error)) &&
              create_output_table(&builder, error);
    order_statistics_release(&builder.order_statistics);
    return ok;
}
