#include "field/forward/particle_mesh.h"

#include "common/macros.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/poisson.h"
#include "field/mesh/tsc.h"

constexpr double MIN_STEP_COUNT = 2;
constexpr double MAX_STEP_COUNT = 10;

/* Returns the mesh's transfer function for one axis that minimises the force's mean squared error
 * (Hockney and Eastwood 1988): the squared window over the square of its sum over all aliases. */
static double compute_axis_influence(const mesh_t *mesh, size_t axis, size_t index)
{
    double angle = mesh_get_wavenumber(mesh, axis, index) * mesh_get_spacing(mesh, axis) / 2;
    double sine_squared = pow(sin(angle), 2);
    double alias_sum = 1 - sine_squared + 2 * sine_squared * sine_squared / 15;
    return index ? pow(sine_squared / (angle * angle), 3) / (alias_sum * alias_sum) : 1;
}

static double evaluate_inverse_laplacian(const void *, double k)
{
    return 1 / (k * k);
}

static void tabulate_green_function(const mesh_t *mesh, float *values)
{
    mesh_tabulate_modes(mesh, evaluate_inverse_laplacian, nullptr, values);
    double z_influence[MESH_MAX_CELLS / 2 + 1];
    for (size_t z = 0; z < mesh_get_kz_count(mesh); z++)
        z_influence[z] = compute_axis_influence(mesh, 2, z);
    for (size_t y = 0; y < mesh->shape[1]; y++) {
        for (size_t x = 0; x < mesh->shape[0]; x++) {
            double influence =
                compute_axis_influence(mesh, 0, x) * compute_axis_influence(mesh, 1, y);
            for (size_t z = 0; z < mesh_get_kz_count(mesh); z++)
                values[mesh_get_mode_index(mesh, x, y, z)] *= (float)(influence * z_influence[z]);
        }
    }
}

/* Returns the rms linear contrast at z = 0 of the modes in a sphere as large as the mesh's cube. */
static double compute_rms_contrast(const mesh_t *mesh, const linear_power_t *spectrum)
{
    constexpr int interval_count = 100;
    double step = cbrt(6 * M_PI * M_PI / mesh_get_cell_volume(mesh)) / interval_count, variance = 0;
    for (int i = 0; i < interval_count; i++) {
        double k = (i + 0.5) * step;
        variance += k * k * linear_power_evaluate(spectrum, k) * step;
    }
    return sqrt(variance / (2 * M_PI * M_PI));
}

void pm_init_solver(pm_solver_t *solver, const growth_fields_t *growth,
                    const linear_power_t *spectrum, mesh_workspace_t *workspace)
{
    *solver = (pm_solver_t){growth, .green_function = mesh_allocate_kernel(workspace)};
    if (!mesh_workspace_has_memory(workspace))
        return;
    tabulate_green_function(&workspace->mesh, solver->green_function.data);
    /* Orbits are shorter in denser regions. With this count, the power is within a few per cent of
     * its limit for many steps. */
    double contrast = growth->effective.factor * compute_rms_contrast(&workspace->mesh, spectrum);
    solver->step_count =
        (size_t)MIN(MAX(round(contrast * contrast), MIN_STEP_COUNT), MAX_STEP_COUNT);
}

/* The second-order growth is taken as −3/7 of the time squared, which errs by under 1%. */
pm_kick_t pm_compute_kick(double start, double end)
{
    double middle = (start + end) / 2, start_rate = -6.0 / 7 * start, end_rate = -6.0 / 7 * end;
    double second_order_force =
        (-3.0 / 7 * start * start + start_rate * (middle - start)) / middle - middle;
    double decay = (end_rate - second_order_force) / (start_rate - second_order_force);
    return (pm_kick_t){decay, (1 - decay) / middle};
}

void pm_start_lattice(const pm_solver_t *solver, mesh_context_t *context, mesh_modes_t initial,
                      const cic_lattice_t *lattice)
{
    for (size_t axis = 0; axis < 3; axis++) {
        mesh_field_t velocity = lattice->velocity[axis];
        poisson_compute_displacement(context, initial, axis, velocity);
        mesh_multiply_fields(context, solver->growth->factor, velocity, velocity);
        mesh_clear_field(context, lattice->displacement[axis]);
    }
}

void pm_drift_lattice(const mesh_context_t *context, double duration, const cic_lattice_t *lattice)
{
    for (size_t axis = 0; axis < 3; axis++)
        mesh_combine_fields(context, 1, lattice->displacement[axis], duration,
                            lattice->velocity[axis], lattice->displacement[axis]);
}

void pm_kick_lattice(const pm_solver_t *solver, mesh_context_t *context, pm_kick_t kick,
                     mesh_field_t potential, const cic_lattice_t *lattice)
{
    tsc_scatter_lattice(context, lattice, potential);
    mesh_filter_field(context, potential, solver->green_function, potential);
    tsc_kick_lattice(context, lattice, kick.decay, kick.kick, potential);
}

void pm_convert_velocities(const pm_solver_t *solver, const mesh_context_t *context,
                           const cic_lattice_t *lattice)
{
    for (size_t axis = 0; axis < 3; axis++)
        mesh_multiply_fields(context, solver->growth->velocity_factor, lattice->velocity[axis],
                             lattice->velocity[axis]);
}

void pm_evolve_lattice(const pm_solver_t *solver, mesh_context_t *context, mesh_modes_t initial,
                       const cic_lattice_t *lattice)
{
    double step = 1 / (double)solver->step_count;
    pm_start_lattice(solver, context, initial, lattice);
    for (size_t i = 0; i < solver->step_count; i++) {
        pm_drift_lattice(context, i ? step : step / 2, lattice);
        pm_kick_lattice(solver, context, pm_compute_kick((double)i * step, (double)(i + 1) * step),
                        (mesh_field_t){(float *)initial.data}, lattice);
    }
    pm_drift_lattice(context, step / 2, lattice);
    pm_convert_velocities(solver, context, lattice);
}
