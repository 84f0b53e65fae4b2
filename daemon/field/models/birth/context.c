#include "field/models/birth/context.h"

#include "field/mesh/particle_sort.h"

/* Smoothing radii in Mpc/h. With mass weights, clusters dominate the displacement, and they
 * collapse from larger Lagrangian patches. */
constexpr double SMOOTHING_RADIUS = 3;
constexpr double MASS_WEIGHTED_SMOOTHING_RADIUS = 5;

static double evaluate_sqrt_power(const void *context, double k)
{
    const birth_context_t *birth = context;
    return sqrt(linear_power_evaluate(birth->spectrum, k) /
                mesh_get_cell_volume(&birth->survey->mesh));
}

/* Returns the mean of the samples' redshifts, weighted by their tracer counts. */
static double compute_effective_redshift(const survey_t *survey)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < survey->sample_count; i++) {
        sum += survey->samples[i].redshift * (double)survey->samples[i].tracers.count;
        count += (double)survey->samples[i].tracers.count;
    }
    return sum / count;
}

static void tabulate_distances(const survey_t *survey, mesh_field_t distance)
{
    for (size_t cell = 0; cell < mesh_get_cell_count(&survey->mesh); cell++) {
        double centre[3], offset[3];
        mesh_get_cell_centre(&survey->mesh, cell, centre);
        distance.data[cell] = (float)survey_get_observer_offset(survey, centre, offset);
    }
}

void birth_init_context(birth_context_t *birth, const chain_input_t *input,
                        mesh_workspace_t *workspace)
{
    const survey_t *survey = input->survey;
    *birth = (birth_context_t){.survey = survey,
                               .cosmology = input->cosmology,
                               .spectrum = input->spectrum,
                               .options = input->options,
                               .distance = mesh_allocate_field(workspace),
                               .sqrt_power = mesh_allocate_kernel(workspace)};
    for (size_t i = 0; i < survey->sample_count; i++) {
        mesh_sort_particles(&survey->samples[i].tracers, workspace, &birth->tracers[i]);
        birth->is_mass_weighted |= survey->samples[i].tracers.masses != nullptr;
    }
    birth->smoothing_radius =
        birth->is_mass_weighted ? MASS_WEIGHTED_SMOOTHING_RADIUS : SMOOTHING_RADIUS;
    light_cone_init_growth(&birth->growth, input->cosmology, compute_effective_redshift(survey),
                           survey->is_light_cone ? survey->observer : nullptr, workspace);
    pm_init_solver(&birth->gravity, &birth->growth, input->spectrum, workspace);
    if (survey->line_of_sight != LINE_OF_SIGHT_NONE) {
        rsd_init_operator(&birth->rsd_storage, survey, workspace);
        birth->rsd = &birth->rsd_storage;
    }
    if (!mesh_workspace_has_memory(workspace))
        return;
    if (survey->is_bounded)
        tabulate_distances(survey, birth->distance);
    mesh_tabulate_modes(&survey->mesh, evaluate_sqrt_power, birth, birth->sqrt_power.data);
}
