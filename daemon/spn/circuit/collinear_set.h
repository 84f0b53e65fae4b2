/* Variables with exact linear relations between their latents, such as R200 and M200. A dependent
 * variable adds no information, and its rounding error would put the evidence thousands of
 * standard deviations off the relation, so it is ignored when its basis variables are given. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr int SPN_MAX_COLLINEAR = 64;

/* The maximum residual variance of a dependent variable, as a fraction of its variance. */
constexpr double SPN_COLLINEAR_TOLERANCE = 1e-5;

typedef struct {
    size_t count;
    uint32_t variables[SPN_MAX_COLLINEAR];
    double correlations[SPN_MAX_COLLINEAR][SPN_MAX_COLLINEAR];
} spn_collinear_set_t;

bool spn_is_collinear(const spn_collinear_set_t *collinear_set, size_t variable);

/* Returns the mask of the variables in `observed_mask` that earlier ones in that mask determine.
 * Bit i corresponds to collinear_set->variables[i]. */
uint64_t spn_find_dependent_variables(const spn_collinear_set_t *collinear_set,
                                      uint64_t observed_mask);
