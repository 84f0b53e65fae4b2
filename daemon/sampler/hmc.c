/* Every kick and drift has the form p −= kick·∇U + spring·x, then x += drift·p.
 *
 * Without splitting, `spring` is zero. With splitting, a drift rotates (x, p) by an angle θ, as
 * three shears: spring = tan(θ/2), drift = sin θ, and the same spring again. Shears preserve volume
 * exactly even with rounded coefficients, whereas a rounded cosine and sine would change the energy
 * by about 1 per drift in 10⁷ dimensions. */
#include "sampler/hmc.h"

#include "compute/random.h"

#include <math.h>

/* Momentum elements per random stream. Seeded results depend on this value. */
constexpr size_t MOMENTUM_BLOCK_LENGTH = 1 << 13;
constexpr uint64_t METROPOLIS_STREAM = 0;
constexpr uint64_t FIRST_MOMENTUM_STREAM = 1;

constexpr double DIVERGENCE_THRESHOLD = 1000;

size_t mcmc_hmc_estimate_bytes(size_t dimension)
{
    return 5 * dimension * sizeof(float);
}

static bool allocate_point(const backend_t *backend, size_t dimension, mcmc_point_t *point)
{
    point->position = backend_allocate(backend, dimension);
    point->gradient = backend_allocate(backend, dimension);
    return point->position.data && point->gradient.data;
}

static void free_point(const backend_t *backend, const mcmc_point_t *point)
{
    backend_free(backend, point->position);
    backend_free(backend, point->gradient);
}

bool mcmc_hmc_init(mcmc_hmc_t *hmc, const mcmc_target_t *target, const backend_t *backend,
                   error_info_t *error)
{
    *hmc = (mcmc_hmc_t){.target = *target,
                        .backend = *backend,
                        .momentum = backend_allocate(backend, target->dimension)};
    return (hmc->momentum.data && allocate_point(backend, target->dimension, &hmc->current) &&
            allocate_point(backend, target->dimension, &hmc->proposal)) ||
           fail_no_memory(error);
}

void mcmc_hmc_release(mcmc_hmc_t *hmc)
{
    free_point(&hmc->backend, &hmc->current);
    free_point(&hmc->backend, &hmc->proposal);
    backend_free(&hmc->backend, hmc->momentum);
}

void mcmc_hmc_invalidate_gradient(mcmc_hmc_t *hmc)
{
    hmc->is_evaluated = false;
}

/* Sets point->gradient and point->potential from point->position. */
static void evaluate_point(const mcmc_target_t *target, mcmc_point_t *point)
{
    if (!target->evaluate_and_update) {
        point->potential =
            target->compute_gradient(target->context, point->position, point->gradient, true);
        return;
    }
    mcmc_update_t update = {.new_position = point->position.data,
                            .saved_gradient = point->gradient.data};
    mcmc_evaluation_t evaluation = {point->position.data, .is_final = true, .update = &update};
    point->potential = target->evaluate_and_update(target->context, &evaluation);
}

backend_vector_t mcmc_hmc_get_gradient(mcmc_hmc_t *hmc)
{
    if (!hmc->is_evaluated)
        evaluate_point(&hmc->target, &hmc->current);
    hmc->is_evaluated = true;
    return hmc->current.gradient;
}

static double compute_kinetic_energy(const mcmc_hmc_t *hmc)
{
    return backend_compute_dot(&hmc->backend, hmc->momentum, hmc->momentum) / 2;
}

/* Returns the coefficients of kick `kick_index` of `trajectory` and of the following drift. The
 * last kick of one integrator step is merged with the first kick of the next. */
static backend_step_t compute_coefficients(const mcmc_trajectory_t *trajectory, size_t kick_index)
{
    const mcmc_integrator_t *integrator = trajectory->integrator;
    size_t stage_count = integrator->stage_count;
    size_t stage = kick_index % stage_count;
    bool is_first = kick_index == 0;
    bool is_last = kick_index == stage_count * trajectory->step_count;
    double step_size = trajectory->step_size;
    double kick = integrator->kicks[stage] * (stage == 0 && !is_first && !is_last ? 2 : 1);
    double previous_drift =
        is_first ? 0 : step_size * integrator->drifts[(kick_index - 1) % stage_count];
    double drift = is_last ? 0 : step_size * integrator->drifts[stage];
    backend_step_t step = {.kick = (float)(kick * step_size), .drift = (float)drift};
    if (trajectory->is_split) {
        step.spring = (float)(tan(previous_drift / 2) + tan(drift / 2) - kick * step_size);
        step.drift = (float)sin(drift);
    }
    return step;
}

