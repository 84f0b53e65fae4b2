/* BIRTH's replicas, and its descriptor for the chain driver. */
#include "field/models/birth/birth.h"

#include "common/macros.h"
#include "compute/random.h"
#include "field/forward/eulerian_fields.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"
#include "field/models/birth/evolution.h"
#include "field/models/birth/hmc_target.h"
#include "field/models/birth/posterior.h"

#include <stdlib.h>

constexpr uint64_t HMC_STREAM = 0; /* of an iteration's seed */

typedef struct {
    mesh_workspace_t workspace;
    const birth_posterior_t *posterior;
    uint64_t seed;
    uint64_t draw_seed;      /* of the last accepted iteration */
    mcmc_sampler_t *sampler; /* owned by the chain driver; nullptr unless HMC was requested */
    wiener_solver_t solver;
    birth_evolution_t evolution;
    bool is_evolved; /* the evolution runs on demand, once per draw */
} birth_replica_t;

/* Initialises `replica` in its workspace, which the caller has set. */
static void init_replica(birth_replica_t *replica, mesh_context_t *context)
{
    const birth_posterior_t *posterior = replica->posterior;
    wiener_init_solver(&replica->solver, &posterior->reconstruction.problem, context,
                       &replica->workspace);
    birth_init_evolution(&replica->evolution, &posterior->birth, &posterior->reconstruction,
                         context, &replica->workspace);
}

/* Only the mesh and the row counts are known before the catalogues are read. Returns a copy of
 * `outline` with the other properties set to need the most memory, for counting only. */
static survey_t make_worst_case_survey(const survey_t *outline)
{
    static float unread_masses[1];
    survey_t survey = *outline;
    survey.line_of_sight = LINE_OF_SIGHT_RADIAL;
    for (size_t i = 0; i < survey.sample_count; i++) {
        tracer_sample_t *sample = &survey.samples[i];
        sample->tracers.count = sample->tracers.table_row_count;
        sample->tracers.masses = unread_masses;
        sample->selection.free_parameter_count =
            survey.is_bounded ? SELECTION_MAX_FREE_PARAMETERS : 0;
    }
    return survey;
}

static size_t estimate_bytes(const chain_input_t *outline, size_t replica_count,
                             size_t *output_length)
{
    survey_t survey = make_worst_case_survey(outline->survey);
    chain_input_t input = *outline;
    input.survey = &survey;
    birth_posterior_t posterior = {.workspace = mesh_workspace_make(&survey.mesh, nullptr)};
    birth_init_posterior(&posterior, &input);
    birth_replica_t replica = {.workspace = mesh_workspace_make(&survey.mesh, nullptr),
                               .posterior = &posterior};
    init_replica(&replica, nullptr);

    size_t cell_count = mesh_get_cell_count(&survey.mesh);
    size_t replica_bytes = replica.workspace.byte_count;
    if (mcmc_has_explicit_settings(&input.sampler))
        replica_bytes += mcmc_hmc_estimate_bytes(cell_count);
    *output_length =
        BIRTH_LAGRANGIAN_POSITION * cell_count + 2 * birth_get_position_length(&survey);
    /* The reconstruction's temporary arrays are freed before the replicas are created. */
    size_t reconstruction_bytes = birth_estimate_iteration_bytes(&posterior.birth);
    return posterior.workspace.byte_count +
           MAX(reconstruction_bytes, replica_count * replica_bytes);
}

static void destroy_replica(void *replica)
{
    mesh_workspace_release(&((birth_replica_t *)replica)->workspace);
    free(replica);
}

static void *create_replica(const void *posterior, uint64_t seed, mesh_context_t *context,
                            error_info_t *error)
{
    birth_replica_t *replica = malloc(sizeof *replica);
    if (!replica) {
        error_set_no_memory(error);
        return nullptr;
    }
    *replica =
        (birth_replica_t){.workspace = mesh_workspace_make(&context->mesh, &context->backend),
                          .posterior = posterior,
                          .seed = seed};
    init_replica(replica, context);
    if (mesh_workspace_check(&replica->workspace, error))
        return replica;
    destroy_replica(replica);
    return nullptr;
}

/* Updates the log posterior from the solver's results. */
static void record_draw(birth_replica_t *replica, size_t iteration_index,
                        chain_iteration_t *iteration)
{
    const wiener_solver_t *solver = &replica->solver;
    double prior_term = mesh_compute_mode_norm(solver->context, solver->white_noise_modes);
    iteration->log_posterior = -(prior_term + solver->chi_squared) / 2;
    if (iteration->is_accepted)
        replica->draw_seed = random_derive_seed(replica->seed, iteration_index);
    replica->is_evolved = false;
}

