#include "spn/query/prediction/input_statistics.h"

#include "compute/simd.h"
#include "spn/inference/encoding.h"

VECTORISED void spn_accumulate_inputs(spn_input_statistics_t *statistics,
                                      const spn_variable_t *variable, const double *values,
                                      size_t row_count, uint8_t *row_flags)
{
    spn_regular_range_t regular_range = spn_get_regular_range(variable);
    for (size_t row = 0; row < row_count; row++) {
        if (isnan(values[row]))
            continue;
        uint8_t flags = 0;
        if (!spn_is_in_regular_range(regular_range, values[row]))
            spn_clamp_evidence(variable, values[row], &flags);
        statistics->min = statistics->row_count ? MIN(statistics->min, values[row]) : values[row];
        statistics->max = statistics->row_count ? MAX(statistics->max, values[row]) : values[row];
        statistics->row_count++;
        statistics->out_of_range_count += flags != 0;
        if (row_flags)
            row_flags[row] |= flags;
        size_t bin = 0;
        for (size_t i = 0; i < SPN_PERCENTILE_COUNT; i++)
            bin += values[row] > variable->percentiles[i];
        if (bin < SPN_PERCENTILE_COUNT)
            statistics->percentile_counts[bin]++;
    }
}

void spn_compute_input_shift(const spn_input_statistics_t *statistics,
                             const spn_variable_t *variable, double *ks_distance,
                             double *median_percentile)
{
    bool is_defined = statistics->row_count > 0 && !isnan(variable->percentiles[0]);
    *ks_distance = is_defined ? 0 : NAN;
    *median_percentile = is_defined ? 0 : NAN;
    size_t cumulative_count = 0;
    for (size_t i = 0; is_defined && i < SPN_PERCENTILE_COUNT; i++) {
        cumulative_count += statistics->percentile_counts[i];
        double fraction = (double)cumulative_count / (double)statistics->row_count;
        *median_percentile = fraction < 0.5 ? (double)MIN(i + 1, 100) : *median_percentile;
        if (i + 1 == SPN_PERCENTILE_COUNT ||
            variable->percentiles[i + 1] > variable->percentiles[i])
            *ks_distance =
                fmax(*ks_distance, fabs(fraction - (double)i / (SPN_PERCENTILE_COUNT - 1)));
    }
}
