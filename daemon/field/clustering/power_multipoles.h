/* Multipoles of the power spectrum, by the estimator of Feldman, Kaiser and Peacock (1994) with the
 * line of sight of Yamamoto et al. (2006), expanded in spherical harmonics (Hand et al. 2017).
 *
 * Points are assigned by cloud-in-cell to two interlaced meshes, and the assignment is deconvolved.
 * A survey's multipoles are convolved with its window. */
#pragma once

#include "common/arena.h"
#include "compute/execution.h"
#include "field/clustering/points.h"

constexpr size_t POWER_MULTIPOLE_COUNT = 3; /* the orders 0, 2 and 4 */

typedef struct {
    double mean_wavenumber;
    double mode_count;
    double values[POWER_MULTIPOLE_COUNT]; /* NaN if the bin has no mode */
    double errors[POWER_MULTIPOLE_COUNT]; /* those of a Gaussian field */
} power_band_t;

typedef struct {
    const double *edges; /* band_count + 1 increasing wavenumbers */
    size_t band_count;
    size_t cells_per_side; /* even; 0 chooses it from the last edge */
    size_t max_cells_per_side;
} power_options_t;

typedef struct {
    power_band_t *bands;
    double shot_noise; /* subtracted from the monopole */
    double box_size;
    size_t cells_per_side;
} power_multipoles_t;

/* Returns the cells per side at which `wavenumber` is at most half of the Nyquist wavenumber. */
size_t power_choose_cell_count(double box_size, double wavenumber);

size_t power_multipoles_estimate_bytes(size_t cells_per_side, size_t point_count);

/* Fills `result`, with its bands in `arena`. */
[[nodiscard]] bool power_measure_multipoles(const clustering_input_t *input,
                                            const power_options_t *options,
                                            const execution_context_t *execution, arena_t *arena,
                                            power_multipoles_t *result, error_info_t *error);
