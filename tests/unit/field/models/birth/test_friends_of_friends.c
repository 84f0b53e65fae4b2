/* Friends-of-friends groups against a comparison of all pairs. */
#include "tests/unit/field/mesh_fixture.h"

#include "compute/random.h"
#include "field/models/birth/reconstruction/friends_of_friends.h"

constexpr size_t POINT_COUNT = 1500;
constexpr size_t COINCIDENT_COUNT = 200000;

static void assert_groups(double (*positions)[3], const float *lengths, size_t count,
                          const uint32_t *expected_roots)
{
    mesh_t mesh = mesh_make_cube(8, 100);
    mesh_fixture_t fixture = create_mesh_fixture(&mesh, 1);
    friends_of_friends_t finder;
    fof_init_finder(&finder, count, &fixture.workspace);
    error_info_t error;
    assert_succeeds(mesh_workspace_check(&fixture.workspace, &error), error);
    fof_link_points(&finder, positions, lengths);
    assert_memory_equal(finder.roots, expected_roots, count * sizeof *expected_roots);
    release_mesh_fixture(&fixture);
}

/* The points lie on a lattice, so that only coincident ones are merged. */
static void test_groups_match_all_pairs(void **)
{
    static double positions[POINT_COUNT][3];
    static float lengths[POINT_COUNT];
    static uint32_t roots[POINT_COUNT];
    random_stream_t random = random_create_stream(1, 0);
    for (uint32_t i = 0; i < POINT_COUNT; i++) {
        for (size_t axis = 0; axis < 3; axis++)
            positions[i][axis] = 0.3 * (double)random_draw_index(&random, 60) - 7;
        lengths[i] = positions[i][0] < 2 ? 1.1F : 0.7F;
        roots[i] = i;
        for (size_t j = 0; j < i; j++) {
            double distance =
                hypot(hypot(positions[i][0] - positions[j][0], positions[i][1] - positions[j][1]),
                      positions[i][2] - positions[j][2]);
            uint32_t low = MIN(roots[i], roots[j]), high = MAX(roots[i], roots[j]);
            for (size_t k = 0; distance < MIN(lengths[i], lengths[j]) && k <= i; k++)
                roots[k] = roots[k] == high ? low : roots[k];
        }
    }
    assert_groups(positions, lengths, POINT_COUNT, roots);
}

static void test_coincident_points_form_one_group(void **)
{
    static double positions[COINCIDENT_COUNT][3];
    static float lengths[COINCIDENT_COUNT];
    static uint32_t roots[COINCIDENT_COUNT];
    for (size_t i = 0; i < COINCIDENT_COUNT; i++)
        lengths[i] = 1;
    assert_groups(positions, lengths, COINCIDENT_COUNT, roots);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_groups_match_all_pairs),
        cmocka_unit_test(test_coincident_points_form_one_group),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
