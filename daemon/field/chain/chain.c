#include "field/chain/chain.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "field/survey/survey.h"

constexpr size_t ESTIMATED_TRACE_COLUMN_COUNT = 128;

/* Divergences raise a warning only if they reach this count and exceed this percentage of the
 * draws. */
constexpr size_t MIN_REPORTED_DIVERGENCES = 10;
constexpr size_t MAX_DIVERGENT_PERCENT = 5;

static size_t get_max_output_length(const survey_t *survey)
{
    size_t row_count = 0;
    for (size_t i = 0; i < survey->sample_count; i++)
        row_count += survey->samples[i].tracers.table_row_count;
    return MAX(mesh_get_cell_count(&survey->mesh), 3 * row_count);
}

size_t chain_estimate_bytes(const chain_model_t *model, const chain_input_t *input,
                            const mesh_t *mesh, size_t replica_count, size_t iteration_count)
{
    size_t output_length = 0;
    size_t model_bytes = model->estimate_bytes(input, replica_count, &output_length);
    bool are_draws_independent =
        model->run_iteration && !mcmc_has_explicit_settings(&input->sampler);
    size_t scratch_bytes = MIN(get_max_output_length(input->survey), output_length) * sizeof(float);
    size_t replica_bytes =
        chain_estimate_moments_bytes(output_length) / (are_draws_independent ? 2 : 1) +
        mesh_context_get_bytes(mesh) + scratch_bytes + mesh->shape[1] * sizeof(chain_bin_sums_t) +
        2 * iteration_count * ESTIMATED_TRACE_COLUMN_COUNT * sizeof(double);
    /* A sample is copied one output at a time before it is stored. */
    return model_bytes + mesh_get_mode_count(mesh) + scratch_bytes + replica_count * replica_bytes;
}

static chain_t make_empty_chain(const chain_model_t *model, const execution_context_t *execution)
{
    return (chain_t){.model = model, .execution = execution ? *execution : (execution_context_t){}};
}

bool chain_prepare(chain_t *chain, const chain_model_t *model, const chain_input_t *input,
                   const execution_context_t *execution, error_info_t *error)
{
    *chain = make_empty_chain(model, execution);
    chain->posterior = model->prepare_posterior(input, &chain->execution, &chain->layout, error);
    return chain->posterior &&
           chain_monitor_init(&chain->monitor, &chain->layout.mesh, input->spectrum, error);
}

bool chain_restore(chain_t *chain, const chain_model_t *model, const chain_input_t *input,
                   const execution_context_t *execution, serializer_t *stored, error_info_t *error)
{
    *chain = make_empty_chain(model, execution);
    chain->posterior =
        model->restore_posterior(input, &chain->execution, stored, &chain->layout, error);
    return chain->posterior &&
           chain_monitor_init(&chain->monitor, &chain->layout.mesh, input->spectrum, error);
}

void chain_release(chain_t *chain)
{
    if (chain->posterior)
        chain->model->destroy_posterior(chain->posterior);
    chain_monitor_release(&chain->monitor);
    *chain = (chain_t){};
}

static bool allocate_buffers(chain_replica_t *replica, error_info_t *error)
{
    const chain_layout_t *layout = &replica->chain->layout;
    size_t max_length = 0;
    for (size_t i = 0; i < layout->output_count; i++) {
        size_t length = chain_get_output_length(layout, i);
        replica->moments[i] =
            layout->sampler.integrator
                ? chain_allocate_moments(length, &replica->arena)
                : chain_allocate_partial_moments(CHAIN_STATISTIC_SD, length, &replica->arena);
        max_length = MAX(max_length, length);
    }
    replica->scratch = ARENA_NEW_ARRAY(&replica->arena, float, max_length);
    replica->bin_sums = ARENA_NEW_ARRAY(&replica->arena, chain_bin_sums_t, layout->mesh.shape[1]);
    return !replica->arena.failed || fail_no_memory(error);
}

static bool create_sampler(chain_replica_t *replica, error_info_t *error)
{
    const chain_t *chain = replica->chain;
    replica->sampler = ARENA_NEW_ARRAY(&replica->arena, mcmc_sampler_t, 1);
    if (!replica->sampler)
        return fail_no_memory(error);
    mcmc_target_t target = chain->model->hmc->get_target(replica->state);
    const backend_t *backend = &replica->mesh_context->backend;
    if (!mcmc_sampler_init(replica->sampler, &chain->layout.sampler, &target, backend, error))
        return false;
    chain->model->hmc->init_position(replica->state, replica->sampler);
    return true;
}

