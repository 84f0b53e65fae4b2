/* Gaussian random fields. The result depends on `seed` but not on the number of threads. */
#pragma once

#include "field/mesh/context.h"

#include <stdint.h>

/* Fills `field` with independent standard normal deviates. */
void mesh_draw_white_noise(const mesh_context_t *context, uint64_t seed, mesh_field_t field);

/* Filters the white noise of `seed` so that `field` has the spectrum `power`, in (Mpc/h)³. */
void mesh_draw_gaussian_field(mesh_context_t *context, mesh_kernel_t power, uint64_t seed,
                              mesh_field_t field);

/* Returns the variance per cell of a field whose spectrum is the host array `power`. */
double mesh_compute_cell_variance(const mesh_t *mesh, const float *power);
