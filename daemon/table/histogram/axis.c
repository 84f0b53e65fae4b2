#include "table/histogram/axis.h"

#include "common/hash_map.h"
#include "common/macros.h"
#include "compute/simd.h"

#include <stdlib.h>
#include <string.h>

constexpr size_t DEFAULT_BIN_COUNT = 50;
constexpr size_t MAX_UNIT_BINS = 100;
constexpr size_t MAX_CATEGORIES = 100000;

typedef struct histogram_category {
    UT_hash_handle hh;
    size_t row_count;
    int32_t bin;
    char label[];
} histogram_category_t;

void histogram_axis_release(histogram_axis_t *axis)
{
    histogram_category_t *category = axis->category_map;
    HASH_CLEAR(hh, axis->category_map);
    while (category) {
        histogram_category_t *next = category->hh.next;
        free(category);
        category = next;
    }
}

static histogram_category_t *find_category(const histogram_axis_t *axis, const char *label)
{
    histogram_category_t *category = nullptr;
    HASH_FIND_STR(axis->category_map, label, category);
    return category;
}

static bool add_category(histogram_axis_t *axis, const char *label, error_info_t *error)
{
    if (HASH_COUNT(axis->category_map) == MAX_CATEGORIES)
        return fail_invalid_field(error, "columns",
                                  "column \"%s\" has more than %zu distinct values", axis->column,
                                  MAX_CATEGORIES);
    size_t length = strlen(label);
    histogram_category_t *category = calloc(1, sizeof *category + length + 1);
    if (!category)
        return fail_no_memory(error);
    category->row_count = 1;
    memcpy(category->label, label, length + 1);
    HASH_ADD_KEYPTR(hh, axis->category_map, category->label, length, category);
    if (HASH_WAS_ADDED(category))
        return true;
    free(category);
    return fail_no_memory(error);
}

bool histogram_axis_scan_column(histogram_axis_t *axis, const column_t *column, size_t row_count,
                                error_info_t *error)
{
    column_summary_add_cells(&axis->summary, column, row_count);
    for (size_t row = 0; column->type == COLUMN_TEXT && row < row_count; row++) {
        const char *label = column_get_text(column, row);
        histogram_category_t *category = find_category(axis, label);
        if (category)
            category->row_count++;
        else if (*label && !add_category(axis, label, error))
            return false;
    }
    return true;
}

/* Orders by decreasing frequency, and then by label. */
static int compare_categories(const histogram_category_t *a, const histogram_category_t *b)
{
    return a->row_count > b->row_count   ? -1
           : a->row_count < b->row_count ? 1
                                         : strcmp(a->label, b->label);
}

static bool resolve_categories(histogram_axis_t *axis, arena_t *arena, error_info_t *error)
{
    if (axis->is_logarithmic || !isnan(axis->low) || !isnan(axis->high))
        return fail_invalid_field(error, axis->is_logarithmic ? "log" : "range",
                                  "column \"%s\" is text, so \"log\" and \"range\" do not apply",
                                  axis->column);
    axis->bin_count =
        MIN(axis->bin_count ? axis->bin_count : DEFAULT_BIN_COUNT, HASH_COUNT(axis->category_map));
    axis->categories = ARENA_NEW_ARRAY(arena, const char *, axis->bin_count);
    if (!axis->categories)
        return fail_no_memory(error);
    HASH_SORT(axis->category_map, compare_categories);
    size_t rank = 0;
    for (histogram_category_t *category = axis->category_map; category;
         category = category->hh.next, rank++) {
        category->bin = rank < axis->bin_count ? (int32_t)rank : AXIS_OUTSIDE;
        if (rank < axis->bin_count)
            axis->categories[rank] = category->label;
    }
    return true;
}

/* Fills in unset bounds from the data, and widens an empty range. An integer column that spans
 * fewer than MAX_UNIT_BINS values gets one bin per value. */
