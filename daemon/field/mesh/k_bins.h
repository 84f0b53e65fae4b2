/* Auto- and cross-power spectra of host arrays, averaged over bins of |k|. Power is in (Mpc/h)³,
 * with no correction for shot noise or for the assignment window. */
#pragma once

#include "field/mesh/mesh.h"

#include <stdint.h>

constexpr int K_BINS_MAX = 255;

typedef struct {
    mesh_t mesh;
    size_t count;                   /* empty bins are removed */
    double mean_k[K_BINS_MAX];      /* over the modes of each bin */
    double mode_counts[K_BINS_MAX]; /* including complex conjugates */
    uint8_t bin_of_mode[];          /* K_BINS_MAX for a mode outside every bin */
} k_bins_t;

/* Bin i covers edges[i] ≤ |k| < edges[i + 1], for i < count ≤ K_BINS_MAX. Release with free. */
[[nodiscard]] k_bins_t *k_bins_create(const mesh_t *mesh, const double *edges, size_t count,
                                      error_info_t *error);

/* Bins centred on multiples of the fundamental wavenumber, up to the Nyquist wavenumber. */
[[nodiscard]] k_bins_t *k_bins_create_linear(const mesh_t *mesh, error_info_t *error);

/* Bins half an octave wide, and at least one fundamental wavenumber wide, that cover every mode. */
[[nodiscard]] k_bins_t *k_bins_create_logarithmic(const mesh_t *mesh, error_info_t *error);

/* Sets `power` to the cross-spectrum of two arrays of modes, which may be the same array. */
void k_bins_compute_cross_power(const k_bins_t *bins, const mesh_complex_t *first,
                                const mesh_complex_t *second, double *power);

/* Adds Re(first × conj second) to `sums` for one row along kz, which starts at index `first_mode`.
 * This is the inner loop of k_bins_compute_cross_power, for use inside an FFT pass. */
void k_bins_accumulate_row(const k_bins_t *bins, size_t first_mode, const mesh_complex_t *first,
                           const mesh_complex_t *second, double sums[K_BINS_MAX + 1]);

/* Sets `means` to the mean in each bin of `values`, which has one element per mode. */
void k_bins_average_modes(const k_bins_t *bins, const float *values, double *means);
