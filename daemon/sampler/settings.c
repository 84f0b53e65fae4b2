#include "sampler/settings.h"

#include "common/macros.h"
#include "sampler/integrator.h"

constexpr size_t DEFAULT_REPEAT_COUNT = 3;
constexpr size_t ESTIMATED_WARMUP_ITERATIONS = 80;

bool mcmc_validate_settings(const mcmc_settings_t *settings, error_info_t *error)
{
    if (!settings->integrator)
        return true;
    mcmc_integrator_t integrator;
    if (!mcmc_build_integrator(&integrator, settings->integrator, MAX(settings->repeat_count, 1),
                               error))
        return false;
    return integrator.repeat_count > 0 || settings->repeat_count == 0 ||
           fail_invalid_field(error, "i",
                              "integrator \"%s\" has no \"i\"; only \"fourth-order\" and "
                              "\"sixth-order\" accept it",
                              integrator.name);
}

bool mcmc_has_explicit_settings(const mcmc_settings_t *settings)
{
    return settings->integrator || settings->repeat_count || settings->mass ||
           settings->split != MCMC_SPLIT_AUTOMATIC || settings->step_size > 0 ||
           settings->step_count || settings->target_acceptance > 0 || settings->warmup_iterations;
}

void mcmc_resolve_settings(mcmc_settings_t *settings, bool split_by_default)
{
    if (!settings->integrator)
        settings->integrator = settings->repeat_count ? "fourth-order" : "omelyan";
    size_t repeat_count = settings->repeat_count ? settings->repeat_count : DEFAULT_REPEAT_COUNT;
    mcmc_integrator_t integrator;
    error_info_t ignored_error; /* mcmc_init_adaptation reports an invalid integrator */
    if (mcmc_build_integrator(&integrator, settings->integrator, repeat_count, &ignored_error))
        settings->repeat_count = integrator.repeat_count;
    if (settings->split == MCMC_SPLIT_AUTOMATIC)
        settings->split = split_by_default ? MCMC_SPLIT_ON : MCMC_SPLIT_OFF;
}

size_t mcmc_estimate_warmup(const mcmc_settings_t *settings)
{
    return settings->warmup_iterations ? settings->warmup_iterations : ESTIMATED_WARMUP_ITERATIONS;
}
