/* A mesh context and a workspace on the CPU back end, for tests of mesh code. */
#pragma once

#include "tests/unit/field/fixtures.h"

#include "field/mesh/context.h"
#include "field/mesh/workspace.h"

typedef struct {
    thread_pool_t *pool;
    mesh_context_t *context;
    mesh_workspace_t workspace;
} mesh_fixture_t;

static inline mesh_fixture_t create_mesh_fixture(const mesh_t *mesh, size_t thread_count)
{
    error_info_t error;
    execution_context_t execution = {.pool = thread_pool_create(thread_count, 0, &error)};
    mesh_context_t *context = mesh_context_create(mesh, &execution, &error);
    assert_succeeds(context, error);
    return (mesh_fixture_t){execution.pool, context, mesh_workspace_make(mesh, &context->backend)};
}

static inline void release_mesh_fixture(mesh_fixture_t *fixture)
{
    mesh_workspace_release(&fixture->workspace);
    mesh_context_destroy(fixture->context);
    thread_pool_destroy(fixture->pool);
}

static inline mesh_field_t allocate_test_field(mesh_fixture_t *fixture)
{
    return (mesh_field_t){require_allocation(mesh_allocate_field(&fixture->workspace).data)};
}

static inline mesh_modes_t allocate_test_modes(mesh_fixture_t *fixture)
{
    return (mesh_modes_t){require_allocation(mesh_allocate_modes(&fixture->workspace).data)};
}

static inline mesh_kernel_t allocate_test_kernel(mesh_fixture_t *fixture)
{
    return (mesh_kernel_t){require_allocation(mesh_allocate_kernel(&fixture->workspace).data)};
}

static inline double get_fundamental_wavenumber(const mesh_t *mesh, size_t axis)
{
    return 2 * M_PI / mesh->box_size[axis];
}

/* Sets `field` to Σ amplitudes[axis] cos(k q[axis]), with each axis's fundamental wavenumber k. */
static inline void fill_plane_waves(const mesh_t *mesh, const double amplitudes[3], float *field)
{
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        double q[3];
        mesh_get_cell_centre(mesh, cell, q);
        field[cell] = 0;
        for (size_t axis = 0; axis < 3; axis++)
            field[cell] +=
                (float)(amplitudes[axis] * cos(get_fundamental_wavenumber(mesh, axis) * q[axis]));
    }
}
