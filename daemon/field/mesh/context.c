#include "field/mesh/context.h"

#include "field/backend/cpu.h"
#include "field/backend/cpu_fft.h"

#include <stdlib.h>

mesh_context_t *mesh_context_create_with_backend(const mesh_t *mesh, const backend_t *backend,
                                                 error_info_t *error)
{
    if (!mesh_validate(mesh, error))
        return nullptr;
    mesh_context_t *context = malloc(sizeof *context);
    void *fft = context ? backend->operations->create_fft(backend, mesh) : nullptr;
    if (!fft) {
        free(context);
        error_set_no_memory(error);
        return nullptr;
    }
    *context = (mesh_context_t){*mesh, *backend, fft};
    return context;
}

mesh_context_t *mesh_context_create(const mesh_t *mesh, const execution_context_t *execution,
                                    error_info_t *error)
{
    backend_t backend = backend_make_cpu(execution);
    return mesh_context_create_with_backend(mesh, &backend, error);
}

void mesh_context_destroy(mesh_context_t *context)
{
    if (context)
        context->backend.operations->destroy_fft(context->fft);
    free(context);
}

size_t mesh_context_get_bytes(const mesh_t *mesh)
{
    return cpu_fft_get_bytes(mesh);
}