static void resolve_range(histogram_axis_t *axis, column_type_t type)
{
    const column_summary_t *summary = &axis->summary;
    bool is_empty = axis->is_logarithmic ? summary->min_positive == 0
                                         : column_summary_count_finite(summary) == 0;
    double low = is_empty ? 1 : axis->is_logarithmic ? summary->min_positive : summary->min;
    double high = is_empty ? 1 : summary->max;
    bool is_low_unset = isnan(axis->low);
    bool is_high_unset = isnan(axis->high);
    low = is_low_unset ? fmin(low, axis->high) : axis->low;
    high = is_high_unset ? fmax(high, low) : axis->high;
    bool use_unit_bins = type == COLUMN_INTEGER && !axis->is_logarithmic && !axis->bin_count &&
                         is_low_unset && is_high_unset && high - low < MAX_UNIT_BINS &&
                         fabs(high) < 1e15;
    double margin = use_unit_bins ? 0.5 : low == high ? fmax(0.5, 1e-9 * fabs(low)) : 0;
    axis->low = !is_low_unset || margin == 0 ? low : axis->is_logarithmic ? low / 2 : low - margin;
    axis->high = !is_high_unset || margin == 0 ? high
                 : axis->is_logarithmic        ? high * 2
                                               : high + margin;
    axis->bin_count = use_unit_bins     ? (size_t)(axis->high - axis->low)
                      : axis->bin_count ? axis->bin_count
                                        : DEFAULT_BIN_COUNT;
}

bool histogram_axis_resolve_bins(histogram_axis_t *axis, column_type_t type, arena_t *arena,
                                 error_info_t *error)
{
    if (type == COLUMN_TEXT)
        return resolve_categories(axis, arena, error);
    resolve_range(axis, type);
    if (!(axis->low < axis->high) || isinf(axis->high - axis->low) ||
        (axis->is_logarithmic && axis->low <= 0))
        return fail_invalid_field(error, "range",
                                  "the range of \"%s\", %g to %g, must be increasing and finite%s",
                                  axis->column, axis->low, axis->high,
                                  axis->is_logarithmic ? ", and above 0 on a log axis" : "");
    axis->edges = ARENA_NEW_ARRAY(arena, double, axis->bin_count + 1);
    if (!axis->edges)
        return fail_no_memory(error);
    double start = axis->is_logarithmic ? log10(axis->low) : axis->low;
    double step =
        ((axis->is_logarithmic ? log10(axis->high) : axis->high) - start) / (double)axis->bin_count;
    for (size_t i = 1; i < axis->bin_count; i++) {
        double position = start + (double)i * step;
        axis->edges[i] =
            fmin(fmax(axis->is_logarithmic ? pow(10, position) : position, axis->low), axis->high);
    }
    axis->edges[0] = axis->low;
    axis->edges[axis->bin_count] = axis->high;
    return true;
}

VECTORISED void histogram_load_values(const column_t *column, size_t first_row, size_t count,
                                      bool use_log, double *values)
{
    const int64_t *integers = column->integers + first_row;
    if (column->type == COLUMN_REAL)
        memcpy(values, column->reals + first_row, count * sizeof *values);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = integers[i] == INTEGER_MISSING ? NAN : (double)integers[i];
    if (!use_log)
        return;
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        /* The vectorised log10 is slow for arguments that are not positive. */
        double logarithm = log10(values[i] > 0 ? values[i] : 1);
        values[i] = values[i] > 0 ? logarithm : NAN;
    }
}

/* Estimates each bin arithmetically, then corrects rounding errors by comparing with `edges`. */
VECTORISED static void find_numeric_bins(const histogram_axis_t *axis, const column_t *column,
                                         size_t first_row, size_t count, int32_t *bins)
{
    double values[AXIS_MAX_CHUNK_ROWS];
    double coordinates[AXIS_MAX_CHUNK_ROWS];
    histogram_load_values(column, first_row, count, false, values);
    histogram_load_values(column, first_row, count, axis->is_logarithmic, coordinates);
    const double *edges = axis->edges;
    const int32_t last_bin = (int32_t)axis->bin_count - 1;
    double start = axis->is_logarithmic ? log10(axis->low) : axis->low;
    double scale =
        (double)axis->bin_count / ((axis->is_logarithmic ? log10(axis->high) : axis->high) - start);
    for (size_t i = 0; i < count; i++) {
        double position = (coordinates[i] - start) * scale;
        position = position > 0 ? position : 0;
        bins[i] = (int32_t)(position < last_bin ? position : last_bin);
    }
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        int32_t bin = bins[i];
        while (value < edges[bin] && bin > 0)
            bin--;
        while (value >= edges[bin + 1] && bin < last_bin)
            bin++;
        bins[i] = value >= axis->low && value <= axis->high ? bin
                  : isnan(value)                            ? AXIS_MISSING
                                                            : AXIS_OUTSIDE;
    }
}

void histogram_axis_find_bins(const histogram_axis_t *axis, const column_t *column,
                              size_t first_row, size_t count, int32_t *bins)
{
    if (column->type != COLUMN_TEXT) {
        find_numeric_bins(axis, column, first_row, count, bins);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const histogram_category_t *category =
            find_category(axis, column_get_text(column, first_row + i));
        bins[i] = category ? category->bin : AXIS_MISSING;
    }
}
