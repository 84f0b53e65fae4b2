/* The distribution of one variable's evidence, compared with its training distribution. */
#pragma once

#include "spn/circuit/variable.h"

typedef struct {
    size_t row_count, out_of_range_count;
    double min, max;
    size_t percentile_counts[SPN_PERCENTILE_COUNT]; /* rows in (percentile i - 1, percentile i] */
} spn_input_statistics_t;

/* Adds the non-NaN `values` to `statistics`. Unless `row_flags` is nullptr, also sets
 * SPN_FLAG_OUT_OF_RANGE in it for each value that is out of range. */
void spn_accumulate_inputs(spn_input_statistics_t *statistics, const spn_variable_t *variable,
                           const double *values, size_t row_count, uint8_t *row_flags);

/* Computes the Kolmogorov-Smirnov distance from the training distribution, and the training
 * percentile of the evidence's median. Both are NaN if either distribution is unknown. */
void spn_compute_input_shift(const spn_input_statistics_t *statistics,
                             const spn_variable_t *variable, double *ks_distance,
                             double *median_percentile);
