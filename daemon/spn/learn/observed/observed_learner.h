/* The learner for observed data. It grows deconvolved mixtures by splitting components, both with
 * one regression that all components share and with free components, and keeps the one with the
 * best BIC. A shared regression is what constrains a relation beyond a cut or below the limits. */
#pragma once

#include "spn/learn/observed/measurements.h"

/* Sets the circuit of `model` and its bootstrap replicas. `rows` is a random permutation of the
 * rows. */
[[nodiscard]] bool spn_learn_observed_model(spn_model_t *model,
                                            const spn_measurements_t *measurements,
                                            const uint32_t *rows, size_t max_components,
                                            uint64_t seed, const execution_context_t *execution,
                                            error_info_t *error);
