/* Scores, predictions and draws for many rows, each with its own evidence. */
#pragma once

#include "compute/execution.h"
#include "spn/inference/encoding.h"

typedef enum {
    SPN_STATISTIC_MEAN,
    SPN_STATISTIC_SD,
    SPN_STATISTIC_LOG10_MEAN,
    SPN_STATISTIC_LOG10_SD,
    SPN_STATISTIC_P_ZERO,
    SPN_STATISTIC_MODE, /* the most probable level; NaN for a variable with a continuous part */
    SPN_STATISTIC_QUANTILE,
    SPN_STATISTIC_DRAW, /* the draws of one row are a joint sample */
    SPN_STATISTIC_MPE,  /* also joint: the most probable choice at each node */
} spn_statistic_t;

typedef struct {
    size_t variable;
    spn_statistic_t statistic;
    double probability; /* for SPN_STATISTIC_QUANTILE */
    double *values;     /* by row; NaN where the evidence has probability zero */
} spn_output_t;

typedef struct {
    const spn_model_t *model;
    size_t row_count;
    const spn_usage_t *usages;   /* by variable */
    const double *const *values; /* [variable][row], for used variables; NaN is missing */
    uint64_t seed;
    uint64_t first_row; /* row i uses the random stream first_row + i */
    /* Also keys each row's stream by its evidence, so that different tables get independent draws
     * from one seed. */
    bool keys_streams_by_evidence;

    size_t output_count;
    const spn_output_t *outputs; /* adjacent outputs of one variable share its marginal */
    double *log_densities;       /* by row, or nullptr: the joint log density of the evidence */
    uint8_t *flags;              /* by row, or nullptr */
} spn_batch_t;

[[nodiscard]] bool spn_run_batch(const spn_batch_t *batch, const execution_context_t *execution,
                                 error_info_t *error);

/* Sets `batch->log_densities` to the log density of the scored variables conditional on the given
 * ones, in the catalogue's units. It is -infinity for impossible values, and NaN for impossible
 * conditions. */
[[nodiscard]] bool spn_score_batch(const spn_batch_t *batch, const execution_context_t *execution,
                                   error_info_t *error);
