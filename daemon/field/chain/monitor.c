#include "field/chain/monitor.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Increments of the three-dimensional R2 (generalised golden ratio) low-discrepancy sequence. */
static const double CELL_INCREMENTS[3] = {0.8191725133961645, 0.6710436067037893,
                                          0.5497004779019703};

typedef struct {
    const linear_power_t *spectrum;
    double factor;
} scaled_spectrum_t;

static double evaluate_scaled_power(const void *context, double k)
{
    const scaled_spectrum_t *scaled = context;
    return scaled->factor * linear_power_evaluate(scaled->spectrum, k);
}

float *chain_tabulate_power(const linear_power_t *spectrum, double factor, const mesh_t *mesh,
                            error_info_t *error)
{
    float *power = malloc(mesh_get_mode_count(mesh) * sizeof *power);
    if (power)
        mesh_tabulate_modes(mesh, evaluate_scaled_power, &(scaled_spectrum_t){spectrum, factor},
                            power);
    else
        error_set_no_memory(error);
    return power;
}

bool chain_monitor_init(chain_monitor_t *monitor, const mesh_t *mesh, const linear_power_t *prior,
                        error_info_t *error)
{
    for (size_t i = 0; i < CHAIN_MONITOR_CELL_COUNT; i++)
        for (size_t axis = 0; axis < 3; axis++)
            monitor->cells[i][axis] = (size_t)(fmod(0.5 + (double)i * CELL_INCREMENTS[axis], 1) *
                                               (double)mesh->shape[axis]);
    /* Enumerate {−1, 0, 1}³ in base 3, with z as the leading digit, starting after the origin. */
    for (size_t i = 0; i < CHAIN_MONITOR_MODE_COUNT; i++)
        for (size_t axis = 0, digits = CHAIN_MONITOR_MODE_COUNT + 1 + i; axis < 3;
             axis++, digits /= 3)
            monitor->wave_indices[i][axis] = (int)(digits % 3) - 1;

    monitor->k_bins = k_bins_create_logarithmic(mesh, error);
    float *power = monitor->k_bins ? chain_tabulate_power(prior, 1, mesh, error) : nullptr;
    if (!power)
        return false;
    k_bins_average_modes(monitor->k_bins, power, monitor->prior_power);
    free(power);
    return true;
}

void chain_monitor_release(chain_monitor_t *monitor)
{
    free(monitor->k_bins);
}

size_t chain_monitor_count_values(const chain_monitor_t *monitor)
{
    return monitor->k_bins->count + CHAIN_MONITOR_CELL_COUNT + 2 * CHAIN_MONITOR_MODE_COUNT;
}

void chain_monitor_get_name(const chain_monitor_t *monitor, size_t index,
                            char name[CHAIN_MONITOR_NAME_SIZE])
{
    size_t bin_count = monitor->k_bins->count;
    if (index < bin_count) {
        snprintf(name, CHAIN_MONITOR_NAME_SIZE, "power_%zu", index);
    } else if (index < bin_count + CHAIN_MONITOR_CELL_COUNT) {
        const size_t *cell = monitor->cells[index - bin_count];
        snprintf(name, CHAIN_MONITOR_NAME_SIZE, "cell_%zu_%zu_%zu", cell[0], cell[1], cell[2]);
    } else {
        size_t component = index - bin_count - CHAIN_MONITOR_CELL_COUNT;
        const int *wave_indices = monitor->wave_indices[component / 2];
        snprintf(name, CHAIN_MONITOR_NAME_SIZE, "mode_%d_%d_%d_%s", wave_indices[0],
                 wave_indices[1], wave_indices[2], component % 2 ? "im" : "re");
    }
}

typedef struct {
    const chain_monitor_t *monitor;
    chain_bin_sums_t *bin_sums;
    double *modes;
} monitor_task_t;

static size_t wrap_wave_index(int wave_index, size_t cell_count)
{
    return wave_index < 0 ? cell_count - (size_t)-wave_index : (size_t)wave_index;
}

static void measure_ky_plane(void *context, size_t y, mesh_complex_t *plane)
{
    const monitor_task_t *task = context;
    const k_bins_t *bins = task->monitor->k_bins;
    const mesh_t *mesh = &bins->mesh;
    size_t kz_count = mesh_get_kz_count(mesh);
    memset(task->bin_sums[y], 0, sizeof(chain_bin_sums_t));
    for (size_t x = 0; x < mesh->shape[0]; x++)
        k_bins_accumulate_row(bins, mesh_get_mode_index(mesh, x, y, 0), plane + x * kz_count,
                              plane + x * kz_count, task->bin_sums[y]);
    for (size_t i = 0; i < CHAIN_MONITOR_MODE_COUNT; i++) {
        const int *wave_indices = task->monitor->wave_indices[i];
        if (wrap_wave_index(wave_indices[1], mesh->shape[1]) != y)
            continue;
        mesh_complex_t mode = plane[wrap_wave_index(wave_indices[0], mesh->shape[0]) * kz_count +
                                    (size_t)wave_indices[2]];
        task->modes[2 * i] = crealf(mode) / (double)mesh_get_cell_count(mesh);
        task->modes[2 * i + 1] = cimagf(mode) / (double)mesh_get_cell_count(mesh);
    }
}

void chain_monitor_measure(const chain_monitor_t *monitor, mesh_context_t *mesh_context,
                           const float *field, chain_bin_sums_t *bin_sums, double *values)
{
    const k_bins_t *bins = monitor->k_bins;
    const mesh_t *mesh = &bins->mesh;
    double *cells = values + bins->count;
    fft_write_field(mesh_context, field);
    fft_visit_ky_planes(mesh_context, FFT_READ, measure_ky_plane,
                        &(monitor_task_t){monitor, bin_sums, cells + CHAIN_MONITOR_CELL_COUNT});
    double normalisation = mesh_get_cell_volume(mesh) / (double)mesh_get_cell_count(mesh);
    for (size_t bin = 0; bin < bins->count; bin++) {
        values[bin] = 0;
        for (size_t y = 0; y < mesh->shape[1]; y++)
            values[bin] += normalisation * bin_sums[y][bin] / bins->mode_counts[bin];
    }
    for (size_t i = 0; i < CHAIN_MONITOR_CELL_COUNT; i++) {
        const size_t *cell = monitor->cells[i];
        cells[i] = field[mesh_get_cell_index(mesh, cell[0], cell[1], cell[2])];
    }
}
