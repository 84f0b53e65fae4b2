/* The mean and variance of each chunk of a column are computed in two passes while it is in cache.
 * Chunks are merged with the formula of Chan, Golub and LeVeque, so a large offset, such as that of
 * a 64-bit id, loses no precision. */
#include "table/summary.h"

#include "common/macros.h"
#include "compute/simd.h"

#include <float.h>

constexpr size_t CHUNK_ROWS = 2048;
constexpr size_t MIN_PARALLEL_CELLS = 1 << 16;

/* The squares of values of these magnitudes, and of their differences, are normal doubles. */
constexpr double MIN_ORDINARY_MAGNITUDE = 1e-100;
constexpr double MAX_ORDINARY_MAGNITUDE = 1e100;

static long double get_squared_deviations(const column_summary_t *summary)
{
    long double stored = summary->squared_deviations;
    return stored < 0 ? stored * stored * column_summary_count_finite(summary) : stored;
}

static void set_squared_deviations(column_summary_t *summary, long double sum, uint64_t count)
{
    summary->squared_deviations =
        (double)(sum == 0 || isnormal((double)sum) ? sum : -sqrtl(sum / count));
}

/* Computes the mean and the deviations in the wider exponent range of a long double. */
static void add_extreme_deviations(const double *values, size_t count, column_summary_t *summary)
{
    uint64_t finite_count = column_summary_count_finite(summary);
    long double sum = 0, sum_of_squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += isfinite(values[i]) ? values[i] : 0;
    long double mean = MIN(MAX(sum / finite_count, summary->min), summary->max);
    for (size_t i = 0; i < count; i++)
        sum_of_squares += isfinite(values[i]) ? (values[i] - mean) * (values[i] - mean) : 0;
    summary->mean = (double)mean;
    set_squared_deviations(summary, sum_of_squares, finite_count);
}

/* Second pass: sums the squared deviations, and corrects the mean by the mean deviation. */
ALWAYS_INLINE void add_deviations(const double *values, size_t count, column_summary_t *summary)
{
    const double mean = summary->mean;
    double sum = 0;
    double sum_of_squares = 0;
#pragma omp simd reduction(+ : sum, sum_of_squares)
    for (size_t i = 0; i < count; i++) {
        double deviation = fabs(values[i]) <= DBL_MAX ? values[i] - mean : 0;
        sum += deviation;
        sum_of_squares += deviation * deviation;
    }
    double correction = sum != 0 ? sum / (double)column_summary_count_finite(summary) : 0;
    summary->mean += correction;
    summary->squared_deviations =
        correction == 0 ? sum_of_squares : fmax(sum_of_squares - correction * sum, 0);
}

VECTORISED static column_summary_t summarise_reals(const double *values, size_t count)
{
    uint64_t missing_count = 0;
    uint64_t finite_count = 0;
    uint64_t zero_count = 0;
    uint64_t negative_count = 0;
    double sum = 0;
    double min_value = INFINITY;
    double max_value = -INFINITY;
    double min_positive = INFINITY;
#pragma omp simd reduction(+ : missing_count, finite_count, zero_count, negative_count, sum)       \
    reduction(min : min_value, min_positive) reduction(max : max_value)
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        double addend = fabs(value) <= DBL_MAX ? value : 0;
        double min_candidate = fabs(value) <= DBL_MAX ? value : INFINITY;
        double max_candidate = fabs(value) <= DBL_MAX ? value : -INFINITY;
        double positive_candidate = value > 0 ? value : INFINITY;
        missing_count += isnan(value) ? 1 : 0;
        finite_count += fabs(value) <= DBL_MAX ? 1 : 0;
        zero_count += value == 0 ? 1 : 0;
        negative_count += addend < 0 ? 1 : 0;
        sum += addend;
        min_value = MIN(min_value, min_candidate);
        max_value = MAX(max_value, max_candidate);
        min_positive = MIN(min_positive, positive_candidate);
    }
    /* Clamping keeps the mean of a constant column exact despite rounding. */
    double mean = finite_count > 0 ? MIN(MAX(sum / (double)finite_count, min_value), max_value) : 0;
    column_summary_t summary = {.count = count - missing_count,
                                .missing_count = missing_count,
                                .infinite_count = count - missing_count - finite_count,
                                .zero_count = zero_count,
                                .negative_count = negative_count,
                                .min = min_value,
                                .max = max_value,
                                .mean = mean,
                                .min_positive = isinf(min_positive) ? 0 : min_positive};
    double magnitude = MAX(-min_value, max_value);
    if (magnitude > MAX_ORDINARY_MAGNITUDE || (magnitude > 0 && magnitude < MIN_ORDINARY_MAGNITUDE))
        add_extreme_deviations(values, count, &summary);
    else
        add_deviations(values, count, &summary);
    return summary;
}

