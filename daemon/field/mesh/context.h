/* A mesh context binds a mesh to a back end and owns the back end's FFT plans. It is not thread
 * safe: each concurrent caller needs its own. */
#pragma once

#include "field/backend/backend.h"

typedef struct mesh_context {
    mesh_t mesh;
    backend_t backend;
    void *fft; /* from backend.operations->create_fft */
} mesh_context_t;

/* Copies `mesh` and `backend`. */
[[nodiscard]] mesh_context_t *
mesh_context_create_with_backend(const mesh_t *mesh, const backend_t *backend, error_info_t *error);

/* Uses the CPU back end on the threads of `execution`, which may be nullptr. */
[[nodiscard]] mesh_context_t *
mesh_context_create(const mesh_t *mesh, const execution_context_t *execution, error_info_t *error);

/* Accepts nullptr. */
void mesh_context_destroy(mesh_context_t *context);

/* Returns the memory that mesh_context_create allocates, excluding per-thread scratch planes. */
size_t mesh_context_get_bytes(const mesh_t *mesh);

static inline const execution_context_t *mesh_context_get_execution(const mesh_context_t *context)
{
    return &context->backend.execution;
}
