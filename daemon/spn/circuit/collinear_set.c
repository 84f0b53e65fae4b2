#include "spn/circuit/collinear_set.h"

#include <math.h>

bool spn_is_collinear(const spn_collinear_set_t *collinear_set, size_t variable)
{
    for (size_t i = 0; i < collinear_set->count; i++)
        if (collinear_set->variables[i] == variable)
            return true;
    return false;
}

/* A Cholesky factorization of the correlations that skips each variable whose residual variance is
 * at most SPN_COLLINEAR_TOLERANCE. */
uint64_t spn_find_dependent_variables(const spn_collinear_set_t *collinear_set,
                                      uint64_t observed_mask)
{
    double lower[SPN_MAX_COLLINEAR][SPN_MAX_COLLINEAR];
    uint8_t basis_variables[SPN_MAX_COLLINEAR];
    size_t basis_count = 0;
    uint64_t dependent_mask = 0;
    for (size_t i = 0; i < collinear_set->count; i++) {
        if (!(observed_mask >> i & 1))
            continue;
        double *row = lower[basis_count];
        double residual_variance = 1;
        for (size_t j = 0; j < basis_count; j++) {
            row[j] = collinear_set->correlations[i][basis_variables[j]];
            for (size_t k = 0; k < j; k++)
                row[j] -= row[k] * lower[j][k];
            row[j] /= lower[j][j];
            residual_variance -= row[j] * row[j];
        }
        if (residual_variance > SPN_COLLINEAR_TOLERANCE) {
            row[basis_count] = sqrt(residual_variance);
            basis_variables[basis_count++] = i;
        } else {
            dependent_mask |= UINT64_C(1) << i;
        }
    }
    return dependent_mask;
}
