/* The uncertainty that a finite training set leaves in a model's answers.
 *
 * A replica is a model that the training set could have produced as well. The standard deviation
 * of a figure over the replicas is its uncertainty. A model of observed data stores bootstrap fits.
 * For any other, a replica is one member of the ensemble, with its weights and leaves drawn from
 * their conjugate posteriors given the expected number of rows at each node. */
#pragma once

#include "compute/execution.h"
#include "spn/query/posterior.h"

typedef struct {
    size_t count;
    spn_model_t *models[SPN_MAX_REPLICAS]; /* they borrow the variables' strings and levels */
} spn_replicas_t;

/* `observed_fraction` is that of the training rows which have the queried variables. Fails if
 * `model` has no record of its training set. Release `replicas` even on failure. */
[[nodiscard]] bool spn_replicas_create(spn_replicas_t *replicas, const spn_model_t *model,
                                       double observed_fraction,
                                       const execution_context_t *execution, error_info_t *error);
void spn_replicas_release(spn_replicas_t *replicas);

/* Estimates the number of training rows that satisfy the evidence of `posterior`, with each
 * continuous value widened by a quarter of its column's standard deviation. */
[[nodiscard]] bool spn_count_nearby_rows(const spn_posterior_t *posterior, double *row_count,
                                         error_info_t *error);
