/* The particle-mesh solver on plane waves, which have closed-form solutions. */
#include "tests/unit/field/mesh_fixture.h"

#include "field/forward/particle_mesh.h"
#include "field/mesh/fft.h"
#include "field/mesh/field_ops.h"

static const mesh_t MESH = {{96, 48, 10}, {480, 320, 100}};
static const double OFFSET[3] = {1.2, -2.5, 0.7};

typedef struct {
    mesh_fixture_t mesh;
    growth_fields_t growth;
    cic_lattice_t lattice;
} pm_fixture_t;

/* Evolves the field of fill_plane_waves to z = 1. */
static void evolve_plane_waves(pm_fixture_t *fixture, const double amplitudes[3], size_t step_count,
                               size_t thread_count)
{
    mesh_fixture_t *mesh = &fixture->mesh;
    *mesh = create_mesh_fixture(&MESH, thread_count);
    for (size_t axis = 0; axis < 3; axis++) {
        fixture->lattice.offset[axis] = OFFSET[axis];
        fixture->lattice.displacement[axis] = allocate_test_field(mesh);
        fixture->lattice.velocity[axis] = allocate_test_field(mesh);
    }
    mesh_field_t field = allocate_test_field(mesh);
    mesh_modes_t modes = allocate_test_modes(mesh);
    fill_plane_waves(&MESH, amplitudes, field.data);
    mesh_transform_forward(mesh->context, field, modes);
    mesh_shift_modes(mesh->context, OFFSET, modes);
    linear_power_t spectrum;
    linear_power_init_from_fit(&spectrum, &TEST_COSMOLOGY);
    light_cone_init_growth(&fixture->growth, &TEST_COSMOLOGY, 1, nullptr, &mesh->workspace);
    pm_solver_t solver;
    pm_init_solver(&solver, &fixture->growth, &spectrum, &mesh->workspace);
    error_info_t error;
    assert_succeeds(mesh_workspace_check(&mesh->workspace, &error), error);
    solver.step_count = step_count;
    pm_evolve_lattice(&solver, mesh->context, modes, &fixture->lattice);
}

/* Returns the amplitude of sin(kx x) cos(y_harmonic ky y) in `field`, over the particles. */
static double measure_amplitude(mesh_field_t field, int y_harmonic)
{
    double kx = get_fundamental_wavenumber(&MESH, 0), ky = get_fundamental_wavenumber(&MESH, 1);
    double product = 0, square = 0;
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell++) {
        double q[3];
        mesh_get_cell_centre(&MESH, cell, q);
        double wave = sin(kx * (q[0] + OFFSET[0])) * cos(y_harmonic * ky * (q[1] + OFFSET[1]));
        product += wave * field.data[cell];
        square += wave * wave;
    }
    return product / square;
}

static void test_orthogonal_waves_match_second_order_solution(void **)
{
    growth_t growth = cosmology_compute_growth(&TEST_COSMOLOGY, 1);
    double kx = get_fundamental_wavenumber(&MESH, 0), ky = get_fundamental_wavenumber(&MESH, 1);
    double a = 0.4 * growth.factor, b = 0.3 * growth.factor;
    double first_order = -a / kx;
    double second_order = growth.second_order_ratio * a * b * kx / (kx * kx + ky * ky);
    for (size_t step_count = 1; step_count <= 3; step_count++) {
        pm_fixture_t fixture;
        evolve_plane_waves(&fixture, (double[]){0.4, 0.3, 0}, step_count, 1);
        mesh_field_t displacement = fixture.lattice.displacement[0];
        mesh_field_t velocity = fixture.lattice.velocity[0];
        assert_near(measure_amplitude(displacement, 0) / first_order, 1, 0.01);
        assert_near(measure_amplitude(displacement, 1) / second_order, 1, 0.05);
        double hubble = growth.conformal_hubble;
        assert_near(measure_amplitude(velocity, 0) / (hubble * growth.rate * first_order), 1, 0.02);
        assert_near(measure_amplitude(velocity, 1) /
                        (hubble * growth.second_order_rate * second_order),
                    1, 0.05);
        release_mesh_fixture(&fixture.mesh);
    }
}

static void test_result_is_independent_of_thread_count(void **)
{
    pm_fixture_t fixtures[2];
    for (size_t i = 0; i < 2; i++)
        evolve_plane_waves(&fixtures[i], (double[]){0.4, 2, 3}, 3, 1 + 2 * i);
    for (size_t axis = 0; axis < 3; axis++)
        assert_memory_equal(fixtures[0].lattice.displacement[axis].data,
                            fixtures[1].lattice.displacement[axis].data,
                            mesh_get_cell_count(&MESH) * sizeof(float));
    for (size_t i = 0; i < 2; i++)
        release_mesh_fixture(&fixtures[i].mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_orthogonal_waves_match_second_order_solution),
        cmocka_unit_test(test_result_is_independent_of_thread_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
