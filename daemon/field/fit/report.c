#include "field/fit/report.h"

#include <math.h>

double fit_add_result(fit_report_t *report, fit_result_t result)
{
    ARRAY_PUSH(&report->results, result);
    return result.z;
}

/* The cube root of a sum of squares is approximately normal (Wilson and Hilferty 1931). */
double fit_compute_power_z(double ratio, double degree_count, double tolerance)
{
    double variance = 2 / fmax(degree_count, 1);
    return 3 * (cbrt(ratio) - 1 + variance / 9) / hypot(sqrt(variance), tolerance);
}

void fit_report_release(fit_report_t *report)
{
    ARRAY_RELEASE(&report->results);
    warning_list_release(&report->warnings);
}
