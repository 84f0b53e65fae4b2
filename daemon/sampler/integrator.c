#include "sampler/integrator.h"

#include "common/macros.h"
#include "common/text/suggestion.h"

#include <math.h>

constexpr size_t MAX_FREE_COEFFICIENTS = 4;

typedef struct {
    const char *name;
    int order;
    size_t stage_count; /* odd; 0 for a recursive scheme */
    /* The leading coefficients, in the order kick, drift, kick, …. The middle kick and drift follow
     * from the unit sums, and the rest from symmetry. */
    double coefficients[MAX_FREE_COEFFICIENTS];
} integrator_scheme_t;

static const integrator_scheme_t SCHEMES[] = {
    {"leapfrog", 2, 1, {0}},
    /* Blanes, Casas and Sanz-Serna: minimises the energy error on Gaussian targets. */
    {"three-stage", 2, 3, {0.11888010966548, 0.29619504261126}},
    /* Omelyan, Mryglod and Folk. */
    {"omelyan",
     4,
     5,
     {0.08398315262876693, 0.2539785108410595, 0.6822365335719091, -0.03230286765269967}},
    {"fourth-order", 4, 0, {0}},
    {"sixth-order", 6, 0, {0}},
};

static void expand_scheme(mcmc_integrator_t *integrator, const integrator_scheme_t *scheme)
{
    size_t stage_count = scheme->stage_count;
    size_t middle = stage_count / 2;
    integrator->stage_count = stage_count;
    integrator->kicks[middle] = 0.5;
    integrator->drifts[middle] = 1;
    for (size_t i = 0; i < middle; i++) {
        integrator->kicks[i] = integrator->kicks[stage_count - i] = scheme->coefficients[2 * i];
        integrator->drifts[i] = integrator->drifts[stage_count - 1 - i] =
            scheme->coefficients[2 * i + 1];
        integrator->kicks[middle] -= integrator->kicks[i];
        integrator->drifts[middle] -= 2 * integrator->drifts[i];
    }
    integrator->kicks[middle + 1] = integrator->kicks[middle];
}

/* Replaces T(n), of order `order`, by T(n+2): i = `repeat_count` steps of T(n), one backward step
 * of relative length s, and i more steps. The leading error terms cancel when s^(n+1) = 2i.
 * Adjacent kicks are merged. */
static void raise_order(mcmc_integrator_t *integrator, int order, size_t repeat_count)
{
    const mcmc_integrator_t inner = *integrator;
    double backward_length = pow(2 * (double)repeat_count, 1.0 / (order + 1));
    double total_length = 2 * (double)repeat_count - backward_length;
    *integrator = (mcmc_integrator_t){.step_scale = inner.step_scale * total_length};
    for (size_t substep = 0; substep <= 2 * repeat_count; substep++) {
        double length = (substep == repeat_count ? -backward_length : 1) / total_length;
        for (size_t i = 0; i <= inner.stage_count; i++)
            integrator->kicks[integrator->stage_count + i] += length * inner.kicks[i];
        for (size_t i = 0; i < inner.stage_count; i++)
            integrator->drifts[integrator->stage_count++] = length * inner.drifts[i];
    }
}

bool mcmc_build_integrator(mcmc_integrator_t *integrator, const char *name, size_t repeat_count,
                           error_info_t *error)
{
    int scheme_index = LOOKUP_NAME(SCHEMES, name, "integrator", error);
    if (scheme_index < 0) {
        error_set_field(error, "integrator");
        return false;
    }
    const integrator_scheme_t *scheme = &SCHEMES[scheme_index];
    bool is_recursive = scheme->stage_count == 0;
    if (is_recursive && (repeat_count < 1 || repeat_count > MCMC_MAX_REPEATS))
        return fail_invalid_field(error, "i", "\"i\" must be from 1 to %d, not %zu",
                                  MCMC_MAX_REPEATS, repeat_count);

    *integrator = (mcmc_integrator_t){.step_scale = 1};
    expand_scheme(integrator, is_recursive ? &SCHEMES[0] : scheme);
    for (int order = 2; is_recursive && order < scheme->order; order += 2)
        raise_order(integrator, order, repeat_count);
    integrator->name = scheme->name;
    integrator->order = scheme->order;
    integrator->repeat_count = is_recursive ? repeat_count : 0;
    return true;
}
