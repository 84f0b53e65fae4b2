/* A model conditioned on any combination of values, ranges and sets.
 *
 * The evidence is a union of disjoint regions: a range may contain both levels and continuous
 * values, and a set of counts may contain several intervals. Each region has its own pass. */
#pragma once

#include "spn/circuit/model.h"
#include "spn/inference/evaluation.h"
#include "spn/query/condition.h"
#include "spn/query/marginal/marginal.h"

constexpr int SPN_MAX_REGIONS = 256;

typedef struct {
    spn_pass_t *pass;
    spn_block_t block;
    spn_factors_t *owned_factors;
    double weight;         /* posterior probability of the region */
    double relative_error; /* of its mass */
} spn_region_t;

typedef struct {
    const spn_model_t *model;
    const spn_condition_t *evidence; /* by variable; borrowed */
    size_t region_count;
    spn_region_t *regions;
    double log_mass;       /* of the evidence; a density in each event that is a point */
    double relative_error; /* of the mass */
    uint8_t *flags;        /* by variable: SPN_FLAG_ bits */
    arena_t arena;
} spn_posterior_t;

/* Impossible evidence gives a `log_mass` of -infinity. Release `posterior` even on failure. */
[[nodiscard]] bool spn_posterior_create(spn_posterior_t *posterior, const spn_model_t *model,
                                        const spn_condition_t *evidence, error_info_t *error);
void spn_posterior_release(spn_posterior_t *posterior);

/* Calls spn_posterior_create, and fails if `evidence` has probability zero. The field of that
 * error is "given.NAME" if the variable NAME causes it, and "given" otherwise. */
[[nodiscard]] bool spn_condition_on_evidence(spn_posterior_t *posterior, const spn_model_t *model,
                                             const spn_condition_t *evidence, error_info_t *error);

[[nodiscard]] bool spn_compute_marginal(const spn_posterior_t *posterior, size_t variable,
                                        spn_marginal_t *marginal, error_info_t *error);

typedef struct {
    double log_probability;
    double log_density;    /* equals `log_probability` unless the event fixes a continuous value */
    double standard_error; /* of the probability; 0 if no randomized quadrature was used */
} spn_probability_t;

[[nodiscard]] bool spn_compute_probability(const spn_posterior_t *posterior,
                                           const spn_condition_t *event, spn_probability_t *result,
                                           error_info_t *error);
