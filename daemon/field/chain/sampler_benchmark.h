/* Compares samplers on one posterior, as in Hernández-Sánchez et al. (2019). Each starts from the
 * same draw of the prior, runs until equilibrium, and then makes a fixed number of draws.
 *
 * The default sampler first measures the equilibrium distribution. A sampler has reached it when
 * the log-posterior and the power in every bin stay within 4 standard deviations of their means. */
#pragma once

#include "field/chain/chain.h"

typedef struct {
    const chain_model_t *model;
    chain_input_t input; /* input.sampler is ignored */
    uint64_t seed;
    size_t draw_count;    /* after equilibrium */
    size_t max_gradients; /* per sampler, to reach equilibrium */
} chain_benchmark_config_t;

typedef struct {
    chain_benchmark_config_t config;
    execution_context_t execution;
    chain_summary_t *equilibrium;
    size_t gradient_count; /* total over all runs */
} chain_benchmark_t;

typedef struct {
    mcmc_settings_t sampler; /* as resolved by the model */

    /* The cost up to equilibrium or, if not `has_converged`, up to max_gradients. */
    bool has_converged;
    size_t iteration_count;
    size_t gradient_count;
    double seconds;

    /* Means over the draws or, if not `has_converged`, over all iterations. */
    double step_size; /* in the units of mcmc_settings_t */
    double acceptance;
    double gradients_per_iteration;

    /* Medians, in iterations; NaN if not `has_converged`. */
    double cell_correlation_length;
    double power_correlation_length;
} chain_benchmark_result_t;

/* Measures the equilibrium. Call chain_benchmark_release even on failure. */
[[nodiscard]] bool chain_benchmark_init(chain_benchmark_t *benchmark,
                                        const chain_benchmark_config_t *config,
                                        const execution_context_t *execution, error_info_t *error);
void chain_benchmark_release(chain_benchmark_t *benchmark);

[[nodiscard]] bool chain_benchmark_run_sampler(chain_benchmark_t *benchmark,
                                               const mcmc_settings_t *sampler,
                                               chain_benchmark_result_t *result,
                                               error_info_t *error);
