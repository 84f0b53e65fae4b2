#include "field/models/lognormal/chain_state.h"

#include "compute/simd.h"
#include "field/mesh/gaussian_field.h"

#include <stdlib.h>

/* Standard deviation of a replica's initial ln b or ln N̄ about the initial estimate. */
constexpr double INITIAL_PARAMETER_SD = 0.03;

typedef struct {
    const lognormal_problem_t *problem;
    uint64_t seed;
    lognormal_target_t target;
    mcmc_sampler_t *sampler;           /* owned by the driver */
    mesh_workspace_t warmup_workspace; /* owns the arrays of `curvature` */
    lognormal_curvature_t curvature;   /* zeroed after warm-up */
} lognormal_replica_t;

static lognormal_curvature_t allocate_curvature(mesh_workspace_t *workspace, bool needs_bias_term)
{
    lognormal_curvature_t curvature = {.field = mesh_allocate_field(workspace).data};
    if (needs_bias_term)
        curvature.field_bias = mesh_allocate_field(workspace).data;
    return curvature;
}

size_t lognormal_estimate_replica_bytes(const mesh_t *mesh, const lognormal_mass_t *mass)
{
    mesh_workspace_t warmup_workspace = mesh_workspace_make(mesh, nullptr);
    allocate_curvature(&warmup_workspace, mass->has_cell_coordinates);
    return lognormal_estimate_target_bytes(mesh, mass) + warmup_workspace.byte_count;
}

static bool allocate_state(lognormal_replica_t *replica, mesh_context_t *mesh_context,
                           error_info_t *error)
{
    const lognormal_posterior_t *posterior = &replica->problem->posterior;
    const lognormal_mass_t *mass = replica->problem->mass;
    replica->warmup_workspace = mesh_workspace_make(&posterior->mesh, &mesh_context->backend);
    replica->curvature =
        allocate_curvature(&replica->warmup_workspace,
                           mass->has_cell_coordinates && posterior->is_sampled[LOGNORMAL_LOG_BIAS]);
    return mesh_workspace_check(&replica->warmup_workspace, error) &&
           lognormal_target_init(&replica->target, posterior, mass, mesh_context, error);
}

void *lognormal_replica_create(const void *problem, uint64_t seed, mesh_context_t *mesh_context,
                               error_info_t *error)
{
    lognormal_replica_t *replica = malloc(sizeof *replica);
    if (!replica) {
        error_set_no_memory(error);
        return nullptr;
    }
    *replica = (lognormal_replica_t){.problem = problem, .seed = seed};
    if (allocate_state(replica, mesh_context, error))
        return replica;
    lognormal_replica_destroy(replica);
    return nullptr;
}

void lognormal_replica_destroy(void *context)
{
    lognormal_replica_t *replica = context;
    lognormal_target_release(&replica->target);
    mesh_workspace_release(&replica->warmup_workspace);
    free(replica);
}

typedef struct {
    const lognormal_replica_t *replica;
    lognormal_rate_t rate;
    float model_weight;
} curvature_task_t;

static void accumulate_plane_curvature(void *context, size_t x, size_t /*thread_index*/)
{
    const curvature_task_t *task = context;
    const lognormal_target_t *target = &task->replica->target;
    lognormal_accumulate_curvature(target->posterior, task->rate, x,
                                   target->field + x * target->plane_cell_count, task->model_weight,
                                   &task->replica->curvature);
}

/* Adds the current state to the mean curvature or, if `is_transient`, replaces the mean with it. */
static void measure_curvature(lognormal_replica_t *replica, bool is_transient)
{
    const lognormal_posterior_t *posterior = &replica->problem->posterior;
    double parameters[LOGNORMAL_PARAMETER_COUNT];
    lognormal_get_parameters(&replica->target, parameters);
    curvature_task_t task = {replica, lognormal_get_rate(posterior, parameters),
                             .model_weight = is_transient ? 0.5F : 1};
    replica->curvature.draw_count = is_transient ? 1 : replica->curvature.draw_count + 1;
    parallel_for(mesh_context_get_execution(replica->target.mesh_context), posterior->mesh.shape[0],
                 accumulate_plane_curvature, &task);
}

static mcmc_target_t get_target(void *context)
{
    lognormal_replica_t *replica = context;
    return lognormal_make_mcmc_target(&replica->target);
}

