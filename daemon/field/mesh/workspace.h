/* A workspace owns arrays in a back end's memory and manages a pool of scratch buffers. Not thread
 * safe.
 *
 * A component allocates its persistent arrays and reserves its scratch buffers when it is
 * initialised; the owner then calls mesh_workspace_check once. At run time the component borrows
 * and returns buffers, which cannot fail. Components that run in sequence share the same buffers.
 *
 * A counting workspace accepts the same initialisation calls but only adds up `byte_count`, so a
 * memory estimate comes from the code that allocates. */
#pragma once

#include "common/arena.h"
#include "field/backend/backend.h"

constexpr size_t MESH_MAX_SCRATCH_BUFFERS = 32;

typedef struct {
    mesh_t mesh;
    backend_t backend; /* zeroed in a counting workspace */
    size_t byte_count; /* saturates at SIZE_MAX */
    bool failed;       /* an allocation has failed */

    arena_t arena; /* owns the nodes of `allocations` */
    struct mesh_allocation *allocations;
    size_t free_count;
    float *free_buffers[MESH_MAX_SCRATCH_BUFFERS];
} mesh_workspace_t;

/* Copies `mesh` and `backend`. If `backend` is nullptr, returns a counting workspace. */
mesh_workspace_t mesh_workspace_make(const mesh_t *mesh, const backend_t *backend);

/* Frees every array. Accepts a zeroed workspace. */
void mesh_workspace_release(mesh_workspace_t *workspace);

/* Fails with ERROR_NO_MEMORY if any allocation has failed. */
[[nodiscard]] bool mesh_workspace_check(const mesh_workspace_t *workspace, error_info_t *error);

/* Returns whether the arrays allocated so far exist and may be filled: false in a counting
 * workspace and after a failure. */
static inline bool mesh_workspace_has_memory(const mesh_workspace_t *workspace)
{
    return workspace->backend.operations && !workspace->failed;
}

/* Persistent, zeroed arrays. The pointer is nullptr in a counting workspace and on failure. */
void *mesh_allocate_array(mesh_workspace_t *workspace, size_t count, size_t element_size);
mesh_field_t mesh_allocate_field(mesh_workspace_t *workspace);
mesh_field4_t mesh_allocate_field4(mesh_workspace_t *workspace);
mesh_modes_t mesh_allocate_modes(mesh_workspace_t *workspace);
mesh_kernel_t mesh_allocate_kernel(mesh_workspace_t *workspace);

/* Grows the pool until `count` buffers can be borrowed at once. */
void mesh_reserve_scratch(mesh_workspace_t *workspace, size_t count);

/* Borrows a reserved buffer, whose contents are unspecified. */
mesh_field_t mesh_borrow_field(mesh_workspace_t *workspace);
mesh_modes_t mesh_borrow_modes(mesh_workspace_t *workspace);
mesh_kernel_t mesh_borrow_kernel(mesh_workspace_t *workspace);

/* Returns borrowed buffers to the pool, in any order. A field from mesh_allocate_field may also be
 * returned while its contents are not needed, and replaced later by a borrowed one. */
void mesh_return_field(mesh_workspace_t *workspace, mesh_field_t field);
void mesh_return_modes(mesh_workspace_t *workspace, mesh_modes_t modes);
void mesh_return_kernel(mesh_workspace_t *workspace, mesh_kernel_t kernel);
