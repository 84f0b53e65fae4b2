/* A particle-mesh simulation with friends-of-friends haloes. After its 2LPT initial conditions at
 * z = 9 it is independent of the reconstruction's model, so it serves as ground truth.
 *
 * usage: nbody.bench SEED DIRECTORY [BOX_SIZE]
 *
 * Writes arrays of floats: `initial`, the linear field at z = 0 on the particle lattice; `haloes`,
 * at z = 0.4067; and at z = 0 `particles`, a random third of them, `centrals`, the haloes, and
 * `satellites`, random members of those. Each row but the first file's has x, y and z in Mpc/h,
 * three velocities in km/s, and a particle count, which for a satellite is its host's. */
#include "compute/random.h"
#include "field/cosmology/linear_power.h"
#include "field/forward/lpt.h"
#include "field/mesh/cic.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"
#include "field/mesh/poisson.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int32_t PARTICLES_PER_AXIS = 192;
constexpr int32_t PARTICLE_COUNT = PARTICLES_PER_AXIS * PARTICLES_PER_AXIS * PARTICLES_PER_AXIS;
constexpr int32_t FORCE_CELLS_PER_AXIS = 2 * PARTICLES_PER_AXIS;
constexpr float CELLS_PER_PARTICLE = 8;
constexpr float MIN_HALO_PARTICLES = 10;
constexpr double DEFAULT_BOX_SIZE = 400;
constexpr double LINKING_LENGTH = 0.22;       /* in units of the mean particle separation */
constexpr double MASS_PER_SATELLITE = 1.7e13; /* Msun/h */
constexpr double CRITICAL_DENSITY = 2.775e11; /* Msun/h per (Mpc/h)³ */
constexpr double INITIAL_REDSHIFT = 9;
constexpr double HALO_REDSHIFT = 0.4067;
static const cosmology_t COSMOLOGY = {0.307, 0.04825, 0.6777, 0.9611, 0.8288};

typedef struct {
    double box_size;
    mesh_context_t *context; /* of the force mesh */
    mesh_workspace_t workspace;
    double (*positions)[3];
    float (*velocities)[3]; /* dx/dD, for the growth factor D */
    float *forces;          /* one component per particle */
} simulation_t;

static void *require_allocation(void *pointer)
{
    if (!pointer)
        errx(1, "out of memory");
    return pointer;
}

static void write_floats(const char *path, const float *values, size_t count)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(values, sizeof *values, count, file) != count || fclose(file))
        err(1, "cannot write %s", path);
}

static double evaluate_linear_power(const void *linear_power, double k)
{
    return linear_power_evaluate(linear_power, k);
}

static void draw_initial_modes(mesh_context_t *context, mesh_workspace_t *workspace, uint64_t seed,
                               mesh_modes_t modes)
{
    mesh_kernel_t power = mesh_borrow_kernel(workspace);
    mesh_field_t contrast = mesh_borrow_field(workspace);
    linear_power_t linear_power;
    linear_power_init_from_fit(&linear_power, &COSMOLOGY);
    mesh_tabulate_modes(&context->mesh, evaluate_linear_power, &linear_power, power.data);
    mesh_draw_gaussian_field(context, power, seed, contrast);
    write_floats("initial", contrast.data, PARTICLE_COUNT);
    mesh_transform_forward(context, contrast, modes);
    mesh_return_field(workspace, contrast);
    mesh_return_kernel(workspace, power);
}

static void set_initial_conditions(simulation_t *simulation, uint64_t seed)
{
    mesh_t mesh = mesh_make_cube(PARTICLES_PER_AXIS, simulation->box_size);
    error_info_t error;
    mesh_context_t *context = require_allocation(mesh_context_create(&mesh, nullptr, &error));
    mesh_workspace_t workspace = mesh_workspace_make(&mesh, &context->backend);
    growth_fields_t growth;
    lpt_state_t lpt;
    light_cone_init_growth(&growth, &COSMOLOGY, INITIAL_REDSHIFT, nullptr, &workspace);
    lpt_init_state(&lpt, lpt_find_scheme("2lpt", &error), &growth, context, &workspace);
    mesh_reserve_scratch(&workspace, 2);
    mesh_modes_t modes = {require_allocation(mesh_allocate_modes(&workspace).data)};
    draw_initial_modes(context, &workspace, seed, modes);
    lpt_compute_displacements(&lpt, modes);
    double velocity_unit =
        growth.effective.conformal_hubble * growth.effective.rate * growth.effective.factor;
    for (size_t i = 0; i < PARTICLE_COUNT; i++) {
        mesh_get_cell_centre(&mesh, i, simulation->positions[i]);
        for (size_t axis = 0; axis < 3; axis++) {
            simulation->positions[i][axis] += lpt.displacement[axis].data[i];
            simulation->velocities[i][axis] = (float)(lpt.velocity[axis].data[i] / velocity_unit);
        }
    }
    mesh_workspace_release(&workspace);
    mesh_context_destroy(context);
}

