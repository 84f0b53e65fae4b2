/* The gain in R² from merger history, and its confidence interval, from paired folds. */
#pragma once

#include "derive/paper/backend.h"

/* An undefined member is NaN. */
typedef struct {
    double r2_without, r2_with;
    double low, high; /* the 95% interval of r2_with - r2_without */
} paper_gain_t;

/* `without` and `with` have the scores of `fold_count` folds, `stride` elements apart. The interval
 * has the correction of Nadeau and Bengio (2003) for the overlap of the training sets. */
paper_gain_t paper_estimate_gain(const paper_scores_t *without, const paper_scores_t *with,
                                 size_t fold_count, size_t stride);
