/* The single-threaded plane transforms from which cpu_fft.c builds its passes. They read or write a
 * half-transformed intermediate array [x][ky][kz] with padded planes and rows, and do not
 * normalise. */
#pragma once

#include "field/mesh/mesh.h"

typedef struct fft_plans fft_plans_t;

/* One thread's buffers, with the alignment of arena_allocate. Each complex buffer has
 * fft_get_scratch_length elements. */
typedef struct {
    float *x_plane;                /* [y][z] */
    mesh_complex_t *ky_plane;      /* [kx][kz] */
    mesh_complex_t *rows;          /* [y][kz], padded */
    mesh_complex_t *subtransforms; /* see fft_lines_create */
} fft_scratch_t;

size_t fft_get_intermediate_length(const mesh_t *mesh);
size_t fft_get_scratch_length(const mesh_t *mesh);

/* Keeps `intermediate`. Returns nullptr if out of memory. */
fft_plans_t *fft_plans_create(const mesh_t *mesh, mesh_complex_t *intermediate,
                              const fft_scratch_t *scratch);
void fft_plans_destroy(fft_plans_t *plans);

/* Transform from (read) or to (write) the intermediate array, with scratch->x_plane or
 * scratch->ky_plane at the other end. Each may overwrite its source. */
void fft_plans_read_x_plane(const fft_plans_t *plans, size_t x, const fft_scratch_t *scratch);
void fft_plans_write_x_plane(const fft_plans_t *plans, size_t x, const fft_scratch_t *scratch);
void fft_plans_read_ky_plane(const fft_plans_t *plans, size_t y, const fft_scratch_t *scratch);
void fft_plans_write_ky_plane(const fft_plans_t *plans, size_t y, const fft_scratch_t *scratch);
