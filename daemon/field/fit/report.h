/* The results of the tests of fit, and the warnings of those that fail. Initialise a report with
 * `{}`. */
#pragma once

#include "common/warning.h"

typedef struct {
    char name[32];
    double value;
    double expected;
    double z; /* the difference in sd, which includes the tolerated error of the model */
} fit_result_t;

typedef struct {
    ARRAY(fit_result_t) results;
    warning_list_t warnings;
} fit_report_t;

/* A two-sided test fails beyond this. With about 15 effective tests, the chance of a false warning
 * is below 2%. */
constexpr double FIT_MAX_Z = 3.3;

/* Adds `result`, and returns its `z`. */
double fit_add_result(fit_report_t *report, fit_result_t result);

/* Returns the normal deviate of `ratio`, a mean of `degree_count` squared unit normals. `tolerance`
 * is the relative sd of its expectation. */
double fit_compute_power_z(double ratio, double degree_count, double tolerance);

void fit_report_release(fit_report_t *report);
