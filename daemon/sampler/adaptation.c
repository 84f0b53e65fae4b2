#include "sampler/adaptation.h"

#include "common/macros.h"

#include <math.h>
#include <string.h>

constexpr size_t MAX_TRAJECTORY_GRADIENTS = 2048; /* unless the user fixes step_count */
constexpr size_t BURN_IN_MAX_GRADIENTS = 100;     /* per trajectory */
constexpr uint64_t BURN_IN_REVERSALS = 2;
constexpr uint64_t BURN_IN_MAX_ITERATIONS = 200;
constexpr uint64_t WINDOW_ITERATIONS = 16;
constexpr uint64_t MIN_WINDOWS = 2;
constexpr uint64_t MAX_WINDOWS = 10;
constexpr uint64_t MIN_WINDOW_SAMPLES = 6;
constexpr uint64_t STEP_SIZE_PHASE_ITERATIONS = 24;

/* In equilibrium, |ΔU| is below this multiple of mcmc_transition_t.typical_change. */
constexpr double EQUILIBRIUM_CHANGE_FACTOR = 3;
constexpr double BURN_IN_TOLERANCE = 0.02;
constexpr double BURN_IN_ACCEPTANCE = 0.6;
constexpr double BURN_IN_GAIN = 0.8;
constexpr double STEP_JITTER = 0.1;
constexpr double MIN_TIME_JITTER = 0.3;
/* The range of jittered integration times always extends down to this value. */
constexpr double MAX_LOWER_TIME_BOUND = 1.2;
constexpr double MIN_STEP_SIZE = 1e-9;

bool mcmc_init_adaptation(mcmc_adaptation_t *adaptation, const mcmc_settings_t *settings,
                          error_info_t *error)
{
    /* A quarter period maps a unit Gaussian to an independent draw. */
    *adaptation = (mcmc_adaptation_t){.settings = *settings, .integration_time = M_PI_2};
    if (!mcmc_build_integrator(&adaptation->integrator, settings->integrator,
                               settings->repeat_count, error))
        return false;
    adaptation->step_size = settings->step_size > 0
                                ? settings->step_size * adaptation->integrator.step_scale
                                : fmin(0.06 * (double)adaptation->integrator.stage_count, 0.5);
    /* At a higher order, a smaller energy error needs fewer additional steps. */
    if (settings->target_acceptance == 0)
        adaptation->settings.target_acceptance = adaptation->integrator.order > 2 ? 0.85 : 0.78;
    return true;
}

/* Returns a uniform value in [1 − half_width, 1 + half_width]. Jitter prevents resonance between
 * the trajectory and a mode's period. */
static double draw_jitter(random_stream_t *random, double half_width)
{
    return 1 + half_width * (2 * random_draw_uniform(random) - 1);
}

/* Most modes return to their initial amplitude after a time π, so long integration times get a
 * wider jitter. */
static double draw_integration_time(const mcmc_adaptation_t *adaptation, random_stream_t *random)
{
    double half_width =
        fmax(MIN_TIME_JITTER, 1 - MAX_LOWER_TIME_BOUND / adaptation->integration_time);
    return adaptation->integration_time * draw_jitter(random, half_width);
}

static size_t draw_step_count(const mcmc_adaptation_t *adaptation, double integration_time,
                              random_stream_t *random)
{
    size_t max_gradients =
        adaptation->phase == MCMC_PHASE_BURN_IN ? BURN_IN_MAX_GRADIENTS : MAX_TRAJECTORY_GRADIENTS;
    double max_step_count =
        floor((double)max_gradients / (double)adaptation->integrator.stage_count);
    return (size_t)fmax(1, fmin(max_step_count, floor(integration_time / adaptation->step_size +
                                                      random_draw_uniform(random))));
}

mcmc_trajectory_t mcmc_propose_trajectory(const mcmc_adaptation_t *adaptation,
                                          random_stream_t *random)
{
    const mcmc_settings_t *settings = &adaptation->settings;
    bool is_step_adaptive = settings->step_size == 0;
    double integration_time = draw_integration_time(adaptation, random);
    mcmc_trajectory_t trajectory = {
        .integrator = &adaptation->integrator,
        .is_split = settings->split == MCMC_SPLIT_ON,
        .step_size = adaptation->step_size,
        .step_count = settings->step_count ? settings->step_count
                                           : draw_step_count(adaptation, integration_time, random),
        .tolerance =
            is_step_adaptive && adaptation->phase == MCMC_PHASE_BURN_IN ? BURN_IN_TOLERANCE : 0};
    if (settings->randomise) {
        trajectory.step_size *= random_draw_uniform(random);
        trajectory.step_count = 1 + random_draw_index(random, trajectory.step_count);
    } else if (is_step_adaptive) {
        trajectory.step_size =
            fmin(trajectory.step_size * draw_jitter(random, STEP_JITTER), integration_time);
    }
    return trajectory;
}