/* Evaluates the target at the proposal, and applies `step` to the proposal and the momentum.
 * proposal.gradient and proposal.potential are valid afterwards only if `is_final`. */
static void advance_proposal(mcmc_hmc_t *hmc, backend_step_t step, bool is_continuation,
                             bool is_final)
{
    const mcmc_target_t *target = &hmc->target;
    mcmc_point_t *proposal = &hmc->proposal;
    if (!target->evaluate_and_update) {
        proposal->potential = target->compute_gradient(target->context, proposal->position,
                                                       proposal->gradient, is_final);
        backend_kick_and_drift(&hmc->backend, step, proposal->gradient, proposal->position,
                               hmc->momentum, proposal->position);
        return;
    }
    mcmc_update_t update = {.step = step,
                            .position = proposal->position.data,
                            .new_position = proposal->position.data,
                            .momentum = hmc->momentum.data,
                            .saved_gradient = is_final ? proposal->gradient.data : nullptr};
    mcmc_evaluation_t evaluation = {proposal->position.data, is_continuation, is_final, &update};
    proposal->potential = target->evaluate_and_update(target->context, &evaluation);
}

bool mcmc_hmc_integrate_trajectory(mcmc_hmc_t *hmc, const mcmc_trajectory_t *trajectory,
                                   mcmc_transition_t *transition, error_info_t *error)
{
    size_t gradient_count = trajectory->integrator->stage_count * trajectory->step_count;
    *transition = (mcmc_transition_t){.typical_change = sqrt((double)hmc->target.dimension)};
    double initial_kinetic_energy = compute_kinetic_energy(hmc);
    backend_vector_t gradient = mcmc_hmc_get_gradient(hmc);
    backend_kick_and_drift(&hmc->backend, compute_coefficients(trajectory, 0), gradient,
                           hmc->current.position, hmc->momentum, hmc->proposal.position);
    for (size_t i = 1; i <= gradient_count; i++) {
        if (!execution_check_cancellation(&hmc->backend.execution, error))
            return false;
        advance_proposal(hmc, compute_coefficients(trajectory, i), i > 1, i == gradient_count);
    }
    transition->potential_change = hmc->proposal.potential - hmc->current.potential;
    transition->energy_error =
        transition->potential_change + compute_kinetic_energy(hmc) - initial_kinetic_energy;
    return true;
}

static void accept_proposal(mcmc_hmc_t *hmc)
{
    mcmc_point_t previous = hmc->current;
    hmc->current = hmc->proposal;
    hmc->proposal = previous;
}

bool mcmc_hmc_run_transition(mcmc_hmc_t *hmc, const mcmc_trajectory_t *trajectory, uint64_t seed,
                             mcmc_transition_t *transition, error_info_t *error)
{
    backend_fill_normal(&hmc->backend, seed, FIRST_MOMENTUM_STREAM, MOMENTUM_BLOCK_LENGTH,
                        hmc->momentum);
    if (hmc->target.project_momentum)
        hmc->target.project_momentum(hmc->target.context, hmc->momentum);
    if (!mcmc_hmc_integrate_trajectory(hmc, trajectory, transition, error))
        return false;

    double energy_error_tolerance = trajectory->tolerance * fabs(transition->potential_change);
    double scaled_error = transition->energy_error / (1 + energy_error_tolerance);
    transition->is_divergent = !isfinite(scaled_error) || scaled_error > DIVERGENCE_THRESHOLD;
    transition->effective_error = transition->is_divergent ? INFINITY : scaled_error;
    random_stream_t random = random_create_stream(seed, METROPOLIS_STREAM);
    transition->is_accepted = log(random_draw_uniform(&random)) < -transition->effective_error;
    if (transition->is_accepted)
        accept_proposal(hmc);
    transition->potential = hmc->current.potential;
    return true;
}

void mcmc_hmc_serialize_position(mcmc_hmc_t *hmc, size_t length, serializer_t *serializer)
{
    serialize_array(serializer, hmc->current.position.data, length);
    if (serializer->is_reading)
        mcmc_hmc_invalidate_gradient(hmc);
}
