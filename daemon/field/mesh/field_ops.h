/* Element-wise operations and reductions on fields and modes. A result may alias an input. */
#pragma once

#include "field/mesh/context.h"

static inline backend_vector_t mesh_get_field_vector(const mesh_context_t *context,
                                                     mesh_field_t field)
{
    return (backend_vector_t){field.data, mesh_get_cell_count(&context->mesh)};
}

void mesh_clear_field(const mesh_context_t *context, mesh_field_t field);
void mesh_copy_field(const mesh_context_t *context, mesh_field_t source, mesh_field_t destination);

/* result = a x */
void mesh_scale_field(const mesh_context_t *context, double a, mesh_field_t x, mesh_field_t result);

/* result = a x + b y */
void mesh_combine_fields(const mesh_context_t *context, double a, mesh_field_t x, double b,
                         mesh_field_t y, mesh_field_t result);

/* result = x y */
void mesh_multiply_fields(const mesh_context_t *context, mesh_field_t x, mesh_field_t y,
                          mesh_field_t result);

/* result = base + a x y */
void mesh_add_product(const mesh_context_t *context, mesh_field_t base, double a, mesh_field_t x,
                      mesh_field_t y, mesh_field_t result);

/* Returns Σ x y over all cells. */
double mesh_compute_dot(const mesh_context_t *context, mesh_field_t x, mesh_field_t y);

/* Returns Σ x² over all cells, for the field x of `modes`. Requires the CPU back end. */
double mesh_compute_mode_norm(const mesh_context_t *context, mesh_modes_t modes);

/* result = kernel × modes */
void mesh_apply_kernel(const mesh_context_t *context, mesh_modes_t modes, mesh_kernel_t kernel,
                       mesh_modes_t result);

/* Replaces the modes of f(x) by those of f(x + offset). */
void mesh_shift_modes(const mesh_context_t *context, const double offset[3], mesh_modes_t modes);
