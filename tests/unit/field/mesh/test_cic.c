#include "tests/unit/field/mesh_fixture.h"

#include "field/mesh/cic.h"
#include "field/mesh/field_ops.h"
#include "field/mesh/gaussian_field.h"

constexpr size_t CELL_COUNT = 48UL * 8 * 10;
static const mesh_t MESH = {{48, 8, 10}, {96, 24, 40}};

/* One particle per cell, with random displacements that cross the box's faces. */
typedef struct {
    mesh_fixture_t mesh;
    cic_lattice_t lattice;
    cic_particles_t particles;
    double positions[CELL_COUNT][3];
    float offsets[CELL_COUNT][3];
} particle_fixture_t;

static void init_particles(particle_fixture_t *fixture, size_t thread_count)
{
    fixture->mesh = create_mesh_fixture(&MESH, thread_count);
    fixture->particles = (cic_particles_t){CELL_COUNT, fixture->positions, fixture->offsets};
    cic_lattice_t *lattice = &fixture->lattice;
    *lattice = (cic_lattice_t){.offset = {0.5, -0.25, 1}};
    for (size_t cell = 0; cell < CELL_COUNT; cell++)
        mesh_get_cell_centre(&MESH, cell, fixture->positions[cell]);
    for (size_t axis = 0; axis < 3; axis++) {
        lattice->displacement[axis] = allocate_test_field(&fixture->mesh);
        lattice->velocity[axis] = allocate_test_field(&fixture->mesh);
        mesh_draw_white_noise(fixture->mesh.context, axis, lattice->displacement[axis]);
        mesh_draw_white_noise(fixture->mesh.context, 3 + axis, lattice->velocity[axis]);
        for (size_t cell = 0; cell < CELL_COUNT; cell++) {
            fixture->positions[cell][axis] += lattice->offset[axis];
            fixture->offsets[cell][axis] = lattice->displacement[axis].data[cell];
        }
    }
}

static void test_gather_is_transpose_of_scatter(void **)
{
    static particle_fixture_t fixture;
    init_particles(&fixture, 2);
    const mesh_context_t *context = fixture.mesh.context;
    backend_vector_t masses = mesh_get_field_vector(context, fixture.lattice.velocity[0]);
    backend_vector_t gathered = mesh_get_field_vector(context, allocate_test_field(&fixture.mesh));
    mesh_field_t field = fixture.lattice.velocity[1],
                 scattered = allocate_test_field(&fixture.mesh);
    cic_scatter_particles(context, &fixture.particles, masses, scattered);
    cic_gather_particles(context, &fixture.particles, field, gathered);
    assert_near(mesh_compute_dot(context, scattered, field),
                backend_compute_dot(&context->backend, masses, gathered), 1e-4);
    release_mesh_fixture(&fixture.mesh);
}

static void test_lattice_scatter_matches_particle_scatter_for_any_thread_count(void **)
{
    static particle_fixture_t fixture;
    static float4_t matter[2][CELL_COUNT];
    for (size_t run = 0; run < 2; run++) {
        init_particles(&fixture, 1 + 2 * run);
        const mesh_context_t *context = fixture.mesh.context;
        mesh_field_t mass = allocate_test_field(&fixture.mesh);
        mesh_field_t momentum = allocate_test_field(&fixture.mesh);
        cic_scatter_particles(context, &fixture.particles, (backend_vector_t){}, mass);
        cic_scatter_particles(context, &fixture.particles,
                              mesh_get_field_vector(context, fixture.lattice.velocity[1]),
                              momentum);
        cic_scatter_lattice(context, &fixture.lattice, (mesh_field4_t){matter[run]});
        assert_near(mesh_compute_mean(&MESH, mass.data), 1, 1e-6);
        for (size_t cell = 0; cell < CELL_COUNT; cell++) {
            assert_near(matter[run][cell][3], mass.data[cell], 2e-6);
            assert_near(matter[run][cell][1], momentum.data[cell], 2e-6);
        }
        release_mesh_fixture(&fixture.mesh);
    }
    assert_memory_equal(matter[0], matter[1], sizeof matter[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gather_is_transpose_of_scatter),
        cmocka_unit_test(test_lattice_scatter_matches_particle_scatter_for_any_thread_count),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
