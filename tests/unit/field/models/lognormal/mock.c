#include "tests/unit/field/models/lognormal/mock.h"

#include "field/chain/monitor.h"
#include "field/mesh/gaussian_field.h"

#include <gsl/gsl_cdf.h>
#include <stdlib.h>

constexpr double REDSHIFT = 0.5;

static void *abort_if_null(void *allocation)
{
    if (!allocation)
        abort();
    return allocation;
}

static float evaluate_completeness(const double position[3], double box_size)
{
    double offset[3];
    for (size_t axis = 0; axis < 3; axis++)
        offset[axis] = 2 * position[axis] / box_size - 1;
    double radius = vector3_compute_norm(offset);
    if (radius > 0.95 || fabs(offset[2]) < 0.2 * radius)
        return 0;
    return (float)exp(-radius * radius);
}

static void draw_counts(lognormal_mock_t *mock, const lognormal_mock_config_t *config,
                        double growth, double variance)
{
    const mesh_t *mesh = &mock->survey.mesh;
    tracer_sample_t *sample = &mock->survey.samples[0];
    random_stream_t random = random_create_stream(random_derive_seed(config->seed, 1), 0);
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        double position[3];
        mesh_get_cell_centre(mesh, cell, position);
        double mean =
            config->density * mesh_get_cell_volume(mesh) *
            exp(config->bias * (growth * mock->truth[cell] - config->bias * variance / 2));
        if (config->is_masked)
            mean *= sample->completeness[cell] = evaluate_completeness(position, mesh->box_size[0]);
        if (config->beta > 0)
            mean *=
                gsl_cdf_gamma_Pinv(random_draw_uniform(&random), config->beta, 1 / config->beta);
        mock->counts[cell] = (float)random_draw_poisson(&random, mean);
    }
}

static void create_tracers(lognormal_mock_t *mock)
{
    tracer_set_t *tracers = &mock->survey.samples[0].tracers;
    size_t cell_count = mesh_get_cell_count(&mock->survey.mesh);
    size_t tracer_count = 0;
    for (size_t cell = 0; cell < cell_count; cell++)
        tracer_count += (size_t)mock->counts[cell];
    tracers->positions =
        abort_if_null(arena_allocate(&mock->survey.arena, tracer_count, sizeof(double[3])));
    tracers->weights = abort_if_null(ARENA_NEW_ARRAY(&mock->survey.arena, float, tracer_count));
    for (size_t cell = 0; cell < cell_count; cell++) {
        for (size_t i = 0; i < (size_t)mock->counts[cell]; i++) {
            mesh_get_cell_centre(&mock->survey.mesh, cell, tracers->positions[tracers->count]);
            tracers->weights[tracers->count++] = 1;
        }
    }
}

lognormal_mock_t *lognormal_mock_create(const lognormal_mock_config_t *config)
{
    lognormal_mock_t *mock = abort_if_null(calloc(1, sizeof *mock));
    mock->cosmology = COSMOLOGY_DEFAULT;
    linear_power_init_from_fit(&mock->spectrum, &mock->cosmology);
    mock->options = (lognormal_options_t){.beta = config->beta, .mean_density = config->density};
    mock->input = (chain_input_t){&mock->cosmology, &mock->spectrum, &mock->survey, &mock->options,
                                  .sampler = {}};

    mesh_t mesh =
        mesh_make_cube(config->cells_per_side, (double)config->cells_per_side * config->spacing);
    size_t cell_count = mesh_get_cell_count(&mesh);
    arena_t *arena = &mock->survey.arena;
    mock->survey.mesh = mesh;
    mock->survey.sample_count = 1;
    mock->survey.samples[0] = (tracer_sample_t){
        .completeness =
            config->is_masked ? abort_if_null(ARENA_NEW_ARRAY(arena, float, cell_count)) : nullptr,
        .bias = {.value = config->bias},
        .redshift = REDSHIFT};
    mock->truth = abort_if_null(ARENA_NEW_ARRAY(arena, float, cell_count));
    mock->counts = abort_if_null(ARENA_NEW_ARRAY(arena, float, cell_count));

    error_info_t error;
    float *power = abort_if_null(chain_tabulate_power(&mock->spectrum, 1, &mesh, &error));
    mesh_context_t *mesh_context = abort_if_null(mesh_context_create(&mesh, nullptr, &error));
    mesh_draw_gaussian_field(mesh_context, mesh_wrap_kernel(power), config->seed,
                             mesh_wrap_field(mock->truth));
    double growth = cosmology_compute_growth(&mock->cosmology, REDSHIFT).factor;
    draw_counts(mock, config, growth, growth * growth * mesh_compute_cell_variance(&mesh, power));
    create_tracers(mock);
    mesh_context_destroy(mesh_context);
    free(power);
    return mock;
}

void lognormal_mock_destroy(lognormal_mock_t *mock)
{
    arena_release(&mock->survey.arena);
    free(mock);
}