static bool draw_constrained_realization(void *context, size_t iteration_index,
                                         chain_iteration_t *iteration, error_info_t *error)
{
    birth_replica_t *replica = context;
    uint64_t seed = random_derive_seed(replica->seed, iteration_index);
    if (!wiener_draw_realization(&replica->solver, seed, error))
        return false;
    *iteration = (chain_iteration_t){.is_accepted = true,
                                     .gradient_count = replica->solver.iteration_count + 1};
    record_draw(replica, iteration_index, iteration);
    return true;
}

static mcmc_target_t get_hmc_target(void *replica)
{
    return birth_make_hmc_target(&((birth_replica_t *)replica)->solver);
}

static mesh_field_t get_hmc_position(const birth_replica_t *replica)
{
    return (mesh_field_t){replica->sampler->hmc.current.position.data};
}

/* Starts from a draw of the prior. */
static void init_hmc_position(void *context, mcmc_sampler_t *sampler)
{
    birth_replica_t *replica = context;
    replica->sampler = sampler;
    mesh_draw_white_noise(replica->solver.context, replica->seed, get_hmc_position(replica));
}

static random_stream_t create_hmc_stream(uint64_t seed, size_t iteration_index)
{
    return random_create_stream(random_derive_seed(seed, iteration_index), HMC_STREAM);
}

static void finish_hmc_iteration(void *context, size_t iteration_index,
                                 chain_iteration_t *iteration)
{
    birth_replica_t *replica = context;
    wiener_evaluate_posterior(&replica->solver, get_hmc_position(replica), (mesh_field_t){});
    record_draw(replica, iteration_index, iteration);
}

static void serialize_replica(void *context, serializer_t *serializer)
{
    birth_replica_t *replica = context;
    serialize_value(serializer, replica->draw_seed);
    if (!replica->sampler)
        return;
    mcmc_serialize_adaptation(&replica->sampler->adaptation, serializer);
    mcmc_hmc_serialize_position(&replica->sampler->hmc,
                                mesh_get_cell_count(&replica->workspace.mesh), serializer);
}

static const float *get_output(void *context, size_t index, float *scratch)
{
    birth_replica_t *replica = context;
    birth_evolution_t *evolution = &replica->evolution;
    mesh_modes_t white_noise = replica->solver.white_noise_modes;
    if (index >= BIRTH_FINAL && !replica->is_evolved) {
        birth_evolve_draw(evolution, white_noise, replica->draw_seed);
        replica->is_evolved = true;
    }
    mesh_field_t field = mesh_wrap_field(scratch);
    switch (index) {
    case BIRTH_INITIAL:
        mesh_transform_inverse_filtered(evolution->context, white_noise,
                                        evolution->birth->sqrt_power, field);
        return scratch;
    case BIRTH_WHITE_NOISE:
        mesh_transform_inverse(evolution->context, white_noise, field);
        return scratch;
    case BIRTH_FINAL:
        eulerian_extract_density(evolution->context, evolution->matter, field);
        return scratch;
    case BIRTH_LAGRANGIAN_POSITION:
        return evolution->lagrangian_positions;
    case BIRTH_REAL_POSITION:
        return evolution->real_positions;
    default:
        eulerian_extract_velocity(evolution->context, evolution->matter, index - BIRTH_VELOCITY_X,
                                  field);
        return scratch;
    }
}

static const chain_hmc_hooks_t HMC_HOOKS = {
    .get_target = get_hmc_target,
    .init_position = init_hmc_position,
    .create_random_stream = create_hmc_stream,
    .finish_iteration = finish_hmc_iteration,
    .probe_correlation = 0.25,
};

const chain_model_t BIRTH_MODEL = {
    .revision = 1,
    .estimate_bytes = estimate_bytes,
    .prepare_posterior = birth_prepare_posterior,
    .serialize_posterior = birth_serialize_posterior,
    .restore_posterior = birth_restore_posterior,
    .destroy_posterior = birth_destroy_posterior,
    .create_replica = create_replica,
    .destroy_replica = destroy_replica,
    .run_iteration = draw_constrained_realization,
    .hmc = &HMC_HOOKS,
    .get_output = get_output,
    .serialize_replica = serialize_replica,
};