VECTORISED static column_summary_t summarise_integers(const int64_t *integers, size_t count)
{
    double values[CHUNK_ROWS];
    int64_t min_value = INT64_MAX;
    int64_t max_value = INTEGER_MISSING;
    for (size_t i = 0; i < count; i++) {
        int64_t min_candidate = integers[i] == INTEGER_MISSING ? INT64_MAX : integers[i];
        values[i] = integers[i] == INTEGER_MISSING ? NAN : (double)integers[i];
        min_value = MIN(min_value, min_candidate);
        max_value = MAX(max_value, integers[i]);
    }
    column_summary_t summary = summarise_reals(values, count);
    summary.integer_min = min_value;
    summary.integer_max = max_value;
    return summary;
}

static void merge_finite_statistics(column_summary_t *summary, const column_summary_t *other)
{
    uint64_t previous_count = column_summary_count_finite(summary);
    uint64_t count = previous_count + column_summary_count_finite(other);
    bool is_empty = previous_count == 0;
    long double weight = (long double)(count - previous_count) / count;
    long double delta = (long double)other->mean - summary->mean;
    summary->mean = (double)(summary->mean + delta * weight);
    set_squared_deviations(summary,
                           get_squared_deviations(summary) + get_squared_deviations(other) +
                               previous_count * weight * delta * delta,
                           count);
    summary->min = is_empty ? other->min : MIN(summary->min, other->min);
    summary->max = is_empty ? other->max : MAX(summary->max, other->max);
    summary->integer_min =
        is_empty ? other->integer_min : MIN(summary->integer_min, other->integer_min);
    summary->integer_max =
        is_empty ? other->integer_max : MAX(summary->integer_max, other->integer_max);
    if (other->min_positive > 0 &&
        (summary->min_positive == 0 || other->min_positive < summary->min_positive))
        summary->min_positive = other->min_positive;
}

void column_summary_merge(column_summary_t *summary, const column_summary_t *other)
{
    if (column_summary_count_finite(other) > 0)
        merge_finite_statistics(summary, other);
    summary->count += other->count;
    summary->missing_count += other->missing_count;
    summary->infinite_count += other->infinite_count;
    summary->zero_count += other->zero_count;
    summary->negative_count += other->negative_count;
}

void column_summary_add_cells(column_summary_t *summary, const column_t *column, size_t row_count)
{
    if (column->type == COLUMN_TEXT) {
        for (size_t row = 0; row < row_count; row++)
            ++*(*column_get_text(column, row) ? &summary->count : &summary->missing_count);
        return;
    }
    for (size_t first = 0; first < row_count; first += CHUNK_ROWS) {
        size_t count = MIN(row_count - first, CHUNK_ROWS);
        column_summary_t chunk_summary = column->type == COLUMN_REAL
                                             ? summarise_reals(column->reals + first, count)
                                             : summarise_integers(column->integers + first, count);
        column_summary_merge(summary, &chunk_summary);
    }
}

typedef struct {
    column_summary_t *summaries;
    const table_t *batch;
} summary_task_t;

static void summarise_column(void *context, size_t column_index, size_t)
{
    const summary_task_t *task = context;
    column_summary_add_cells(&task->summaries[column_index], &task->batch->columns[column_index],
                             task->batch->row_count);
}

void column_summary_add_batch(column_summary_t *summaries, const table_t *batch,
                              const execution_context_t *execution)
{
    bool is_parallel = batch->row_count * batch->column_count >= MIN_PARALLEL_CELLS;
    parallel_for(is_parallel ? execution : nullptr, batch->column_count, summarise_column,
                 &(summary_task_t){summaries, batch});
}

double column_summary_compute_sd(const column_summary_t *summary)
{
    uint64_t count = column_summary_count_finite(summary);
    return count > 1 ? (double)sqrtl(get_squared_deviations(summary) / (count - 1)) : NAN;
}
