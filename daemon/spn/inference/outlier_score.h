/* Detection of evidence whose values are in range individually but not jointly. Both functions
 * require a completed downward pass, and weight the leaves by their flows. */
#pragma once

#include "spn/circuit/model.h"
#include "spn/inference/evaluation.h"

/* Adds to scores[lane] the flow-weighted squared Mahalanobis distance or the background
 * component's flow, each divided by its threshold, whichever is larger, and twice the root's flow
 * if the training rows do not support the evidence. A total above 1 marks an outlier. Accumulating
 * lets the caller average over the passes of several regions. */
void spn_add_outlier_scores(const spn_pass_t *pass, const spn_model_t *model, double *scores);

/* Returns a collinear variable whose interval excludes the value that the other evidence
 * determines, or -1. Requires a single-lane pass. */
int spn_find_contradiction(const spn_pass_t *pass, const spn_model_t *model);
