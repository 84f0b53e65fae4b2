/* Row counts in bins along one or two axes, and statistics of another column in each bin. */
#pragma once

#include "table/batch_reader.h"
#include "table/histogram/axis.h"

/* Initialise with `{}`, set the inputs, and release with histogram_release. Errors name the query
 * parameters of the histogram route as their field. */
typedef struct {
    histogram_axis_t axes[2];
    size_t axis_count;
    const char *value_column; /* the column that `statistics` apply to, or nullptr */
    bool use_log_values;      /* compute the statistics of its log10 */
    /* mean, sd, sum, min, max, median, count, or a quantile such as q0.16 */
    const char *const *statistics;
    size_t statistic_count;

    /* Opens the rows, once for each pass over them. */
    batch_reader_t *(*open_rows)(void *context, error_info_t *error);
    void *open_context;
    const execution_context_t *execution;

    /* Outputs. `row_count` includes the missing and the outside rows. */
    size_t row_count;
    size_t missing_count;
    size_t outside_count;
    /* One row per bin, with the last axis varying fastest. The columns are the edges or category of
     * each axis, "count", and one for each statistic, with their units. */
    table_t *table;
    table_t *schema; /* of the rows */
    arena_t arena;
} histogram_t;

/* Takes the axis ranges from the `summaries` of a whole table, whose `schema` must have the axis
 * columns. Returns false if histogram_scan_axes is needed instead: an axis is text, or has an unset
 * bound while `is_filtered`. */
bool histogram_use_summaries(histogram_t *histogram, const table_t *schema,
                             const column_summary_t *summaries, bool is_filtered);

/* Reads all rows to find the range or the categories of each axis. */
[[nodiscard]] bool histogram_scan_axes(histogram_t *histogram, error_info_t *error);

[[nodiscard]] bool histogram_fill_bins(histogram_t *histogram, error_info_t *error);

/* Returns the unit of an axis or value `column`, after histogram_fill_bins. */
const char *histogram_get_unit(const histogram_t *histogram, const char *column);
void histogram_release(histogram_t *histogram);
