/* The interface between a model and the chain driver.
 *
 * A model prepares a posterior, which is shared by all replicas and immutable, and holds the state
 * of each replica. It either draws samples itself or supplies a target for the driver's HMC
 * sampler. The driver monitors the first output, and records traces and running moments. A replica
 * must depend only on the posterior and its seed, and not on the number of threads. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "field/mesh/fft.h"
#include "sampler/sampler.h"

/* Receives each iteration of a posterior's preparation, for the live status. The preparation has
 * converged when `change` is below `tolerance`. */
typedef struct {
    void (*on_iteration)(void *context, double change, double tolerance); /* may be nullptr */
    void *context;
} chain_preparation_observer_t;

static inline void chain_report_preparation(chain_preparation_observer_t observer, double change,
                                            double tolerance)
{
    if (observer.on_iteration)
        observer.on_iteration(observer.context, change, tolerance);
}

/* The objects that it points to must outlive the posterior. */
typedef struct {
    const cosmology_t *cosmology;
    const linear_power_t *spectrum;
    const struct survey *survey; /* the box and its tracers */
    const void *options;         /* of a type that the model defines */
    mcmc_settings_t sampler;
    chain_preparation_observer_t observer;
} chain_input_t;

/* An array of floats that each draw produces. */
typedef struct {
    const char *name;
    const char *unit;
    const char *description;
    size_t length; /* 0 for a field on the mesh; otherwise at most 3 per catalogue row */
} chain_output_t;

/* A scalar that is fixed during preparation, and reported in the status and in file headers. */
typedef struct {
    const char *name;
    double value;
} chain_fitted_parameter_t;

constexpr size_t CHAIN_MAX_OUTPUTS = 16;
constexpr size_t CHAIN_MAX_PARAMETERS = 16;
constexpr size_t CHAIN_MAX_FITTED_PARAMETERS = 32;

/* The strings must outlive the posterior. */
typedef struct {
    mesh_t mesh;
    size_t output_count; /* outputs[0] is "initial", whose prior is the input's `spectrum`; one is
                            "final" */
    chain_output_t outputs[CHAIN_MAX_OUTPUTS];
    size_t parameter_count; /* sampled scalars, such as the bias */
    const char *parameters[CHAIN_MAX_PARAMETERS];
    size_t fitted_parameter_count;
    chain_fitted_parameter_t fitted_parameters[CHAIN_MAX_FITTED_PARAMETERS];
    size_t expected_warmup;  /* iterations; used only to estimate progress */
    mcmc_settings_t sampler; /* resolved; a nullptr `integrator` selects run_iteration over HMC */
    bool is_preparation_unconverged; /* it stopped at its iteration limit, above its tolerance */
} chain_layout_t;

/* The result of one iteration. The last four members are zero without HMC. */
typedef struct {
    bool is_warmup;   /* the iteration is not a draw; once false, it stays false */
    bool is_burn_in;  /* the part of warm-up before equilibrium */
    bool is_accepted; /* false only if every output is unchanged */
    double log_posterior;
    double parameters[CHAIN_MAX_PARAMETERS];
    size_t gradient_count; /* without HMC, the number of FFT pairs */
    bool is_divergent;
    double energy_error;
    double step_size;
    size_t step_count;
} chain_iteration_t;

/* Callbacks of a model that is sampled by HMC. The driver owns, runs and adapts the sampler. */
typedef struct {
    mcmc_target_t (*get_target)(void *replica);

    /* Sets an overdispersed initial position. The replica may keep `sampler`. */
    void (*init_position)(void *replica, mcmc_sampler_t *sampler);

    /* Returns the random stream of one iteration, given the replica's `seed`. Stored chains depend
     * on this mapping. */
    random_stream_t (*create_random_stream)(uint64_t seed, size_t iteration_index);

    /* Called after each transition to update the outputs and to set iteration->parameters. It may
     * also replace iteration->log_posterior, which is −U. */
    void (*finish_iteration)(void *replica, size_t iteration_index, chain_iteration_t *iteration);

    /* Optional: called after each warm-up iteration to adapt the mass matrix. */
    void (*adapt_mass)(void *replica, mcmc_mass_schedule_t schedule);

    /* The target autocorrelation of the monitored cells and modes per accepted transition. */
    double probe_correlation;
} chain_hmc_hooks_t;

typedef struct {
    /* Increase it whenever the same input gives another posterior or other outputs. A stored chain
     * of another revision stays readable, but cannot continue. */
    int revision;

    /* Returns the memory of the posterior and of `replica_count` replicas, including their
     * samplers. Sets `output_length` to the total length of the outputs of one draw. */
    size_t (*estimate_bytes)(const chain_input_t *input, size_t replica_count,
                             size_t *output_length);

    /* Returns the posterior and fills `layout`, which is zeroed. Must be deterministic, because it
     * runs again whenever a chain resumes without a stored posterior. */
    void *(*prepare_posterior)(const chain_input_t *input, const execution_context_t *execution,
                               chain_layout_t *layout, error_info_t *error);
    void (*destroy_posterior)(void *posterior);

    /* An optional pair, for a posterior that is expensive to prepare. serialize_posterior writes
     * its state, from arrays that stay valid as long as the posterior. restore_posterior has the
     * same result as prepare_posterior but reads that state from `stored`, and returns nullptr if
     * stored->has_failed. */
    void (*serialize_posterior)(void *posterior, serializer_t *serializer);
    void *(*restore_posterior)(const chain_input_t *input, const execution_context_t *execution,
                               serializer_t *stored, chain_layout_t *layout, error_info_t *error);

    /* `mesh_context` belongs to this replica and outlives it. The driver also uses it between
     * iterations. */
    void *(*create_replica)(const void *posterior, uint64_t seed, mesh_context_t *mesh_context,
                            error_info_t *error);
    void (*destroy_replica)(void *replica);

    /* Required if the layout can name an integrator. */
    const chain_hmc_hooks_t *hmc;

    /* Required if the layout can omit the integrator: makes one independent draw and fills the
     * zeroed `iteration`. `iteration_index` starts at 0 and includes warm-up. A long iteration
     * should call execution_check_cancellation and, if cancelled, leave its serialized state
     * unchanged. */
    bool (*run_iteration)(void *replica, size_t iteration_index, chain_iteration_t *iteration,
                          error_info_t *error);

    /* Returns an output of the last iteration: the replica's own array, or `scratch` after filling
     * it. `scratch` can hold the longest output. During warm-up `output_index` is always 0. */
    const float *(*get_output)(void *replica, size_t output_index, float *scratch);

    /* Writes the state that later iterations depend on, or reads it into a new replica. With HMC
     * this includes the sampler's adaptation and position, in an order that the model defines.
     * Optional if draws depend only on the seed and the iteration index. */
    void (*serialize_replica)(void *replica, serializer_t *serializer);
} chain_model_t;
