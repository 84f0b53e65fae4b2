/* The covariance matrix of several variables, conditional on evidence. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

constexpr int SPN_MAX_COVARIANCE_TARGETS = 32;

typedef struct {
    size_t variable_count;
    const size_t *variables;
    bool use_log10; /* each pair is then conditional on both values being positive */
    uint64_t seed;

    /* Matrices [variable_count][variable_count], which the caller allocates and zeroes. */
    double *covariances, *correlations;
    double *errors; /* Monte Carlo standard errors, or the truncation error of the series */

    bool is_exact;                                  /* computed without sampling */
    double clip_limits[SPN_MAX_COVARIANCE_TARGETS]; /* from spn_get_clip_limit */
} spn_covariance_t;

[[nodiscard]] bool spn_compute_covariance(const spn_posterior_t *posterior,
                                          spn_covariance_t *covariance,
                                          const execution_context_t *execution,
                                          error_info_t *error);

/* Applies log10 if `use_log10` is set, or else the clip limit of `target`, to `values` in place. */
void spn_covariance_transform_values(const spn_covariance_t *covariance, size_t target,
                                     size_t count, double *values);
