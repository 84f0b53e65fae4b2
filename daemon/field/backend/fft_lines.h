/* Batched one-dimensional complex FFTs: single-threaded and not normalised. */
#pragma once

#include "field/mesh/mesh.h"

constexpr size_t FFT_LINES_PER_BLOCK = 16; /* two 512-bit vectors of complex floats */

/* Element j of line i is base[j × element_stride + i × line_stride]. */
typedef struct {
    mesh_complex_t *base;
    size_t element_stride;
    size_t line_stride;
} fft_layout_t;

typedef struct fft_lines fft_lines_t;

/* Plans `count` transforms of `length` elements; `sign` is that of the exponent. `subtransforms` is
 * scratch space for `count` lines, rounded up to a multiple of FFT_LINES_PER_BLOCK. Returns nullptr
 * if out of memory. */
fft_lines_t *fft_lines_create(size_t length, size_t count, int sign, fft_layout_t input,
                              fft_layout_t output, mesh_complex_t *subtransforms);
void fft_lines_destroy(fft_lines_t *lines);

/* The arrays must have the alignment of those given to fft_lines_create. May overwrite `input`. */
void fft_lines_transform(const fft_lines_t *lines, mesh_complex_t *input, mesh_complex_t *output,
                         mesh_complex_t *subtransforms);
