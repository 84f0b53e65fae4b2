/* Statistics that compare predictions and samples with true values. Non-finite values are
 * skipped. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t row_count;
    double mse, r2, pearson_r, bias;
    double true_variance;
    double accuracy; /* the fraction of rows that are predicted exactly */
} spn_prediction_metrics_t;

spn_prediction_metrics_t spn_compute_prediction_metrics(const double *truth,
                                                        const double *predicted, size_t count);

/* Returns the fraction of `truth` values in [low, high]. */
double spn_compute_coverage(const double *truth, const double *low, const double *high,
                            size_t count);

typedef struct {
    size_t finite_count;
    double mean;
    double zero_fraction;
    double min, min_positive, max;
} spn_sample_summary_t;

spn_sample_summary_t spn_summarize_sample(const double *values, size_t count);

/* Adds the histogram of `values` to `counts`. The last bin includes edges[bin_count]. */
void spn_accumulate_histogram(const double *values, size_t count, const double *edges,
                              size_t bin_count, double *counts);

/* Sets `*distance` to the two-sample Kolmogorov-Smirnov statistic, or to NaN if a sample is empty.
 * Returns false if an allocation fails. */
[[nodiscard]] bool spn_compute_ks_distance(const double *first, size_t first_count,
                                           const double *second, size_t second_count,
                                           double *distance);
