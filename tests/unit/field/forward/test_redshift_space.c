#include "tests/unit/field/mesh_fixture.h"

#include "field/forward/redshift_space.h"
#include "field/mesh/fft.h"

static void test_operator_multiplies_plane_wave_by_mu_squared(void **)
{
    const mesh_t mesh = {{32, 24, 40}, {320, 240, 400}};
    const double k[3] = {2 * M_PI / 320, -2 * M_PI / 240, 4 * M_PI / 400};
    const double k_parallel[] = {k[0], k[1], k[2], (2 * k[0] - k[1] + 2 * k[2]) / 3};
    for (line_of_sight_t line = LINE_OF_SIGHT_X; line <= LINE_OF_SIGHT_RADIAL; line++) {
        /* The observer is distant, so the radial line of sight is close to (2, −1, 2) / 3. */
        survey_t survey = {.mesh = mesh, .line_of_sight = line, .observer = {-2e4, 1e4, -2e4}};
        mesh_fixture_t fixture = create_mesh_fixture(&mesh, 1);
        rsd_operator_t rsd;
        rsd_init_operator(&rsd, &survey, &fixture.workspace);
        mesh_reserve_scratch(&fixture.workspace, RSD_SCRATCH_COUNT);
        mesh_field_t field = allocate_test_field(&fixture);
        double centre[3];
        for (size_t cell = 0; cell < mesh_get_cell_count(&mesh); cell++) {
            mesh_get_cell_centre(&mesh, cell, centre);
            field.data[cell] = (float)cos(vector3_compute_dot(k, centre));
        }
        rsd_apply_operator(&rsd, fixture.context, &fixture.workspace, field);
        mesh_filter_field(fixture.context, field, rsd.inverse_laplacian, field);
        size_t cell = mesh_get_cell_index(&mesh, 12, 10, 21);
        mesh_get_cell_centre(&mesh, cell, centre);
        assert_near(field.data[cell] / cos(vector3_compute_dot(k, centre)),
                    k_parallel[line] * k_parallel[line] / vector3_compute_dot(k, k), 0.02);
        release_mesh_fixture(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_operator_multiplies_plane_wave_by_mu_squared),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
