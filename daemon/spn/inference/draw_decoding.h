/* Conversion of draws to values that satisfy the model's bounds and the orders between its
 * variables. */
#pragma once

#include "spn/circuit/model.h"
#include "spn/inference/ancestral_sampling.h"

/* Converts the first `row_count` draws to values in place, for each variable that has `is_decoded`
 * set or is in an order. Sets `is_decoded` for the latter. */
void spn_draws_decode(spn_draws_t *draws, const spn_model_t *model, bool *is_decoded,
                      size_t row_count);

static inline double *spn_draws_get_column(const spn_draws_t *draws, size_t variable)
{
    return draws->values + variable * draws->capacity;
}

/* Replaces a decoded draw by the evidence `value`, which spn_draws_apply_orders will not change. */
void spn_draws_set_evidence(spn_draws_t *draws, size_t variable, size_t row, double value);

/* Reflects each decoded draw that violates an order about the other variable's value. Unlike
 * rejection, this leaves the distribution of the other variables unchanged. */
void spn_draws_apply_orders(spn_draws_t *draws, const spn_model_t *model, size_t row_count);
