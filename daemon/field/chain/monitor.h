/* The statistics of a field that are monitored for convergence: its power in bins of k, its values
 * in a fixed set of cells, and its lowest Fourier modes. */
#pragma once

#include "field/cosmology/linear_power.h"
#include "field/mesh/fft.h"
#include "field/mesh/k_bins.h"

constexpr size_t CHAIN_MONITOR_CELL_COUNT = 64;
/* The independent non-zero modes with wave indices in {−1, 0, 1}³. */
constexpr size_t CHAIN_MONITOR_MODE_COUNT = 13;
constexpr size_t CHAIN_MONITOR_MAX_VALUES =
    K_BINS_MAX + CHAIN_MONITOR_CELL_COUNT + 2 * CHAIN_MONITOR_MODE_COUNT;
/* The size of a column name. Part of the checkpoint format. */
constexpr size_t CHAIN_MONITOR_NAME_SIZE = 48;

typedef struct {
    k_bins_t *k_bins;
    double prior_power[K_BINS_MAX];
    size_t cells[CHAIN_MONITOR_CELL_COUNT][3];
    int wave_indices[CHAIN_MONITOR_MODE_COUNT][3];
} chain_monitor_t;

[[nodiscard]] bool chain_monitor_init(chain_monitor_t *monitor, const mesh_t *mesh,
                                      const linear_power_t *prior, error_info_t *error);
void chain_monitor_release(chain_monitor_t *monitor);

/* The values are the power in each bin, then the cells, then each mode's real and imaginary part.
 */
size_t chain_monitor_count_values(const chain_monitor_t *monitor);

/* Writes the name of value `index`, such as power_3, cell_12_0_41 or mode_1_-1_0_re. */
void chain_monitor_get_name(const chain_monitor_t *monitor, size_t index,
                            char name[CHAIN_MONITOR_NAME_SIZE]);

typedef double chain_bin_sums_t[K_BINS_MAX + 1];

/* Fills `values` from the host array `field`. `bin_sums` is scratch space with one element per ky
 * plane. */
void chain_monitor_measure(const chain_monitor_t *monitor, mesh_context_t *mesh_context,
                           const float *field, chain_bin_sums_t *bin_sums, double *values);

/* Returns `factor` × P(k) for each mode of `mesh`. Release with free. */
[[nodiscard]] float *chain_tabulate_power(const linear_power_t *spectrum, double factor,
                                          const mesh_t *mesh, error_info_t *error);
