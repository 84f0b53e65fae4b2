#include "field/models/birth/hmc_target.h"

#include "field/mesh/field_ops.h"

#include <string.h>

bool birth_resolve_hmc_settings(mcmc_settings_t *settings, error_info_t *error)
{
    if (settings->mass && strcmp(settings->mass, "prior") != 0)
        return fail_invalid_field(error, "sampler.mass",
                                  "model \"birth\" supports only the mass \"prior\", got \"%s\"",
                                  settings->mass);
    settings->mass = "prior";
    mcmc_resolve_settings(settings, true);
    return true;
}

static double compute_gradient(void *context, backend_vector_t position, backend_vector_t gradient,
                               bool needs_potential)
{
    wiener_solver_t *solver = context;
    mesh_field_t white_noise = {position.data};
    wiener_evaluate_posterior(solver, white_noise, (mesh_field_t){gradient.data});
    if (!needs_potential)
        return 0;
    double prior_term = mesh_compute_dot(solver->context, white_noise, white_noise);
    return (prior_term + solver->chi_squared) / 2;
}

mcmc_target_t birth_make_hmc_target(wiener_solver_t *solver)
{
    return (mcmc_target_t){.dimension = mesh_get_cell_count(&solver->context->mesh),
                           .compute_gradient = compute_gradient,
                           .context = solver};
}
