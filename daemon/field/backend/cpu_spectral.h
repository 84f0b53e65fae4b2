/* The CPU back end's transforms and k-space kernels: entries of backend_operations_t. Each `fft` is
 * a cpu_fft_t. */
#pragma once

#include "field/backend/backend.h"

void cpu_transform_forward(void *fft, mesh_field_t field, mesh_field_t weight, mesh_kernel_t kernel,
                           mesh_write_mode_t write_mode, mesh_modes_t modes);
void cpu_transform_inverse(void *fft, mesh_modes_t modes, mesh_kernel_t kernel, mesh_field_t field);
void cpu_filter_field(void *fft, mesh_field_t field, mesh_kernel_t kernel, mesh_field_t result);
void cpu_draw_gaussian_field(void *fft, mesh_kernel_t power, uint64_t seed, mesh_field_t field);
void cpu_differentiate_potential(void *fft, mesh_modes_t modes, size_t first_axis,
                                 size_t second_axis, mesh_field_t field);
void cpu_apply_kernel(const backend_t *backend, const mesh_t *mesh, mesh_modes_t modes,
                      mesh_kernel_t kernel, mesh_modes_t result);
void cpu_shift_modes(const backend_t *backend, const mesh_t *mesh, const double offset[3],
                     mesh_modes_t modes);
