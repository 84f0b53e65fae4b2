/* Evaluation of a circuit. The upward pass computes each node's log-likelihood of the evidence.
 * The downward pass computes each node's flow: the posterior probability that it generated the row.
 *
 * A pass has SPN_LANES lanes of one row each, or one lane for a single query; both widths run the
 * same code. Arrays are indexed [item * width + lane]. A leaf with one interval is exact. Several
 * intervals are applied sequentially by moment matching, which is accurate for the narrow
 * intervals of counts; query/posterior.c replaces that approximation by quadrature. */
#pragma once

#include "compute/simd.h"
#include "spn/circuit/leaf_factorization.h"
#include "spn/circuit/univariate_leaf.h"
#include "spn/gaussian/truncated_mvn.h"

static_assert(SPN_MVN_MAX_DIMENSIONS == SPN_MAX_LEAF_LATENTS + 1);

constexpr int SPN_LANES = 32;

/* For the outer loop of a per-lane accumulation. GCC's unroll-and-jam would otherwise spill the
 * accumulators to memory, which makes the loop 1.6 times slower. */
#define SPN_PREVENT_UNROLL_AND_JAM() __asm__("")

/* The evidence of one pass, indexed by variable. Either all lanes share `pattern`, or each of its
 * elements is SPN_OBSERVED_MIXED and spn_classify_observation classifies each cell. */
typedef struct {
    spn_observation_kind_t *pattern;
    double *low;    /* the latent of a point, or the lower bound of an interval */
    double *high;   /* the upper bound of an interval */
    double *states; /* -1 if unobserved; 0 for a variable with one state */
    /* Replaces `states` in a single-lane pass: a mask by state, or nullptr if unobserved. */
    const bool *const *allowed_states;
} spn_block_t;

ALWAYS_INLINE spn_observation_kind_t spn_classify_observation(double low, double high)
{
    spn_observation_kind_t kind = isnan(high) ? SPN_OBSERVED_POINT : SPN_OBSERVED_INTERVAL;
    return isnan(low) ? SPN_OBSERVED_NONE : kind;
}

typedef struct {
    const spn_circuit_t *circuit;
    size_t width;
    const spn_factors_t *factors;
    const spn_block_t *block;

    double *log_likelihoods; /* by node */
    double *flows;           /* by node */
    double *sum_totals;      /* by sum node: the total of its `edge_values` */
    /* By edge. For a sum, each child's weighted likelihood relative to the largest. For a Gaussian
     * leaf, the whitened coordinates by step: exact for points, posterior means for intervals. */
    double *edge_values;
    /* By edge: of the whitened intervals or, with a mixed pattern, of the latents. */
    double *variances;
    double *scratch[6];                      /* by node */
    const spn_truncated_mvn_t **cached_mvns; /* by node, for sampling in one lane; or nullptr */
} spn_pass_t;

/* `width` is 1 or SPN_LANES. Release the result with free. */
[[nodiscard]] spn_pass_t *spn_pass_create(const spn_circuit_t *circuit, size_t width,
                                          error_info_t *error);

/* Runs the upward pass. `factors` must match `block->pattern`, and `pass` borrows both. */
void spn_compute_log_likelihoods(spn_pass_t *pass, const spn_factors_t *factors,
                                 const spn_block_t *block);

/* Returns the log-likelihood of the points and states of the Gaussian leaf `node`, ignoring its
 * intervals. Requires a single-lane pass. */
double spn_evaluate_leaf_points(spn_pass_t *pass, size_t node);

/* Recomputes the sums and products from the leaves' `log_likelihoods`. */
void spn_evaluate_inner_nodes(spn_pass_t *pass);

/* Runs the downward pass. `root_flows` is by lane, or nullptr for 1. */
void spn_compute_flows(spn_pass_t *pass, const double *root_flows);

/* Computes the conditional mean and sd of the latent at each occurrence of `variable`. `*means`
 * and `*sds` point into `pass->scratch`, and are valid until the next call on `pass`. */
void spn_condition_latents(spn_pass_t *pass, size_t variable, const double **means,
                           const double **sds);

/* Initializes `mvn` with the intervals of the Gaussian leaf `node`, conditional on its points. The
 * latent at `target_step` is the target, unless `target_step` is negative. */
void spn_build_leaf_mvn(const spn_pass_t *pass, size_t node, size_t lane, int target_step,
                        spn_truncated_mvn_t *mvn);

/* Sets the whitened means of the intervals of `node` to the saddle point of `mvn`. Requires a
 * single-lane pass. */
void spn_set_means_to_saddle(spn_pass_t *pass, size_t node, const spn_truncated_mvn_t *mvn);

/* Returns the univariate leaf `node`, truncated to its variable's interval in `lane`, if any. */
spn_univariate_t spn_get_univariate_leaf(const spn_pass_t *pass, size_t node, size_t lane);

static inline bool spn_has_mixed_pattern(const spn_pass_t *pass)
{
    return pass->block->pattern[0] == SPN_OBSERVED_MIXED;
}

static inline spn_observation_kind_t spn_get_observation_kind(const spn_pass_t *pass,
                                                              size_t variable, size_t lane)
{
    const spn_block_t *block = pass->block;
    size_t index = variable * pass->width + lane;
    return spn_has_mixed_pattern(pass)
               ? spn_classify_observation(block->low[index], block->high[index])
               : block->pattern[variable];
}

/* Returns whether `state` of `variable` is consistent with the evidence in `lane`. */
static inline bool spn_is_state_allowed(const spn_pass_t *pass, size_t variable, size_t lane,
                                        size_t state)
{
    const spn_block_t *block = pass->block;
    if (block->allowed_states)
        return !block->allowed_states[variable] || block->allowed_states[variable][state];
    double observed_state = block->states[variable * pass->width + lane];
    return observed_state < 0 || observed_state == (double)state;
}

/* Returns the total probability of the allowed states at `edge` of a Gaussian leaf. */
double spn_sum_allowed_states(const spn_pass_t *pass, size_t edge, size_t lane);

static inline const double *spn_get_root_log_likelihoods(const spn_pass_t *pass)
{
    return pass->log_likelihoods + spn_circuit_get_root(pass->circuit) * pass->width;
}
