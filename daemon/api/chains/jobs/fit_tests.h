/* Runs the tests of fit for a chain's job, and formats their results. */
#pragma once

#include "api/chains/request.h"
#include "field/chain/chain.h"
#include "field/fit/fit.h"

/* Initialise with `{}`, and release `tracer_report` with fit_report_release. */
typedef struct {
    job_t *job;
    fit_input_t input;
    fit_report_t tracer_report;
} chain_fit_tests_t;

/* Runs the tests that precede sampling, and adds their warnings to those of `job`. `tests` then
 * points into `setup`. */
[[nodiscard]] bool chain_test_tracers(chain_fit_tests_t *tests, job_t *job,
                                      const chain_request_t *request, const chain_setup_t *setup,
                                      error_info_t *error);

/* Tests the last draw of `replica`. Returns a new object with the "tests" and the "warnings" of
 * both kinds. */
[[nodiscard]] json_t *chain_test_draw(const chain_fit_tests_t *tests, chain_replica_t *replica,
                                      error_info_t *error);
