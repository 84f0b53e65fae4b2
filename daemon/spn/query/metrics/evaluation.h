/* Evaluates a model against true values: prediction errors, interval coverage, log-likelihood, and
 * the distribution of its draws. */
#pragma once

#include "spn/query/density_grid.h"
#include "spn/query/metrics/metrics.h"
#include "spn/query/prediction/prediction_stream.h"

/* All pointers are borrowed. */
typedef struct {
    const spn_model_t *model;
    const table_t *input_table;
    const spn_column_binding_t *input_bindings; /* [variable], into `input_table` */
    /* If this is `input_table`, rows are paired. Otherwise only distributions are compared. */
    const table_t *truth_table;
    const spn_column_binding_t *truth_bindings; /* [variable], into `truth_table` */
    const size_t *targets;
    size_t target_count;
    size_t bin_count;
    double input_volume, truth_volume; /* NaN if unknown */
    /* Binarises at the mean of the evaluated rows instead of the training mean, as Parag and Belle
     * (2022) do. */
    bool binarizes_at_test_mean;
    uint64_t seed;
} spn_evaluation_config_t;

typedef struct {
    double mean;             /* over the rows where it is finite */
    size_t impossible_count; /* the other rows */
} spn_log_likelihood_t;

typedef struct {
    spn_sample_summary_t summary;
    size_t bin_count;
    double *counts; /* [bin], or [level] if the axis has no edges */
    /* [bin]: per unit volume and per dex or unit of the variable. nullptr if the volume is unknown.
     */
    double *number_densities;
} spn_histogram_t;

typedef struct {
    spn_grid_axis_t axis; /* `edges` is nullptr for a discrete or constant variable */
    spn_histogram_t true_histogram, mock_histogram;
    double ks_distance;

    /* The following are set only for paired rows. */
    spn_log_likelihood_t log_likelihood;
    /* Of the conditional mean or, for a discrete variable, the mode. */
    spn_prediction_metrics_t metrics;
    /* The fraction of exact predictions or, for a continuous variable, of rows whose median is on
     * the same side of the true mean as their value. */
    double accuracy;

    /* The following also require a continuous variable. */
    bool has_log10_metrics;
    spn_prediction_metrics_t log10_metrics;
    double coverage_68, coverage_95;
} spn_target_evaluation_t;

typedef struct {
    spn_target_evaluation_t *targets;    /* in the order of `config->targets` */
    spn_log_likelihood_t log_likelihood; /* of all targets jointly; only for paired rows */
} spn_evaluation_t;

/* Fills `evaluation`, allocating in `arena`. */
[[nodiscard]] bool spn_evaluate_model(const spn_evaluation_config_t *config,
                                      spn_evaluation_t *evaluation, arena_t *arena,
                                      const execution_context_t *execution, error_info_t *error);