/* Draws the field from the prior, which is wider than the posterior in every direction. */
static void draw_initial_state(void *context, mcmc_sampler_t *sampler)
{
    lognormal_replica_t *replica = context;
    const lognormal_posterior_t *posterior = &replica->problem->posterior;
    lognormal_target_t *target = &replica->target;
    replica->sampler = sampler;
    target->hmc = &sampler->hmc;
    random_stream_t random = random_create_stream(replica->seed, 0);
    mesh_draw_gaussian_field(target->mesh_context, mesh_wrap_kernel(posterior->power),
                             random_draw_bits(&random), mesh_wrap_field(target->field));
    for (size_t i = 0; i < LOGNORMAL_PARAMETER_COUNT; i++)
        if (posterior->is_sampled[i])
            target->parameter_centres[i] += INITIAL_PARAMETER_SD * random_draw_normal(&random);
    measure_curvature(replica, true);
    lognormal_update_mass(target, &replica->curvature, false);
}

/* Stream 0 belongs to draw_initial_state. */
static random_stream_t create_iteration_stream(uint64_t seed, size_t iteration_index)
{
    return random_create_stream(seed, iteration_index + 1);
}

/* Reports whichever are sampled of the bias and the mean density, in (h/Mpc)³. */
static void finish_iteration(void *context, size_t /*iteration_index*/,
                             chain_iteration_t *iteration)
{
    lognormal_replica_t *replica = context;
    const lognormal_problem_t *problem = replica->problem;
    if (iteration->is_accepted)
        lognormal_accept_proposal(&replica->target);
    double parameters[LOGNORMAL_PARAMETER_COUNT];
    lognormal_get_parameters(&replica->target, parameters);
    size_t count = 0;
    if (problem->posterior.is_sampled[LOGNORMAL_LOG_BIAS])
        iteration->parameters[count++] = exp(parameters[LOGNORMAL_LOG_BIAS]);
    if (problem->posterior.is_sampled[LOGNORMAL_LOG_MEAN_COUNT])
        iteration->parameters[count] =
            exp(parameters[LOGNORMAL_LOG_MEAN_COUNT]) / problem->count_per_density;
}

static void release_curvature_after_warmup(lognormal_replica_t *replica)
{
    if (mcmc_is_warming_up(&replica->sampler->adaptation))
        return;
    mesh_workspace_release(&replica->warmup_workspace);
    replica->curvature = (lognormal_curvature_t){};
}

static void adapt_mass(void *context, mcmc_mass_schedule_t schedule)
{
    lognormal_replica_t *replica = context;
    measure_curvature(replica, schedule.is_transient);
    /* The parameters are fixed before equilibrium, because the bias would converge to zero while
     * the field is uncorrelated with the tracers. */
    if (schedule.is_update_due)
        lognormal_update_mass(&replica->target, &replica->curvature, schedule.is_in_equilibrium);
    release_curvature_after_warmup(replica);
}

const chain_hmc_hooks_t LOGNORMAL_HMC_HOOKS = {
    .get_target = get_target,
    .init_position = draw_initial_state,
    .create_random_stream = create_iteration_stream,
    .finish_iteration = finish_iteration,
    .adapt_mass = adapt_mass,
    .probe_correlation = 0.2,
};

VECTORISED const float *lognormal_replica_get_output(void *context, size_t output_index,
                                                     float *scratch)
{
    const lognormal_replica_t *replica = context;
    const float *field = replica->target.field;
    size_t cell_count = mesh_get_cell_count(&replica->problem->posterior.mesh);
    float inverse_growth = (float)(1 / replica->problem->growth);
    float half_variance = (float)(replica->problem->posterior.variance / 2);
    if (output_index == 0) {
        for (size_t i = 0; i < cell_count; i++)
            scratch[i] = inverse_growth * field[i];
    } else {
#pragma omp simd
        for (size_t i = 0; i < cell_count; i++)
            scratch[i] = expf(field[i] - half_variance) - 1;
    }
    return scratch;
}

void lognormal_replica_serialize(void *context, serializer_t *serializer)
{
    lognormal_replica_t *replica = context;
    mcmc_serialize_adaptation(&replica->sampler->adaptation, serializer);
    lognormal_target_serialize(&replica->target, serializer);
    release_curvature_after_warmup(replica);
    lognormal_curvature_t *curvature = &replica->curvature;
    size_t cell_count = mesh_get_cell_count(&replica->problem->posterior.mesh);
    serialize_value(serializer, curvature->draw_count);
    serialize_array(serializer, curvature->field, curvature->field ? cell_count : 0);
    serialize_array(serializer, curvature->field_bias, curvature->field_bias ? cell_count : 0);
}
