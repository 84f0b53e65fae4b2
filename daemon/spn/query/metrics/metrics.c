#include "spn/query/metrics/metrics.h"

#include "common/macros.h"
#include "spn/learn/variables/radix_sort.h"

#include <gsl/gsl_interp.h>
#include <math.h>
#include <stdlib.h>

spn_prediction_metrics_t spn_compute_prediction_metrics(const double *truth,
                                                        const double *predicted, size_t count)
{
    spn_prediction_metrics_t result = {};
    double means[2] = {};
    /* Welford's sums of squares of `truth` and of `predicted`, and of their products. */
    double co_moments[3] = {};
    for (size_t row = 0; row < count; row++) {
        double residual = predicted[row] - truth[row];
        if (!isfinite(residual))
            continue;
        double deltas[] = {truth[row] - means[0], predicted[row] - means[1]};
        result.row_count++;
        means[0] += deltas[0] / (double)result.row_count;
        means[1] += deltas[1] / (double)result.row_count;
        co_moments[0] += deltas[0] * (truth[row] - means[0]);
        co_moments[1] += deltas[1] * (predicted[row] - means[1]);
        co_moments[2] += deltas[0] * (predicted[row] - means[1]);
        result.mse += residual * residual;
        result.accuracy += residual == 0;
    }
    result.r2 = 1 - result.mse / co_moments[0];
    result.pearson_r = co_moments[2] / sqrt(co_moments[0]) / sqrt(co_moments[1]);
    result.bias = result.row_count ? means[1] - means[0] : NAN;
    result.true_variance = co_moments[0] / ((double)result.row_count - 1);
    result.mse /= (double)result.row_count;
    result.accuracy /= (double)result.row_count;
    return result;
}

double spn_compute_coverage(const double *truth, const double *low, const double *high,
                            size_t count)
{
    double row_count = 0;
    double covered_count = 0;
    for (size_t row = 0; row < count; row++) {
        row_count += !isnan(truth[row] + low[row]);
        covered_count += truth[row] >= low[row] && truth[row] <= high[row];
    }
    return covered_count / row_count;
}

spn_sample_summary_t spn_summarize_sample(const double *values, size_t count)
{
    spn_sample_summary_t summary = {.min = INFINITY, .min_positive = INFINITY, .max = -INFINITY};
    for (size_t row = 0; row < count; row++) {
        double value = values[row];
        if (!isfinite(value))
            continue;
        summary.finite_count++;
        summary.mean += value;
        summary.zero_fraction += value == 0;
        summary.min = MIN(summary.min, value);
        summary.min_positive = value > 0 ? MIN(summary.min_positive, value) : summary.min_positive;
        summary.max = MAX(summary.max, value);
    }
    summary.mean /= (double)summary.finite_count;
    summary.zero_fraction /= (double)summary.finite_count;
    return summary;
}

void spn_accumulate_histogram(const double *values, size_t count, const double *edges,
                              size_t bin_count, double *counts)
{
    for (size_t row = 0; bin_count > 0 && row < count; row++)
        if (values[row] >= edges[0] && values[row] <= edges[bin_count])
            counts[gsl_interp_bsearch(edges, values[row], 0, bin_count)]++;
}

static size_t sort_finite_values(const double *values, size_t count, double *sorted,
                                 double *scratch)
{
    size_t finite_count = 0;
    for (size_t row = 0; row < count; row++)
        if (isfinite(values[row]))
            sorted[finite_count++] = values[row];
    radix_sort_doubles(sorted, scratch, finite_count);
    return finite_count;
}

bool spn_compute_ks_distance(const double *first, size_t first_count, const double *second,
                             size_t second_count, double *distance)
{
    double *a = calloc(2 * (first_count + second_count) + 1, sizeof *a);
    if (!a)
        return false;
    double *b = a + first_count;
    size_t a_count = sort_finite_values(first, first_count, a, b + second_count);
    size_t b_count = sort_finite_values(second, second_count, b, b + second_count);
    *distance = a_count && b_count ? 0 : NAN;
    for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
        double value = MIN(a[i], b[j]);
        while (i < a_count && a[i] == value)
            i++;
        while (j < b_count && b[j] == value)
            j++;
        *distance =
            fmax(*distance, fabs((double)i / (double)a_count - (double)j / (double)b_count));
    }
    free(a);
    return true;
}
