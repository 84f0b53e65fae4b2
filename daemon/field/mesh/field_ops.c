#include "field/mesh/field_ops.h"

void mesh_clear_field(const mesh_context_t *context, mesh_field_t field)
{
    backend_clear(&context->backend, mesh_get_field_vector(context, field));
}

void mesh_copy_field(const mesh_context_t *context, mesh_field_t source, mesh_field_t destination)
{
    backend_copy(&context->backend, mesh_get_field_vector(context, source),
                 mesh_get_field_vector(context, destination));
}

void mesh_scale_field(const mesh_context_t *context, double a, mesh_field_t x, mesh_field_t result)
{
    mesh_combine_fields(context, a, x, 0, x, result);
}

void mesh_combine_fields(const mesh_context_t *context, double a, mesh_field_t x, double b,
                         mesh_field_t y, mesh_field_t result)
{
    backend_combine(&context->backend, a, mesh_get_field_vector(context, x), b,
                    mesh_get_field_vector(context, y), mesh_get_field_vector(context, result));
}

void mesh_multiply_fields(const mesh_context_t *context, mesh_field_t x, mesh_field_t y,
                          mesh_field_t result)
{
    context->backend.operations->multiply(&context->backend, mesh_get_field_vector(context, x),
                                          mesh_get_field_vector(context, y),
                                          mesh_get_field_vector(context, result));
}

void mesh_add_product(const mesh_context_t *context, mesh_field_t base, double a, mesh_field_t x,
                      mesh_field_t y, mesh_field_t result)
{
    context->backend.operations->add_product(
        &context->backend, mesh_get_field_vector(context, base), (float)a,
        mesh_get_field_vector(context, x), mesh_get_field_vector(context, y),
        mesh_get_field_vector(context, result));
}

double mesh_compute_dot(const mesh_context_t *context, mesh_field_t x, mesh_field_t y)
{
    return backend_compute_dot(&context->backend, mesh_get_field_vector(context, x),
                               mesh_get_field_vector(context, y));
}

/* Each stored mode also stands for its conjugate, except at the two ends of a row. */
double mesh_compute_mode_norm(const mesh_context_t *context, mesh_modes_t modes)
{
    size_t mode_count = mesh_get_mode_count(&context->mesh),
           row_length = mesh_get_kz_count(&context->mesh);
    backend_vector_t parts = {(float *)modes.data, 2 * mode_count};
    double sum = 2 * backend_compute_dot(&context->backend, parts, parts);
    for (size_t first = 0; first < mode_count; first += row_length) {
        mesh_complex_t low = modes.data[first], high = modes.data[first + row_length - 1];
        sum -= crealf(low * conjf(low) + high * conjf(high));
    }
    return sum * (double)mesh_get_cell_count(&context->mesh);
}

void mesh_apply_kernel(const mesh_context_t *context, mesh_modes_t modes, mesh_kernel_t kernel,
                       mesh_modes_t result)
{
    context->backend.operations->apply_kernel(&context->backend, &context->mesh, modes, kernel,
                                              result);
}

void mesh_shift_modes(const mesh_context_t *context, const double offset[3], mesh_modes_t modes)
{
    context->backend.operations->shift_modes(&context->backend, &context->mesh, offset, modes);
}
