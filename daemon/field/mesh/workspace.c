#include "field/mesh/workspace.h"

#include "common/macros.h"

#include <assert.h>
#include <stdckdint.h>

struct mesh_allocation {
    struct mesh_allocation *next;
    backend_vector_t vector;
};

mesh_workspace_t mesh_workspace_make(const mesh_t *mesh, const backend_t *backend)
{
    return (mesh_workspace_t){.mesh = *mesh, .backend = backend ? *backend : (backend_t){}};
}

void mesh_workspace_release(mesh_workspace_t *workspace)
{
    for (struct mesh_allocation *node = workspace->allocations; node; node = node->next)
        backend_free(&workspace->backend, node->vector);
    arena_release(&workspace->arena);
    *workspace = (mesh_workspace_t){};
}

bool mesh_workspace_check(const mesh_workspace_t *workspace, error_info_t *error)
{
    return !workspace->failed || fail_no_memory(error);
}

void *mesh_allocate_array(mesh_workspace_t *workspace, size_t count, size_t element_size)
{
    size_t byte_count;
    if (ckd_mul(&byte_count, count, element_size) ||
        ckd_add(&workspace->byte_count, workspace->byte_count, byte_count)) {
        workspace->byte_count = SIZE_MAX;
        workspace->failed = true;
    }
    if (!mesh_workspace_has_memory(workspace))
        return nullptr;
    struct mesh_allocation *node = ARENA_NEW_ARRAY(&workspace->arena, struct mesh_allocation, 1);
    if (node) {
        size_t length = byte_count / sizeof(float) + (byte_count % sizeof(float) != 0);
        *node = (struct mesh_allocation){workspace->allocations,
                                         backend_allocate(&workspace->backend, length)};
        workspace->allocations = node;
    }
    workspace->failed = !node || !node->vector.data;
    return node ? node->vector.data : nullptr;
}

/* Fields and modes use buffers of one size, that of the modes, so that they are interchangeable. */
static void *allocate_buffer(mesh_workspace_t *workspace)
{
    return mesh_allocate_array(workspace, mesh_get_mode_count(&workspace->mesh),
                               sizeof(mesh_complex_t));
}

mesh_field_t mesh_allocate_field(mesh_workspace_t *workspace)
{
    return (mesh_field_t){allocate_buffer(workspace)};
}

mesh_field4_t mesh_allocate_field4(mesh_workspace_t *workspace)
{
    return (mesh_field4_t){
        mesh_allocate_array(workspace, mesh_get_cell_count(&workspace->mesh), sizeof(float4_t))};
}

mesh_modes_t mesh_allocate_modes(mesh_workspace_t *workspace)
{
    return (mesh_modes_t){allocate_buffer(workspace)};
}

mesh_kernel_t mesh_allocate_kernel(mesh_workspace_t *workspace)
{
    return (mesh_kernel_t){
        mesh_allocate_array(workspace, mesh_get_mode_count(&workspace->mesh), sizeof(float))};
}

static void push_buffer(mesh_workspace_t *workspace, void *buffer)
{
    assert(workspace->free_count < ARRAY_SIZE(workspace->free_buffers));
    workspace->free_buffers[workspace->free_count++] = buffer;
}

static void *pop_buffer(mesh_workspace_t *workspace)
{
    assert(workspace->free_count > 0);
    return workspace->free_buffers[--workspace->free_count];
}

void mesh_reserve_scratch(mesh_workspace_t *workspace, size_t count)
{
    while (workspace->free_count < count)
        push_buffer(workspace, allocate_buffer(workspace));
}

mesh_field_t mesh_borrow_field(mesh_workspace_t *workspace)
{
    return (mesh_field_t){pop_buffer(workspace)};
}

mesh_modes_t mesh_borrow_modes(mesh_workspace_t *workspace)
{
    return (mesh_modes_t){pop_buffer(workspace)};
}

mesh_kernel_t mesh_borrow_kernel(mesh_workspace_t *workspace)
{
    return (mesh_kernel_t){pop_buffer(workspace)};
}

void mesh_return_field(mesh_workspace_t *workspace, mesh_field_t field)
{
    push_buffer(workspace, field.data);
}

void mesh_return_modes(mesh_workspace_t *workspace, mesh_modes_t modes)
{
    push_buffer(workspace, modes.data);
}

void mesh_return_kernel(mesh_workspace_t *workspace, mesh_kernel_t kernel)
{
    push_buffer(workspace, kernel.data);
}
