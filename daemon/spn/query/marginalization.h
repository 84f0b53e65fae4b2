/* A posterior with every variable marginalized out that is neither a target nor evidence, so that
 * the cost of sampling or scoring a few columns does not depend on the width of the model. */
#pragma once

#include "spn/query/posterior.h"

typedef struct {
    const spn_posterior_t *posterior; /* `reduced_posterior`, or the original if none is removed */
    size_t *targets;                  /* variable indices in `posterior->model` */

    spn_model_t *reduced_model;
    spn_posterior_t reduced_posterior;
    arena_t arena;
} spn_marginalization_t;

/* Borrows from `posterior` and its model. Release `marginalization` even on failure. */
[[nodiscard]] bool spn_marginalization_create(spn_marginalization_t *marginalization,
                                              const spn_posterior_t *posterior,
                                              const size_t *targets, size_t target_count,
                                              error_info_t *error);
void spn_marginalization_release(spn_marginalization_t *marginalization);
