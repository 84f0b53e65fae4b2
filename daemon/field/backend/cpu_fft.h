/* The CPU back end's three-dimensional real FFT, in single precision.
 *
 * A transform is two parallel passes: over planes of constant x, which are transformed along y and
 * z, and over planes of constant ky, which are transformed along x. Every plane uses the same
 * single-threaded FFTW plans, chosen without timing, so results are bitwise independent of the
 * thread count and of the process's history. */
#pragma once

#include "field/backend/backend.h"

/* Plans and scratch buffers. Not thread safe. */
typedef struct cpu_fft cpu_fft_t;

/* Returns a cpu_fft_t, or nullptr if out of memory. Copies `mesh` and backend->execution. */
void *cpu_fft_create(const backend_t *backend, const mesh_t *mesh);
void cpu_fft_destroy(void *fft);
size_t cpu_fft_get_bytes(const mesh_t *mesh);
const mesh_t *cpu_fft_get_mesh(const cpu_fft_t *fft);

/* A pass calls a visitor on each plane while that plane is in the cache.
 *
 * Between passes `fft` stores a half-transformed field, which can be read once. FFT_READ completes
 * the transform of each plane before the visitor runs; FFT_WRITE starts the opposite transform from
 * the visitor's output. A forward transform is therefore an FFT_WRITE pass over x planes followed
 * by an FFT_READ pass over ky planes, and FFT_UPDATE passes alternate between the two spaces.
 * Passes do not normalise: a forward transform multiplies by the cell count. */
typedef enum {
    FFT_READ = 1,
    FFT_WRITE = 2,
    FFT_UPDATE = FFT_READ | FFT_WRITE,
} fft_access_t;

typedef void (*fft_x_plane_fn)(void *context, size_t x, float *plane);           /* [y][z] */
typedef void (*fft_ky_plane_fn)(void *context, size_t y, mesh_complex_t *plane); /* [kx][kz] */
void cpu_fft_visit_x_planes(cpu_fft_t *fft, fft_access_t access, fft_x_plane_fn visitor,
                            void *context);
void cpu_fft_visit_ky_planes(cpu_fft_t *fft, fft_access_t access, fft_ky_plane_fn visitor,
                             void *context);

/* Passes over x planes whose visitor only copies from or to `field`. */
void cpu_fft_write_field(cpu_fft_t *fft, const float *field);
void cpu_fft_read_field(cpu_fft_t *fft, float *field);