static bool init_replica(chain_replica_t *replica, error_info_t *error)
{
    const chain_t *chain = replica->chain;
    if (!allocate_buffers(replica, error))
        return false;
    replica->trace = chain_trace_create(&chain->layout, &chain->monitor, error);
    if (replica->trace)
        replica->mesh_context = mesh_context_create(&chain->layout.mesh, &chain->execution, error);
    if (replica->mesh_context)
        replica->state = chain->model->create_replica(chain->posterior, replica->seed,
                                                      replica->mesh_context, error);
    bool uses_hmc = chain->model->hmc && chain->layout.sampler.integrator;
    return replica->state && (!uses_hmc || create_sampler(replica, error));
}

chain_replica_t *chain_replica_create(const chain_t *chain, uint64_t seed, size_t replica_index,
                                      error_info_t *error)
{
    arena_t arena = {};
    chain_replica_t *replica = ARENA_NEW_ARRAY(&arena, chain_replica_t, 1);
    if (!replica) {
        error_set_no_memory(error);
        return nullptr;
    }
    *replica = (chain_replica_t){
        .arena = arena, .chain = chain, .seed = random_derive_seed(seed, replica_index)};
    if (init_replica(replica, error))
        return replica;
    chain_replica_destroy(replica);
    return nullptr;
}

void chain_replica_destroy(chain_replica_t *replica)
{
    if (!replica)
        return;
    if (replica->state)
        replica->chain->model->destroy_replica(replica->state);
    if (replica->sampler)
        mcmc_sampler_release(replica->sampler);
    mesh_context_destroy(replica->mesh_context);
    table_destroy(replica->trace);
    arena_release(&replica->arena);
}

const float *chain_replica_get_output(chain_replica_t *replica, size_t output_index)
{
    return replica->chain->model->get_output(replica->state, output_index, replica->scratch);
}

static bool run_hmc_iteration(chain_replica_t *replica, size_t iteration_index,
                              chain_iteration_t *iteration, error_info_t *error)
{
    const chain_hmc_hooks_t *hooks = replica->chain->model->hmc;
    random_stream_t random = hooks->create_random_stream(replica->seed, iteration_index);
    mcmc_iteration_t result;
    if (!mcmc_sampler_run_iteration(replica->sampler, random, &result, error))
        return false;
    *iteration = (chain_iteration_t){.is_warmup = result.is_warmup,
                                     .is_burn_in = result.is_burn_in,
                                     .is_accepted = result.transition.is_accepted,
                                     .log_posterior = -result.transition.potential,
                                     .gradient_count = result.gradient_count,
                                     .is_divergent = result.transition.is_divergent,
                                     .energy_error = result.transition.energy_error,
                                     .step_size = result.step_size,
                                     .step_count = result.step_count};
    hooks->finish_iteration(replica->state, iteration_index, iteration);
    return true;
}

static bool run_iteration(chain_replica_t *replica, chain_iteration_t *iteration,
                          error_info_t *error)
{
    size_t iteration_index = replica->trace->row_count;
    if (replica->sampler)
        return run_hmc_iteration(replica, iteration_index, iteration, error);
    return replica->chain->model->run_iteration(replica->state, iteration_index, iteration, error);
}

/* Uses the monitored cells and modes as the two probe groups. */
static void adapt_sampler(chain_replica_t *replica, const double *monitored_values)
{
    const chain_hmc_hooks_t *hooks = replica->chain->model->hmc;
    const double *cells = monitored_values + replica->chain->monitor.k_bins->count;
    const mcmc_probes_t groups[] = {
        {cells, CHAIN_MONITOR_CELL_COUNT},
        {cells + CHAIN_MONITOR_CELL_COUNT, 2 * CHAIN_MONITOR_MODE_COUNT}};
    mcmc_mass_schedule_t schedule =
        mcmc_sampler_adapt(replica->sampler, groups, ARRAY_SIZE(groups), hooks->probe_correlation);
    if (hooks->adapt_mass)
        hooks->adapt_mass(replica->state, schedule);
}

