#include "field/mesh/gaussian_field.h"

#include "field/mesh/field_ops.h"

void mesh_draw_white_noise(const mesh_context_t *context, uint64_t seed, mesh_field_t field)
{
    backend_fill_normal(&context->backend, seed, 0, mesh_get_plane_cell_count(&context->mesh),
                        mesh_get_field_vector(context, field));
}

void mesh_draw_gaussian_field(mesh_context_t *context, mesh_kernel_t power, uint64_t seed,
                              mesh_field_t field)
{
    context->backend.operations->draw_gaussian_field(context->fft, power, seed, field);
}

double mesh_compute_cell_variance(const mesh_t *mesh, const float *power)
{
    double sum = 0;
    for (size_t x = 0; x < mesh->shape[0]; x++)
        for (size_t y = 0; y < mesh->shape[1]; y++)
            for (size_t z = 0; z < mesh_get_kz_count(mesh); z++)
                sum += mesh_get_mode_multiplicity(mesh, z) *
                       (double)power[mesh_get_mode_index(mesh, x, y, z)];
    return sum / mesh_get_volume(mesh);
}
