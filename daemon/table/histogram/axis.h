/* One axis of a histogram: uniform bins in a value or in its logarithm, or the most frequent values
 * of a text column. As in NumPy, a bin includes its lower edge, and the last bin also includes its
 * upper edge. */
#pragma once

#include "table/summary.h"

/* Bin indices of rows that are in no bin. */
constexpr int32_t AXIS_OUTSIDE = -1;
constexpr int32_t AXIS_MISSING = -2;

constexpr size_t AXIS_MAX_CHUNK_ROWS = 1024;

typedef struct {
    /* Inputs. A `bin_count` of 0, or a NaN `low` or `high`, is derived from the data. */
    const char *column;
    bool is_logarithmic;
    size_t bin_count;
    double low;
    double high;

    /* Set by the caller, or accumulated by histogram_axis_scan_column. */
    column_summary_t summary;
    struct histogram_category *category_map; /* the distinct values of a text column */

    /* histogram_axis_resolve_bins sets `edges` for a numeric column, or `categories` for text. */
    double *edges;
    const char **categories;
} histogram_axis_t;

[[nodiscard]] bool histogram_axis_scan_column(histogram_axis_t *axis, const column_t *column,
                                              size_t row_count, error_info_t *error);
[[nodiscard]] bool histogram_axis_resolve_bins(histogram_axis_t *axis, column_type_t type,
                                               arena_t *arena, error_info_t *error);
void histogram_axis_release(histogram_axis_t *axis);

/* Sets bins[i] to the bin index, AXIS_OUTSIDE or AXIS_MISSING of row `first_row + i`. `count` is at
 * most AXIS_MAX_CHUNK_ROWS. */
void histogram_axis_find_bins(const histogram_axis_t *axis, const column_t *column,
                              size_t first_row, size_t count, int32_t *bins);

/* Copies `count` cells to `values` as doubles. If `use_log`, stores their log10, or NaN for cells
 * that are not positive. */
void histogram_load_values(const column_t *column, size_t first_row, size_t count, bool use_log,
                           double *values);
