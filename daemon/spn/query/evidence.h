/* Partitions each condition into disjoint cases on the variable's state and latent. A region of
 * the posterior selects one case per variable. */
#pragma once

#include "spn/query/posterior.h"

typedef struct {
    spn_observation_kind_t kind;
    double low, high;
    double log_jacobian;
    const bool *allowed_states; /* nullptr for all */
} spn_evidence_case_t;

typedef struct {
    size_t count;
    spn_evidence_case_t *items;
} spn_evidence_cases_t;

/* Returns the cases by variable, allocated in `posterior->arena`, or nullptr if an allocation
 * fails. Also sets `posterior->flags`. */
spn_evidence_cases_t *spn_partition_evidence(spn_posterior_t *posterior);

/* Fills `block` with the cases that the mixed-radix digits of `region_index` select. Returns the
 * sum of the log Jacobians of its points, or NaN if an allocation fails. */
double spn_build_region_block(spn_posterior_t *posterior, const spn_evidence_cases_t *cases,
                              size_t region_index, spn_block_t *block);
