#include "spn/gaussian/cholesky.h"

#include "common/macros.h"

#include <math.h>

/* Proceeds by columns, so that the dot products within a column are independent and can be
 * pipelined. */
bool spn_compute_cholesky(const double *matrix, size_t stride, const uint8_t *order, size_t size,
                          double *lower)
{
    bool is_positive_definite = true;
    for (size_t j = 0; j < size; j++) {
        size_t column = order ? order[j] : j;
        double inverse_pivot = 0;
        for (size_t i = j; i < size; i++) {
            double entry = matrix[(order ? order[i] : i) * stride + column];
            double sum = entry;
            for (size_t k = 0; k < j; k++)
                sum -= lower[i * size + k] * lower[j * size + k];
            if (i > j) {
                lower[i * size + j] = sum * inverse_pivot;
            } else {
                is_positive_definite &= sum > 0;
                lower[j * size + j] = sqrt(MAX(sum, 1e-16 * entry + 1e-300));
                inverse_pivot = 1 / lower[j * size + j];
            }
        }
    }
    return is_positive_definite;
}
