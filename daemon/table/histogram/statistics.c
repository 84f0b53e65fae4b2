#include "table/histogram/statistics.h"

#include "common/macros.h"
#include "common/text/number.h"
#include "common/text/suggestion.h"

#include <string.h>

double bin_statistic_compute(bin_statistic_t statistic, const bin_accumulator_t *bin)
{
    double count = (double)bin->count, shift = bin->shift * bin->scale;
    switch (statistic.kind) {
    case STATISTIC_COUNT:
        return count;
    case STATISTIC_SUM:
        return count > 0 ? (count * shift + bin->sum) / bin->scale : 0;
    case STATISTIC_MEAN:
        return count > 0 ? (shift + bin->sum / count) / bin->scale : NAN;
    case STATISTIC_SD:
        return count > 1 ? sqrt(fmax(bin->sum_of_squares - bin->sum * bin->sum / count, 0) /
                                (count - 1)) /
                               bin->scale
                         : NAN;
    default:
        return count == 0 ? NAN : statistic.kind == STATISTIC_MIN ? bin->min : bin->max;
    }
}

bool bin_statistic_parse(const char *name, bin_statistic_t *statistic, error_info_t *error)
{
    static const char *const NAMES[] = {"count", "sum", "mean", "sd", "min", "max", "median"};
    *statistic = (bin_statistic_t){STATISTIC_QUANTILE, 0.5};
    if (*name == 'q')
        return (number_parse_real(name + 1, strlen(name + 1), &statistic->probability) &&
                statistic->probability >= 0 && statistic->probability <= 1) ||
               fail_invalid_field(error, "stats",
                                  "a quantile must be q followed by a number from 0 to 1, such as "
                                  "q0.16, not \"%.100s\"",
                                  name);
    int kind = LOOKUP_NAME(NAMES, name, "statistic", error);
    if (kind < 0)
        error_set_field(error, "stats");
    statistic->kind = MAX(kind, 0);
    return kind >= 0;
}
