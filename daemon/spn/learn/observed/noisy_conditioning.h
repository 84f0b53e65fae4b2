/* A Gaussian conditioned on noisy measurements, by one Kalman update each. Points with Gaussian
 * noise are exact. Other measurements follow them and are moment matched, which is exact for one.
 */
#pragma once

#include "spn/learn/observed/measurements.h"

/* `moments` is mean[d] and covariance[d][d], as in a leaf, and is updated in place. `cells` has one
 * element per latent of `measurements`. Returns their log-likelihood. */
double spn_condition_on_measurements(const spn_measurements_t *measurements,
                                     const spn_measurement_t *cells, double *moments);