static void drift_particles(simulation_t *simulation, double growth_step)
{
    double size = simulation->box_size;
    for (size_t i = 0; i < PARTICLE_COUNT; i++) {
        for (size_t axis = 0; axis < 3; axis++) {
            double position =
                simulation->positions[i][axis] + growth_step * simulation->velocities[i][axis];
            simulation->positions[i][axis] = position - size * floor(position / size);
        }
    }
}

/* velocity = alpha × velocity + beta × (the Zel'dovich displacement of the current density) */
VECTORISED static void kick_particles(simulation_t *simulation, float alpha, float beta)
{
    mesh_context_t *context = simulation->context;
    cic_particles_t particles = {.count = PARTICLE_COUNT, .positions = simulation->positions};
    mesh_field_t density = mesh_borrow_field(&simulation->workspace);
    mesh_modes_t density_modes = mesh_borrow_modes(&simulation->workspace);
    mesh_clear_field(context, density);
    cic_scatter_particles(context, &particles, (backend_vector_t){}, density);
    mesh_scale_field(context, CELLS_PER_PARTICLE, density, density);
    mesh_transform_forward(context, density, density_modes);
    mesh_return_field(&simulation->workspace, density);

    mesh_field_t force = mesh_borrow_field(&simulation->workspace);
    for (size_t axis = 0; axis < 3; axis++) {
        poisson_compute_displacement(context, density_modes, axis, force);
        cic_gather_particles(context, &particles, force,
                             (backend_vector_t){simulation->forces, PARTICLE_COUNT});
        for (size_t i = 0; i < PARTICLE_COUNT; i++)
            simulation->velocities[i][axis] =
                alpha * simulation->velocities[i][axis] + beta * simulation->forces[i];
    }
    mesh_return_field(&simulation->workspace, force);
    mesh_return_modes(&simulation->workspace, density_modes);
}

/* Takes FastPM steps (Feng et al. 2016), which are exact in the Zel'dovich approximation. */
static void evolve_particles(simulation_t *simulation, double start_redshift, double end_redshift,
                             int step_count)
{
    double start_a = 1 / (1 + start_redshift);
    double step_size = (1 / (1 + end_redshift) - start_a) / step_count;
    for (int i = 0; i < step_count; i++) {
        double a = start_a + i * step_size, next_a = a + step_size;
        growth_t current = cosmology_compute_growth(&COSMOLOGY, 1 / a - 1);
        growth_t next = cosmology_compute_growth(&COSMOLOGY, 1 / next_a - 1);
        double half_step = (next.factor - current.factor) / 2;
        double alpha = a * current.conformal_hubble * current.rate * current.factor /
                       (next_a * next.conformal_hubble * next.rate * next.factor);
        drift_particles(simulation, half_step);
        kick_particles(simulation, (float)alpha,
                       (float)((1 - alpha) / (current.factor + half_step)));
        drift_particles(simulation, half_step);
    }
}

static int32_t find_root(int32_t *parents, int32_t i)
{
    while (parents[i] != i)
        i = parents[i] = parents[parents[i]];
    return i;
}

/* Returns the offset along `axis` from particle `start` to the nearest image of particle `end`. */
static double compute_separation(const simulation_t *simulation, int32_t start, int32_t end,
                                 size_t axis)
{
    double size = simulation->box_size;
    double separation = simulation->positions[end][axis] - simulation->positions[start][axis];
    return separation > size / 2    ? separation - size
           : separation < -size / 2 ? separation + size
                                    : separation;
}

/* Fills the union-find forest `parents`. Each particle is compared with the earlier particles in
 * the eight cells of its stencil, which suffices because LINKING_LENGTH is below half a cell. */
static void link_friends_of_friends(const simulation_t *simulation, int32_t *parents)
{
    const mesh_t *mesh = &simulation->context->mesh;
    cic_grid_t grid = cic_make_grid(mesh);
    double linking_length = LINKING_LENGTH * simulation->box_size / PARTICLES_PER_AXIS;
    int32_t *list_heads =
        require_allocation(malloc(mesh_get_cell_count(mesh) * sizeof *list_heads));
    int32_t *list_links = require_allocation(malloc(PARTICLE_COUNT * sizeof *list_links));
    memset(list_heads, -1, mesh_get_cell_count(mesh) * sizeof *list_heads);
    for (int32_t i = 0; i < PARTICLE_COUNT; i++) {
        const double *position = simulation->positions[i];
        cic_stencil_t stencil = cic_compute_stencil(&grid, position);
        parents[i] = i;
        for (size_t corner = 0; corner < 8; corner++) {
            for (int32_t j = list_heads[stencil.cell_indices[corner]]; j >= 0; j = list_links[j]) {
                double squared_distance = 0;
                for (size_t axis = 0; axis < 3; axis++)
                    squared_distance += pow(compute_separation(simulation, i, j, axis), 2);
                if (squared_distance < linking_length * linking_length)
                    parents[find_root(parents, i)] = find_root(parents, j);
            }
        }
        size_t cell = mesh_find_cell(mesh, position);
        list_links[i] = list_heads[cell];
        list_heads[cell] = i;
    }
    free(list_heads);
    free(list_links);
}

/* Writes each group of at least `min_count` particles with `probability`. If `parents` is nullptr,
 * each particle is a group. */
