/* Fourier transforms between real fields and modes, in single precision.
 *
 * field(x) = Σ mode(k) exp(i k·x), with x = 0 at the centre of the first cell, so that
 * ⟨|mode|²⟩ = P(k) / volume. No transform modifies its input. */
#pragma once

#include "field/backend/cpu.h"
#include "field/backend/cpu_fft.h"
#include "field/mesh/context.h"

#include <assert.h>

static inline void mesh_transform_forward(mesh_context_t *context, mesh_field_t field,
                                          mesh_modes_t modes)
{
    context->backend.operations->fft_forward(context->fft, field, (mesh_field_t){},
                                             (mesh_kernel_t){}, MESH_OVERWRITE, modes);
}

/* Writes or adds kernel × FFT(field) to `modes`. */
static inline void mesh_transform_forward_filtered(mesh_context_t *context, mesh_field_t field,
                                                   mesh_kernel_t kernel,
                                                   mesh_write_mode_t write_mode, mesh_modes_t modes)
{
    context->backend.operations->fft_forward(context->fft, field, (mesh_field_t){}, kernel,
                                             write_mode, modes);
}

/* Writes or adds kernel × FFT(weight × field) to `modes`. With MESH_OVERWRITE, `kernel` may be an
 * empty handle, which omits it. */
static inline void mesh_transform_forward_weighted(mesh_context_t *context, mesh_field_t field,
                                                   mesh_field_t weight, mesh_kernel_t kernel,
                                                   mesh_write_mode_t write_mode, mesh_modes_t modes)
{
    context->backend.operations->fft_forward(context->fft, field, weight, kernel, write_mode,
                                             modes);
}

static inline void mesh_transform_inverse(mesh_context_t *context, mesh_modes_t modes,
                                          mesh_field_t field)
{
    context->backend.operations->fft_inverse(context->fft, modes, (mesh_kernel_t){}, field);
}

/* Sets `field` to the inverse transform of kernel × modes. */
static inline void mesh_transform_inverse_filtered(mesh_context_t *context, mesh_modes_t modes,
                                                   mesh_kernel_t kernel, mesh_field_t field)
{
    context->backend.operations->fft_inverse(context->fft, modes, kernel, field);
}

/* Multiplies each mode of `field` by `kernel`. `result` may be `field`. */
static inline void mesh_filter_field(mesh_context_t *context, mesh_field_t field,
                                     mesh_kernel_t kernel, mesh_field_t result)
{
    context->backend.operations->filter_field(context->fft, field, kernel, result);
}

/* The fused passes of cpu_fft.h, on host arrays. They require the CPU back end. */

static inline cpu_fft_t *mesh_context_get_cpu_fft(mesh_context_t *context)
{
    assert(backend_is_cpu(&context->backend));
    return context->fft;
}

static inline void fft_visit_x_planes(mesh_context_t *context, fft_access_t access,
                                      fft_x_plane_fn visitor, void *visitor_context)
{
    cpu_fft_visit_x_planes(mesh_context_get_cpu_fft(context), access, visitor, visitor_context);
}

static inline void fft_visit_ky_planes(mesh_context_t *context, fft_access_t access,
                                       fft_ky_plane_fn visitor, void *visitor_context)
{
    cpu_fft_visit_ky_planes(mesh_context_get_cpu_fft(context), access, visitor, visitor_context);
}

static inline void fft_write_field(mesh_context_t *context, const float *field)
{
    cpu_fft_write_field(mesh_context_get_cpu_fft(context), field);
}

static inline void fft_read_field(mesh_context_t *context, float *field)
{
    cpu_fft_read_field(mesh_context_get_cpu_fft(context), field);
}
