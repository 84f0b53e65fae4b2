/* Cholesky factorization of small matrices, with a permutation and a lower bound on the pivots. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Factorizes the rows and columns `order` (nullptr for all) of the symmetric `matrix` into
 * lower[size][size]. Returns false if a pivot is not positive. Each pivot is clamped to at least
 * 1e-16 times its diagonal entry plus 1e-300, so `lower` is still usable. */
bool spn_compute_cholesky(const double *matrix, size_t stride, const uint8_t *order, size_t size,
                          double *lower);
