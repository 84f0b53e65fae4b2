/* A Gaussian leaf in a mixed-pattern block, where each lane observes different variables.
 *
 * A factorization per row would be cubic in the size of the leaf. With P the precision matrix and
 * r the residuals of the points, the missing latents m (intervals and unobserved) are Gaussian with
 *
 *     covariance C = inverse(P[m][m]),    mean - C P[m][points] r,
 *
 * which is cubic only in their number. The density of the points is the density of the complete
 * row, with the missing latents at their means, times sqrt(det(2 pi C)). If collinear variables are
 * missing together, entries of P near 1e11 cancel, and five significant digits remain. */
#pragma once

#include "spn/inference/evaluation.h"

/* The last index of each array is the lane. A lane with fewer than `max_count` missing latents is
 * padded with standard normals. */
typedef struct {
    size_t max_count, max_interval_count;
    uint8_t counts[SPN_LANES], interval_counts[SPN_LANES];
    /* Of the missing latents in the leaf, intervals first. */
    uint8_t positions[SPN_MAX_LEAF_LATENTS + 1][SPN_LANES];
    double log_corrections[SPN_LANES]; /* to add to the log density of the complete row */
    /* By position: the points, and the conditional means of the missing latents. */
    alignas(64) double latents[SPN_MAX_LEAF_LATENTS][SPN_LANES];
    /* The packed lower triangle of C, then one row of conditional means minus the leaf's means. */
    double triangle[(SPN_MAX_LEAF_LATENTS + 1) * (SPN_MAX_LEAF_LATENTS + 2) / 2][SPN_LANES];
} spn_missing_conditional_t;

/* Computes the distribution of the missing latents of `node`, conditional on its points. */
void spn_missing_condition_on_points(spn_missing_conditional_t *conditional, const spn_pass_t *pass,
                                     size_t node);

/* Conditions on the intervals of `node` sequentially, by moment matching. */
void spn_missing_apply_intervals(spn_missing_conditional_t *conditional, const spn_pass_t *pass,
                                 size_t node);

/* Sets variances[position * SPN_LANES + lane], which is 0 for a point. */
void spn_missing_get_variances(const spn_missing_conditional_t *conditional, size_t latent_count,
                               double *variances);

/* Adds weights[lane] * C for each lane to the lower triangle of sums[position][position]. */
void spn_missing_add_covariances(const spn_missing_conditional_t *conditional,
                                 const double *weights, size_t latent_count, double *sums);
