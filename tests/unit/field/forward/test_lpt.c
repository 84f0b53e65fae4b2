/* Lagrangian perturbation theory on sums of plane waves, which have closed-form solutions. */
#include "tests/unit/field/mesh_fixture.h"

#include "field/forward/eulerian_fields.h"
#include "field/forward/lpt.h"
#include "field/mesh/fft.h"

static const mesh_t MESH = {{48, 16, 12}, {480, 320, 360}};

typedef struct {
    mesh_fixture_t mesh;
    growth_fields_t growth;
    lpt_state_t lpt;
    mesh_field_t field;
} lpt_fixture_t;

/* Evolves the field of fill_plane_waves to z = 1, or to the light cone of `observer`. */
static void evolve_plane_waves(lpt_fixture_t *fixture, const char *scheme,
                               const double amplitudes[3], const double *observer)
{
    error_info_t error;
    mesh_fixture_t *mesh = &fixture->mesh;
    *mesh = create_mesh_fixture(&MESH, 1);
    fixture->field = allocate_test_field(mesh);
    mesh_modes_t modes = allocate_test_modes(mesh);
    fill_plane_waves(&MESH, amplitudes, fixture->field.data);
    mesh_transform_forward(mesh->context, fixture->field, modes);
    light_cone_init_growth(&fixture->growth, &TEST_COSMOLOGY, 1, observer, &mesh->workspace);
    lpt_init_state(&fixture->lpt, lpt_find_scheme(scheme, &error), &fixture->growth, mesh->context,
                   &mesh->workspace);
    assert_succeeds(mesh_workspace_check(&mesh->workspace, &error), error);
    lpt_compute_displacements(&fixture->lpt, modes);
    assert_int_equal(mesh->workspace.free_count, LPT_SCRATCH_COUNT);
}

static void test_light_cone_growth_depends_on_distance(void **)
{
    lpt_fixture_t fixture;
    const double observer[3] = {-500, 100, 0}, k = get_fundamental_wavenumber(&MESH, 0);
    evolve_plane_waves(&fixture, "zeldovich", (double[]){0.5, 0, 0}, observer);
    for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell += 97) {
        double q[3];
        mesh_get_cell_centre(&MESH, cell, q);
        double distance = hypot(hypot(q[0] - observer[0], q[1] - observer[1]), q[2]);
        growth_t growth = cosmology_compute_growth(
            &TEST_COSMOLOGY, cosmology_compute_redshift(&TEST_COSMOLOGY, distance));
        double expected = -growth.factor * 0.5 * sin(k * q[0]) / k;
        assert_near(fixture.lpt.displacement[0].data[cell], expected, 1e-3);
        assert_near(fixture.lpt.velocity[0].data[cell],
                    growth.conformal_hubble * growth.rate * expected, 0.1);
        assert_near(fixture.lpt.displacement[1].data[cell], 0, 1e-4);
    }
    release_mesh_fixture(&fixture.mesh);
}

/* Two orthogonal waves have the second-order source a b cos(kx x) cos(ky y). On this scale ALPT
 * differs from 2LPT by less than 1%. */
static void test_orthogonal_waves_match_second_order_solution(void **)
{
    static const struct {
        const char *scheme;
        double tolerance;
    } CASES[] = {{"2lpt", 1e-4}, {"alpt", 0.015}};
    growth_t growth = cosmology_compute_growth(&TEST_COSMOLOGY, 1);
    double kx = get_fundamental_wavenumber(&MESH, 0), ky = get_fundamental_wavenumber(&MESH, 1);
    double a = 0.6 * growth.factor, b = 0.4 * growth.factor;
    for (size_t i = 0; i < ARRAY_SIZE(CASES); i++) {
        lpt_fixture_t fixture;
        evolve_plane_waves(&fixture, CASES[i].scheme, (double[]){0.6, 0.4, 0}, nullptr);
        for (size_t cell = 0; cell < mesh_get_cell_count(&MESH); cell += 31) {
            double q[3];
            mesh_get_cell_centre(&MESH, cell, q);
            double first_order = -a * sin(kx * q[0]) / kx;
            double second_order = growth.second_order_ratio * a * b * kx * sin(kx * q[0]) *
                                  cos(ky * q[1]) / (kx * kx + ky * ky);
            assert_near(fixture.lpt.displacement[0].data[cell], first_order + second_order,
                        CASES[i].tolerance);
            assert_near(fixture.lpt.velocity[0].data[cell] / growth.conformal_hubble,
                        growth.rate * first_order + growth.second_order_rate * second_order,
                        2 * CASES[i].tolerance);
        }
        release_mesh_fixture(&fixture.mesh);
    }
}

/* The exact density of a single wave is 1 / (1 − D δ(q)) at x(q). */
static void test_zeldovich_pancake_matches_exact_density_and_velocity(void **)
{
    lpt_fixture_t fixture;
    evolve_plane_waves(&fixture, "2lpt", (double[]){0.5, 0, 0}, nullptr);
    mesh_field4_t matter = mesh_allocate_field4(&fixture.mesh.workspace);
    require_allocation(matter.data);
    cic_lattice_t lattice = lpt_get_lattice(&fixture.lpt, (double[3]){});
    eulerian_deposit_lattice(fixture.mesh.context, &lattice, matter);
    eulerian_extract_density(fixture.mesh.context, matter, fixture.field);
    growth_t growth = fixture.growth.effective;
    double k = get_fundamental_wavenumber(&MESH, 0), amplitude = 0.5 * growth.factor;
    double harmonics[3] = {};
    for (size_t x = 0; x < MESH.shape[0]; x++)
        for (int n = 0; n < 3; n++)
            harmonics[n] += fixture.field.data[mesh_get_cell_index(&MESH, x, 3, 5)] *
                            cos(n * k * 10 * ((double)x + 0.5)) / 24;
    assert_near(harmonics[0], 0, 1e-5);
    for (int n = 1; n < 3; n++)
        assert_near(harmonics[n], 2 * jn(n, n * amplitude), 0.003);

    eulerian_extract_velocity(fixture.mesh.context, matter, 0, fixture.field);
    double q = 135; /* initial guess for the Lagrangian position of x = 115 */
    for (int iteration = 0; iteration < 20; iteration++)
        q = 115 + amplitude * sin(k * q) / k;
    assert_near(fixture.field.data[mesh_get_cell_index(&MESH, 11, 0, 0)],
                growth.conformal_hubble * growth.rate * (115 - q), 15);
    release_mesh_fixture(&fixture.mesh);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_light_cone_growth_depends_on_distance),
        cmocka_unit_test(test_orthogonal_waves_match_second_order_solution),
        cmocka_unit_test(test_zeldovich_pancake_matches_exact_density_and_velocity),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