/* Robbins-Monro update of ln(step_size). In equilibrium, 2 / (1 + exp |energy_error|) has the same
 * mean as the acceptance probability and a lower variance. */
static void adapt_step_size(mcmc_adaptation_t *adaptation, double energy_error)
{
    bool is_burn_in = adaptation->phase == MCMC_PHASE_BURN_IN;
    double target_acceptance =
        is_burn_in ? BURN_IN_ACCEPTANCE : adaptation->settings.target_acceptance;
    double gain = is_burn_in ? BURN_IN_GAIN : 2 / (3 + adaptation->step_update_count++);
    double step_size =
        adaptation->step_size * exp(gain * (2 / (1 + exp(fabs(energy_error))) - target_acceptance));
    adaptation->step_size =
        fmax(MIN_STEP_SIZE, fmin(step_size, fmin(adaptation->integration_time, M_PI_2)));
}

void mcmc_record_transition(mcmc_adaptation_t *adaptation, const mcmc_transition_t *transition)
{
    if (adaptation->settings.step_size == 0)
        adapt_step_size(adaptation, transition->effective_error);
    adaptation->was_accepted = transition->is_accepted;
    if (!transition->is_accepted)
        return;
    adaptation->reversal_count += transition->potential_change * adaptation->last_change < 0;
    adaptation->last_change = transition->potential_change;
    if (adaptation->phase == MCMC_PHASE_EQUILIBRATION &&
        fabs(transition->potential_change) > EQUILIBRIUM_CHANGE_FACTOR * transition->typical_change)
        adaptation->reversal_count = 0;
    adaptation->net_change += transition->potential_change;
    adaptation->gross_change += fabs(transition->potential_change);
}

void mcmc_record_probes(mcmc_adaptation_t *adaptation, size_t group_index, const double *probes,
                        size_t probe_count, double target_correlation)
{
    if (adaptation->phase != MCMC_PHASE_WINDOWS || !adaptation->was_accepted)
        return;
    mcmc_probe_group_t *group = &adaptation->groups[group_index];
    group->probe_count = MIN(probe_count, MCMC_MAX_PROBES);
    group->target_correlation = target_correlation;
    group->sample_count++;
    for (size_t i = 0; i < group->probe_count; i++) {
        double jump = group->sample_count > 1 ? probes[i] - group->previous[i] : 0;
        double deviation = probes[i] - group->mean[i];
        group->previous[i] = probes[i];
        group->mean[i] += deviation / (double)group->sample_count;
        group->squared_jumps += jump * jump;
        group->squared_deviations += deviation * (probes[i] - group->mean[i]);
    }
}

/* Returns the factor on the integration time that gives `group` its target correlation. A mode that
 * rotates by θ per transition has the correlation cos θ. squared_jumps / (2 squared_deviations)
 * estimates 1 − cos θ, with a bias from the finite window: a random walk (θ → 0) gives 3 /
 * (sample_count + 1). */
static double estimate_time_factor(const mcmc_probe_group_t *group)
{
    double random_walk_ratio = 3 / ((double)group->sample_count + 1);
    double ratio = (group->squared_jumps / (2 * group->squared_deviations) - random_walk_ratio) /
                   (1 - random_walk_ratio);
    return acos(group->target_correlation) / acos(1 - fmin(fmax(ratio, 1e-3), 2));
}

/* Rescales integration_time for the slowest probe group. Returns true if the factor was close to
 * 1. */
static bool adapt_integration_time(mcmc_adaptation_t *adaptation)
{
    double factor = 0;
    for (size_t group_index = 0; group_index < MCMC_MAX_PROBE_GROUPS; group_index++) {
        const mcmc_probe_group_t *group = &adaptation->groups[group_index];
        if (group->sample_count >= MIN_WINDOW_SAMPLES && group->squared_deviations > 0)
            factor = fmax(factor, estimate_time_factor(group));
    }
    if (factor == 0)
        return false;
    double max_time = adaptation->step_size * MAX_TRAJECTORY_GRADIENTS /
                      (double)adaptation->integrator.stage_count;
    adaptation->integration_time =
        fmin(adaptation->integration_time * fmin(fmax(factor, 0.6), 2), max_time);
    return factor < 1.25 && factor > 0.7;
}

