/* The two-point correlation function, by the Landy-Szalay estimator, with jackknife errors.
 *
 * In a periodic box the randoms are uniform and infinitely many, so the estimator is DD / RR - 1.
 * Each pair belongs to the region of its first point, so the regions' terms add up to the whole and
 * are nearly independent, also for the pairs that cross a boundary. */
#pragma once

#include "field/clustering/pair_count.h"

constexpr size_t MAX_REGION_COUNT = 512;

typedef struct {
    pair_bins_t bins;
    size_t region_count;
    uint64_t *pair_counts; /* [bin], of the data */
    /* [region][bin]. The correlation is the ratio of their sums over the regions. */
    double *numerators;
    double *denominators;
} correlation_t;

/* Measures the correlation in side_count^3 regions, with arrays in `arena`. */
[[nodiscard]] bool correlation_measure(const clustering_input_t *input, const pair_bins_t *bins,
                                       size_t side_count, const execution_context_t *execution,
                                       arena_t *arena, correlation_t *correlation,
                                       error_info_t *error);

typedef struct {
    double value; /* NaN if a bin has no pairs of randoms */
    double error; /* NaN if there is one region */
    uint64_t pair_count;
} correlation_estimate_t;

/* Returns the sum of coefficients[i] times the correlation in bin first_bin + i, for i < count. */
correlation_estimate_t correlation_combine_bins(const correlation_t *correlation, size_t first_bin,
                                                const double *coefficients, size_t count);

/* Sets the `count` coefficients that turn equal bins of mu into the multipole of even `order`. */
void correlation_get_multipole_coefficients(int order, size_t count, double *coefficients);
