/* The distribution of one variable conditional on the evidence: a mass per level, and a mixture
 * over its latent with terms from each leaf of non-negligible flow. */
#pragma once

#include "common/array.h"
#include "spn/gaussian/truncated_normal.h"
#include "spn/inference/evaluation.h"

typedef struct {
    double weight;
    spn_selection_normal_t distribution;
} spn_selection_term_t;

typedef struct {
    double weight; /* divided by the mass of `leaf` */
    spn_univariate_t leaf;
} spn_univariate_term_t;

/* Gaussian terms are padded with zero-weight terms to a multiple of this, so that loops over them
 * have no scalar remainder. */
constexpr int SPN_TERM_LANES = 8;

#define SPN_FOR_TERM_LANES() _Pragma("omp simd") for (size_t i = 0; i < SPN_TERM_LANES; i++)

ALWAYS_INLINE double spn_sum_term_lanes(const double sums[SPN_TERM_LANES])
{
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) +
           ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

/* Initialize with `{}`. spn_marginal_reset reuses the memory for another variable or row. */
typedef struct {
    const spn_variable_t *variable;
    double *level_masses; /* points into `level_storage` */
    double continuous_mass;
    double relative_error; /* of the mean of the latent, in units of its sd */

    size_t gaussian_count, gaussian_capacity;
    double *weights, *means, *sds; /* of the Gaussian terms */
    ARRAY(spn_selection_term_t) selection_terms;
    ARRAY(spn_univariate_term_t) univariate_terms;
    ARRAY(double) level_storage;
    bool failed; /* an allocation failed */
} spn_marginal_t;

void spn_marginal_reset(spn_marginal_t *marginal, const spn_variable_t *variable);
void spn_marginal_release(spn_marginal_t *marginal);

/* Adds the terms of `lane` of a completed downward pass. `means` and `sds` come from
 * spn_condition_latents. Unless `is_exact` is set, a leaf with intervals adds one moment-matched
 * Gaussian. */
void spn_marginal_add_lane(spn_marginal_t *marginal, const spn_pass_t *pass, size_t variable,
                           size_t lane, const double *means, const double *sds, bool is_exact);

/* Returns the mean and variance of the latent, conditional on the continuous part. */
spn_truncated_moments_t spn_compute_latent_moments(const spn_marginal_t *marginal);
