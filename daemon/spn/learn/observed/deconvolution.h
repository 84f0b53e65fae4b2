/* EM for a Gaussian mixture of true values, given measurements with errors, limits and a selection.
 *
 * This is extreme deconvolution (Bovy, Hogg and Roweis 2011), in which the rows that the selection
 * removed are missing data too. SQUAREM (Varadhan and Roland 2008) accelerates the iteration. */
#pragma once

#include "spn/learn/observed/measurements.h"

constexpr size_t SPN_MAX_DECONVOLVED_COMPONENTS = 12;

typedef struct {
    const spn_measurements_t *measurements;
    const uint32_t *rows; /* may repeat */
    size_t row_count;
    /* A mask of latents. If it is not 0, the components differ only in these, and share one linear
     * regression of the other latents on them, as in Kelly (2007). */
    uint64_t predictor_mask;
    double tolerance; /* the gain in log-likelihood per cycle at which the fit stops */
} spn_deconvolution_t;

/* Optimises `parameters`, which have the layout of those of `mixture`: a finalized sum of leaves
 * over all variables. Sets `*log_likelihood` to the weighted sum over the rows. */
[[nodiscard]] bool spn_deconvolve_mixture(const spn_deconvolution_t *problem,
                                          const spn_circuit_t *mixture, double *parameters,
                                          double *log_likelihood,
                                          const execution_context_t *execution,
                                          error_info_t *error);
