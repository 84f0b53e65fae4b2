/* A batch reader that computes a table of results from a table of evidence. Predictions, scores,
 * mocks and imputation all use it, so their memory does not grow with the number of rows. */
#pragma once

#include "spn/inference/batch.h"
#include "spn/query/prediction/column_binding.h"
#include "spn/query/prediction/input_statistics.h"
#include "table/batch_reader.h"

typedef struct {
    size_t row_count;
    size_t out_of_range_count, impossible_count; /* no row is in both */
    size_t no_evidence_count; /* out of range because every cell of evidence is empty */
    /* The first value that was replaced by the nearest level of this variable; nullptr if none was.
     */
    const spn_variable_t *substituted_variable;
    double substituted_value;
    spn_input_statistics_t *input_statistics; /* by variable, or nullptr */
} spn_prediction_report_t;

/* The stream borrows every pointer until it is closed. The result has the kept columns, the
 * outputs, the score and the flag, in that order. */
typedef struct {
    const spn_model_t *model;
    const spn_column_binding_t *bindings; /* by variable */
    uint64_t seed;
    /* The user gave no seed, so the draws also depend on the evidence and on the outputs'
     * variables. */
    bool has_default_seed;

    size_t kept_count;
    const int *kept_columns; /* evidence columns that are copied to the result */
    size_t output_count;
    const spn_output_t *outputs; /* `values` is unused */
    /* By output. With a nullptr name, a draw imputes the missing cells of its variable's kept
     * column instead of adding a column. */
    const char *const *output_names;
    const char *score_name; /* or nullptr */
    const char *flag_name;  /* or nullptr; the column is 1 if out of range, 2 if impossible */

    spn_prediction_report_t *report;
} spn_prediction_config_t;

/* Takes ownership of `evidence`, even on failure. */
[[nodiscard]] batch_reader_t *spn_open_prediction_stream(batch_reader_t *evidence,
                                                         const spn_prediction_config_t *config,
                                                         const execution_context_t *execution,
                                                         error_info_t *error);