static void warn_if_often_divergent(const chain_replica_t *replica)
{
    size_t warmup_count = chain_trace_count_warmup(replica->trace);
    size_t draw_count = replica->trace->row_count - warmup_count;
    size_t divergence_count =
        chain_trace_sum_column(replica->trace, CHAIN_TRACE_DIVERGENT, warmup_count);
    if (divergence_count >= MIN_REPORTED_DIVERGENCES &&
        100 * divergence_count > MAX_DIVERGENT_PERCENT * draw_count)
        execution_warn(&replica->chain->execution, "divergent_transitions",
                       "over %zu%% of a replica's transitions diverged after warm-up; use a "
                       "smaller \"sampler.step\" or a higher \"sampler.target_acceptance\"",
                       MAX_DIVERGENT_PERCENT);
}

bool chain_replica_iterate(chain_replica_t *replica, error_info_t *error)
{
    const chain_t *chain = replica->chain;
    chain_iteration_t iteration = {};
    if (!execution_check_cancellation(&chain->execution, error) ||
        !run_iteration(replica, &iteration, error))
        return false;

    double monitored_values[CHAIN_MONITOR_MAX_VALUES];
    const float *initial_field = chain_replica_get_output(replica, 0);
    chain_monitor_measure(&chain->monitor, replica->mesh_context, initial_field, replica->bin_sums,
                          monitored_values);
    if (!chain_trace_append(replica->trace, &iteration, chain->layout.parameter_count,
                            monitored_values, error))
        return false;

    if (iteration.is_divergent && !iteration.is_warmup)
        warn_if_often_divergent(replica);
    if (iteration.is_warmup && replica->sampler)
        adapt_sampler(replica, monitored_values);
    for (size_t i = 0; !iteration.is_warmup && i < chain->layout.output_count; i++)
        chain_update_moments(&replica->moments[i],
                             i ? chain_replica_get_output(replica, i) : initial_field,
                             &chain->execution);
    return true;
}

void chain_replica_serialize_state(chain_replica_t *replica, serializer_t *serializer)
{
    if (replica->chain->model->serialize_replica)
        replica->chain->model->serialize_replica(replica->state, serializer);
}

typedef struct {
    chain_replica_t *const *replicas;
    const size_t *target_draw_counts;
    double seconds_per_replica;
    error_info_t errors[CHAIN_MAX_REPLICAS];
} advance_task_t;

static void advance_replica(void *context, size_t index, size_t /*thread_index*/)
{
    advance_task_t *task = context;
    chain_replica_t *replica = task->replicas[index];
    double deadline = get_monotonic_time() + task->seconds_per_replica;
    while (chain_replica_get_draw_count(replica) < task->target_draw_counts[index])
        if (!chain_replica_iterate(replica, &task->errors[index]) ||
            get_monotonic_time() >= deadline)
            break;
}

bool chain_advance_replicas(chain_replica_t *const *replicas, size_t replica_count,
                            const size_t *target_draw_counts, double max_seconds,
                            error_info_t *error)
{
    const execution_context_t *execution = &replicas[0]->chain->execution;
    size_t replicas_per_thread = DIV_ROUND_UP(replica_count, execution_get_thread_count(execution));
    advance_task_t task = {.replicas = replicas,
                           .target_draw_counts = target_draw_counts,
                           .seconds_per_replica = max_seconds / (double)replicas_per_thread};
    parallel_for(execution, replica_count, advance_replica, &task);

    /* Any other error takes precedence over ERROR_CANCELLED. */
    const error_info_t *reported_error = nullptr;
    for (size_t i = 0; i < replica_count; i++)
        if (task.errors[i].code != ERROR_NONE &&
            (!reported_error || reported_error->code == ERROR_CANCELLED))
            reported_error = &task.errors[i];
    if (reported_error)
        *error = *reported_error;
    return !reported_error;
}

chain_trace_set_t chain_collect_draws(chain_replica_t *const *replicas, size_t replica_count)
{
    chain_trace_set_t set = {};
    for (size_t i = 0; i < replica_count; i++)
        chain_trace_set_add(&set, replicas[i]->trace, chain_trace_count_warmup(replicas[i]->trace));
    return set;
}
