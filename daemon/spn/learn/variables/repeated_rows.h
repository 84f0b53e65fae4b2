/* Detection of equal rows: within a training set, and between a training set and another table. */
#pragma once

#include "spn/circuit/model.h"

/* Rows of a table, by index, with the total weight that each one represents. */
typedef struct {
    size_t count;
    size_t *rows;
    double *weights;
} spn_weighted_rows_t;

/* Finds rows of values[variable][row] that are copies and not coincidences, as a join or resampling
 * leaves them. Copies would cross into the validation rows and cause overfitting. Fills `result`,
 * in `arena`, with the rows to keep, or leaves it empty to keep all. If rows rarely coincide, also
 * sets the fingerprints of `model`. `weights` may be nullptr. */
[[nodiscard]] bool spn_collapse_repeated_rows(spn_model_t *model, const double *const *values,
                                              const double *weights, size_t row_count,
                                              spn_weighted_rows_t *result, arena_t *arena,
                                              error_info_t *error);

/* Estimates the fraction of the training rows of `model` that are in `table`. The result is NaN if
 * the model has no fingerprints, and 0 if `table` lacks one of its columns. */
[[nodiscard]] bool spn_estimate_training_overlap(const spn_model_t *model, const table_t *table,
                                                 double *fraction, error_info_t *error);