static void enter_phase(mcmc_adaptation_t *adaptation, mcmc_phase_t phase)
{
    adaptation->phase = phase;
    adaptation->phase_iteration_count = adaptation->reversal_count = 0;
    adaptation->net_change = adaptation->gross_change = 0;
    adaptation->step_update_count = fmin(adaptation->step_update_count, 4);
    memset(adaptation->groups, 0, sizeof adaptation->groups);
}

static void finish_window(mcmc_adaptation_t *adaptation)
{
    bool is_stationary = fabs(adaptation->net_change) < 0.5 * adaptation->gross_change;
    bool is_tuned = adaptation->settings.step_count > 0 || adapt_integration_time(adaptation);
    adaptation->window_count++;
    bool is_last_window =
        adaptation->window_count >= (is_stationary && is_tuned ? MIN_WINDOWS : MAX_WINDOWS);
    enter_phase(adaptation, is_last_window ? MCMC_PHASE_STEP_SIZE : MCMC_PHASE_WINDOWS);
}

/* Returns whether `fraction` of a fixed-length warm-up has elapsed. Each phase has such a limit, to
 * leave iterations for the later phases. */
static bool has_reached_fraction(const mcmc_adaptation_t *adaptation, double fraction)
{
    size_t warmup_iterations = adaptation->settings.warmup_iterations;
    return warmup_iterations > 0 &&
           (double)adaptation->iteration_count >= fraction * (double)warmup_iterations;
}

bool mcmc_advance_adaptation(mcmc_adaptation_t *adaptation)
{
    adaptation->iteration_count++;
    adaptation->phase_iteration_count++;
    bool is_mass_update_due = adaptation->phase == MCMC_PHASE_BURN_IN;
    if (!mcmc_is_in_equilibrium(adaptation)) {
        if (adaptation->reversal_count >= BURN_IN_REVERSALS ||
            adaptation->phase_iteration_count >= BURN_IN_MAX_ITERATIONS ||
            has_reached_fraction(adaptation, 0.5)) {
            enter_phase(adaptation, adaptation->phase + 1);
            is_mass_update_due = true;
        }
    } else if (adaptation->phase == MCMC_PHASE_WINDOWS) {
        is_mass_update_due = adaptation->phase_iteration_count == WINDOW_ITERATIONS;
        if (is_mass_update_due)
            finish_window(adaptation);
        else if (has_reached_fraction(adaptation, 0.8))
            enter_phase(adaptation, MCMC_PHASE_STEP_SIZE);
    } else if (!adaptation->settings.warmup_iterations &&
               adaptation->phase_iteration_count == STEP_SIZE_PHASE_ITERATIONS) {
        adaptation->phase = MCMC_PHASE_SAMPLING;
    }
    if (has_reached_fraction(adaptation, 1))
        adaptation->phase = MCMC_PHASE_SAMPLING;
    return is_mass_update_due;
}

static void serialize_probe_group(mcmc_probe_group_t *group, serializer_t *serializer)
{
    serialize_value(serializer, group->probe_count);
    serialize_value(serializer, group->sample_count);
    serialize_value(serializer, group->target_correlation);
    serialize_value(serializer, group->squared_jumps);
    serialize_value(serializer, group->squared_deviations);
    serialize_value(serializer, group->previous);
    serialize_value(serializer, group->mean);
}

void mcmc_serialize_adaptation(mcmc_adaptation_t *adaptation, serializer_t *serializer)
{
    serialize_value(serializer, adaptation->phase);
    serialize_value(serializer, adaptation->iteration_count);
    serialize_value(serializer, adaptation->phase_iteration_count);
    serialize_value(serializer, adaptation->window_count);
    serialize_value(serializer, adaptation->reversal_count);
    serialize_value(serializer, adaptation->step_size);
    serialize_value(serializer, adaptation->step_update_count);
    serialize_value(serializer, adaptation->integration_time);
    serialize_value(serializer, adaptation->last_change);
    serialize_value(serializer, adaptation->net_change);
    serialize_value(serializer, adaptation->gross_change);
    for (size_t group_index = 0; group_index < MCMC_MAX_PROBE_GROUPS; group_index++)
        serialize_probe_group(&adaptation->groups[group_index], serializer);
}
