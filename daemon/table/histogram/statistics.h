/* Statistics of the values in one histogram bin. */
#pragma once

#include "common/error.h"

#include <math.h>
#include <stddef.h>

/* The sums are of (value - shift) * scale. `shift` is the first value, so a large offset loses no
 * precision. `scale` is a power of two that keeps the values below 2, so no square is out of range.
 */
typedef struct {
    size_t count;
    double shift;
    double min;
    double max;
    double scale;
    double sum;
    double sum_of_squares;
} bin_accumulator_t;

typedef struct {
    enum {
        STATISTIC_COUNT,
        STATISTIC_SUM,
        STATISTIC_MEAN,
        STATISTIC_SD,
        STATISTIC_MIN,
        STATISTIC_MAX,
        STATISTIC_QUANTILE
    } kind;
    double probability; /* for STATISTIC_QUANTILE */
} bin_statistic_t;

[[nodiscard]] bool bin_statistic_parse(const char *name, bin_statistic_t *statistic,
                                       error_info_t *error);

/* Computes any statistic but a quantile. Returns NaN if `bin` has too few values. */
double bin_statistic_compute(bin_statistic_t statistic, const bin_accumulator_t *bin);

/* `value` must be finite. */
static inline void bin_accumulator_add(bin_accumulator_t *bin, double value)
{
    if (bin->count++ == 0) {
        bin->shift = bin->min = bin->max = value;
        bin->scale = 0x1p1022;
    }
    if (fabs(value * bin->scale) >= 2) {
        double scale = ldexp(1, -ilogb(value)), ratio = scale / bin->scale;
        bin->scale = scale;
        bin->sum *= ratio;
        bin->sum_of_squares *= ratio * ratio;
    }
    double deviation = value * bin->scale - bin->shift * bin->scale;
    bin->sum += deviation;
    bin->sum_of_squares += deviation * deviation;
    bin->min = value < bin->min ? value : bin->min;
    bin->max = value > bin->max ? value : bin->max;
}
