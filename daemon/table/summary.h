/* Summary statistics of a column, accumulated batch by batch. */
#pragma once

#include "compute/execution.h"
#include "table/table.h"

/* Initialise with `{}`. The struct has no padding and is stored as raw bytes, so that an append can
 * continue from it. Add new members only at the end. */
typedef struct {
    uint64_t count; /* cells that are not missing */
    uint64_t missing_count;
    /* The other members apply to numeric columns. */
    uint64_t infinite_count; /* included in `count`, and excluded from the members below */
    uint64_t zero_count;
    uint64_t negative_count;
    double min; /* min, max, mean and squared_deviations require a finite cell */
    double max;
    double mean;
    /* The sum of (value - mean)^2. If that is beyond the range of a double, this is minus its root
     * mean square. */
    double squared_deviations;
    double min_positive; /* lower bound of a logarithmic axis; 0 if no cell is positive */
    int64_t integer_min; /* exact; only for an integer column */
    int64_t integer_max;
} column_summary_t;

/* Adds `batch` to `summaries`, which has one entry per column. */
void column_summary_add_batch(column_summary_t *summaries, const table_t *batch,
                              const execution_context_t *execution);
void column_summary_add_cells(column_summary_t *summary, const column_t *column, size_t row_count);
void column_summary_merge(column_summary_t *summary, const column_summary_t *other);

static inline uint64_t column_summary_count_finite(const column_summary_t *summary)
{
    return summary->count - summary->infinite_count;
}

/* Returns the sample standard deviation (divisor n - 1), or NaN for fewer than two finite
 * values. */
double column_summary_compute_sd(const column_summary_t *summary);
