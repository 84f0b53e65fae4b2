/* Cholesky factors of the Gaussian leaves for one pattern: an observation kind per variable.
 *
 * A leaf's latents are permuted into the order points, intervals, unobserved, and its covariance
 * is factorized as L L'. Then z = mean + L e for independent standard normals e, the whitened
 * coordinates. Points determine the first e by forward substitution, intervals truncate the next,
 * and the rest are unconstrained, so one factor gives densities, conditionals, draws and EM
 * statistics. */
#pragma once

#include "spn/circuit/circuit.h"

/* How a variable's latent is observed. */
typedef enum : uint8_t {
    SPN_OBSERVED_NONE,
    SPN_OBSERVED_POINT,
    SPN_OBSERVED_INTERVAL,
    SPN_OBSERVED_MIXED, /* differs between lanes (missing_values.h); factorized as a point */
} spn_observation_kind_t;

typedef struct {
    /* Bit masks by position: [0] for points and [1] for intervals. SPN_OBSERVED_MIXED sets both. */
    uint64_t pattern[2];
    bool is_current;
    uint8_t point_count, interval_count;
    double log_normalizer; /* of the density of the points */
    uint8_t *steps;        /* by position: the inverse permutation of `positions` */

    /* Indexed by step of the factorization. */
    uint32_t *variables;
    uint8_t *positions;
    double *mean;
    double *inverse_diagonal;
    double *residual_variances; /* conditional on the latents of all points and intervals */
    double *lower;              /* L, row major */
    double *precision;          /* the inverse covariance; set only for SPN_OBSERVED_MIXED */
} spn_leaf_factor_t;

typedef struct {
    const spn_circuit_t *circuit;
    spn_leaf_factor_t *leaves;       /* by node */
    spn_observation_kind_t *pattern; /* by variable; valid if `is_current` */
    bool is_current;
    size_t max_interval_count; /* over all leaves */
    arena_t arena;
} spn_factors_t;

/* Patterns with SPN_OBSERVED_MIXED require `has_precisions`. */
[[nodiscard]] spn_factors_t *spn_factors_create(const spn_circuit_t *circuit, bool has_precisions,
                                                error_info_t *error);
void spn_factors_destroy(spn_factors_t *factors);

bool spn_factors_match(const spn_factors_t *factors, const spn_observation_kind_t *pattern);
bool spn_factors_match_leaf(const spn_factors_t *factors, size_t node,
                            const spn_observation_kind_t *pattern);

/* These refactorize a leaf only if `pattern` has changed for one of its variables. */
void spn_factors_update(spn_factors_t *factors, const spn_observation_kind_t *pattern);
void spn_factors_update_leaf(spn_factors_t *factors, size_t node,
                             const spn_observation_kind_t *pattern);

/* Call after changing the circuit's parameters. */
void spn_factors_invalidate(spn_factors_t *factors);