static void write_groups(const simulation_t *simulation, const char *path, int32_t *parents,
                         double redshift, float min_count, double probability)
{
    growth_t growth = cosmology_compute_growth(&COSMOLOGY, redshift);
    float velocity_unit = (float)(growth.conformal_hubble * growth.rate * growth.factor);
    float (*rows)[7] = require_allocation(calloc(PARTICLE_COUNT, sizeof *rows));
    for (int32_t i = 0; i < PARTICLE_COUNT; i++) {
        int32_t root = parents ? find_root(parents, i) : i;
        for (size_t axis = 0; axis < 3; axis++) {
            rows[root][axis] += (float)compute_separation(simulation, root, i, axis);
            rows[root][3 + axis] += simulation->velocities[i][axis];
        }
        rows[root][6]++;
    }
    random_stream_t random = random_create_stream(0, 0);
    size_t row_count = 0;
    for (size_t i = 0; i < PARTICLE_COUNT; i++) {
        float count = rows[i][6];
        if (count < min_count || random_draw_uniform(&random) > probability)
            continue;
        for (size_t axis = 0; axis < 3; axis++) {
            rows[row_count][axis] = (float)simulation->positions[i][axis] + rows[i][axis] / count;
            rows[row_count][3 + axis] = rows[i][3 + axis] / count * velocity_unit;
        }
        rows[row_count++][6] = count;
    }
    write_floats(path, rows[0], 7 * row_count);
    free(rows);
}

static void write_satellites(const simulation_t *simulation, int32_t *parents)
{
    growth_t growth = cosmology_compute_growth(&COSMOLOGY, 0);
    float velocity_unit = (float)(growth.conformal_hubble * growth.rate);
    double particle_mass =
        COSMOLOGY.omega_m * CRITICAL_DENSITY * pow(simulation->box_size, 3) / PARTICLE_COUNT;
    float *counts = require_allocation(calloc(PARTICLE_COUNT, sizeof *counts));
    float (*rows)[7] = require_allocation(calloc(PARTICLE_COUNT, sizeof *rows));
    for (int32_t i = 0; i < PARTICLE_COUNT; i++)
        counts[find_root(parents, i)]++;
    random_stream_t random = random_create_stream(0, 1);
    size_t row_count = 0;
    for (int32_t i = 0; i < PARTICLE_COUNT; i++) {
        float count = counts[find_root(parents, i)];
        if (count < MIN_HALO_PARTICLES ||
            random_draw_uniform(&random) > particle_mass / MASS_PER_SATELLITE)
            continue;
        for (size_t axis = 0; axis < 3; axis++) {
            rows[row_count][axis] = (float)simulation->positions[i][axis];
            rows[row_count][3 + axis] = simulation->velocities[i][axis] * velocity_unit;
        }
        rows[row_count++][6] = count;
    }
    write_floats("satellites", rows[0], 7 * row_count);
    free(rows);
    free(counts);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4)
        errx(2, "usage: nbody.bench SEED DIRECTORY [BOX_SIZE]");
    if (chdir(argv[2]))
        err(1, "cannot enter %s", argv[2]);
    double box_size = argc == 4 ? strtod(argv[3], nullptr) : DEFAULT_BOX_SIZE;
    mesh_t mesh = mesh_make_cube(FORCE_CELLS_PER_AXIS, box_size);
    error_info_t error;
    mesh_context_t *context = require_allocation(mesh_context_create(&mesh, nullptr, &error));
    simulation_t simulation = {.box_size = box_size,
                               .context = context,
                               .workspace = mesh_workspace_make(&mesh, &context->backend)};
    mesh_workspace_t *workspace = &simulation.workspace;
    simulation.positions = mesh_allocate_array(workspace, PARTICLE_COUNT, sizeof(double[3]));
    simulation.velocities = mesh_allocate_array(workspace, PARTICLE_COUNT, sizeof(float[3]));
    simulation.forces = mesh_allocate_array(workspace, PARTICLE_COUNT, sizeof(float));
    int32_t *parents = mesh_allocate_array(workspace, PARTICLE_COUNT, sizeof *parents);
    mesh_reserve_scratch(workspace, 2);
    if (!mesh_workspace_check(workspace, &error))
        errx(1, "%s", error.message);

    set_initial_conditions(&simulation, strtoull(argv[1], nullptr, 10));
    evolve_particles(&simulation, INITIAL_REDSHIFT, HALO_REDSHIFT, 12);
    link_friends_of_friends(&simulation, parents);
    write_groups(&simulation, "haloes", parents, HALO_REDSHIFT, MIN_HALO_PARTICLES, 1);
    evolve_particles(&simulation, HALO_REDSHIFT, 0, 6);
    write_groups(&simulation, "particles", nullptr, 0, 1, 1.0 / 3);
    link_friends_of_friends(&simulation, parents);
    write_groups(&simulation, "centrals", parents, 0, MIN_HALO_PARTICLES, 1);
    write_satellites(&simulation, parents);
    mesh_workspace_release(workspace);
    mesh_context_destroy(context);
    return 0;
}
