#include "sampler/sampler.h"

bool mcmc_sampler_init(mcmc_sampler_t *sampler, const mcmc_settings_t *settings,
                       const mcmc_target_t *target, const backend_t *backend, error_info_t *error)
{
    return mcmc_hmc_init(&sampler->hmc, target, backend, error) &&
           mcmc_init_adaptation(&sampler->adaptation, settings, error);
}

void mcmc_sampler_release(mcmc_sampler_t *sampler)
{
    mcmc_hmc_release(&sampler->hmc);
}

bool mcmc_sampler_run_iteration(mcmc_sampler_t *sampler, random_stream_t random,
                                mcmc_iteration_t *iteration, error_info_t *error)
{
    mcmc_adaptation_t *adaptation = &sampler->adaptation;
    mcmc_trajectory_t trajectory = mcmc_propose_trajectory(adaptation, &random);
    *iteration = (mcmc_iteration_t){
        .is_warmup = mcmc_is_warming_up(adaptation),
        .is_burn_in = !mcmc_is_in_equilibrium(adaptation),
        .step_size = trajectory.step_size / trajectory.integrator->step_scale,
        .step_count = trajectory.step_count,
        .gradient_count = trajectory.step_count * trajectory.integrator->stage_count};
    if (!mcmc_hmc_run_transition(&sampler->hmc, &trajectory, random_draw_bits(&random),
                                 &iteration->transition, error))
        return false;
    if (iteration->is_warmup)
        mcmc_record_transition(adaptation, &iteration->transition);
    return true;
}

mcmc_mass_schedule_t mcmc_sampler_adapt(mcmc_sampler_t *sampler, const mcmc_probes_t *groups,
                                        size_t group_count, double target_correlation)
{
    mcmc_adaptation_t *adaptation = &sampler->adaptation;
    for (size_t i = 0; i < group_count; i++)
        mcmc_record_probes(adaptation, i, groups[i].values, groups[i].count, target_correlation);
    mcmc_mass_schedule_t schedule = {.is_transient = adaptation->phase == MCMC_PHASE_BURN_IN};
    schedule.is_update_due = mcmc_advance_adaptation(adaptation);
    schedule.is_in_equilibrium = mcmc_is_in_equilibrium(adaptation);
    return schedule;
}
