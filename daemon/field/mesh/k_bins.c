#include "field/mesh/k_bins.h"

#include <gsl/gsl_interp.h>
#include <stdlib.h>

static size_t find_bin(const double *edges, size_t count, double k)
{
    if (k == 0 || k < edges[0] || k >= edges[count])
        return K_BINS_MAX;
    return gsl_interp_bsearch(edges, k, 0, count);
}

static void assign_modes(k_bins_t *bins, const double *edges, size_t count)
{
    const mesh_t *mesh = &bins->mesh;
    for (size_t x = 0; x < mesh->shape[0]; x++)
        for (size_t y = 0; y < mesh->shape[1]; y++)
            for (size_t z = 0; z < mesh_get_kz_count(mesh); z++) {
                double k = mesh_get_k_magnitude(mesh, x, y, z);
                size_t bin = find_bin(edges, count, k);
                bins->bin_of_mode[mesh_get_mode_index(mesh, x, y, z)] = (uint8_t)bin;
                if (bin == K_BINS_MAX)
                    continue;
                bins->mode_counts[bin] += mesh_get_mode_multiplicity(mesh, z);
                bins->mean_k[bin] += mesh_get_mode_multiplicity(mesh, z) * k;
            }
}

static void remove_empty_bins(k_bins_t *bins, size_t count)
{
    uint8_t new_indices[K_BINS_MAX + 1] = {[K_BINS_MAX] = K_BINS_MAX};
    for (size_t bin = 0; bin < count; bin++) {
        if (bins->mode_counts[bin] == 0)
            continue;
        new_indices[bin] = (uint8_t)bins->count;
        bins->mean_k[bins->count] = bins->mean_k[bin] / bins->mode_counts[bin];
        bins->mode_counts[bins->count++] = bins->mode_counts[bin];
    }
    size_t mode_count = mesh_get_mode_count(&bins->mesh);
    for (size_t mode = 0; mode < mode_count; mode++)
        bins->bin_of_mode[mode] = new_indices[bins->bin_of_mode[mode]];
}

k_bins_t *k_bins_create(const mesh_t *mesh, const double *edges, size_t count, error_info_t *error)
{
    k_bins_t *bins = calloc(1, sizeof *bins + mesh_get_mode_count(mesh));
    if (!bins) {
        error_set_no_memory(error);
        return nullptr;
    }
    bins->mesh = *mesh;
    assign_modes(bins, edges, count);
    remove_empty_bins(bins, count);
    return bins;
}

static double get_fundamental_k(const mesh_t *mesh)
{
    return 2 * M_PI / fmax(mesh->box_size[0], fmax(mesh->box_size[1], mesh->box_size[2]));
}

static double get_nyquist_k(const mesh_t *mesh)
{
    return M_PI / mesh_get_max_spacing(mesh);
}

k_bins_t *k_bins_create_linear(const mesh_t *mesh, error_info_t *error)
{
    double width = fmax(get_fundamental_k(mesh), get_nyquist_k(mesh) / K_BINS_MAX);
    size_t count = (size_t)lround(get_nyquist_k(mesh) / width);
    double edges[K_BINS_MAX + 1] = {};
    for (size_t i = 1; i <= count; i++)
        edges[i] = ((double)i + 0.5) * width;
    return k_bins_create(mesh, edges, count, error);
}

k_bins_t *k_bins_create_logarithmic(const mesh_t *mesh, error_info_t *error)
{
    double min_width = get_fundamental_k(mesh);
    double edges[K_BINS_MAX + 1] = {min_width / 2};
    size_t count = 0;
    for (; count < K_BINS_MAX && edges[count] < get_nyquist_k(mesh); count++)
        edges[count + 1] = fmax(edges[count] + min_width, edges[count] * M_SQRT2);
    edges[count] = INFINITY; /* the last bin includes the modes above the Nyquist wavenumber */
    return k_bins_create(mesh, edges, count, error);
}

void k_bins_accumulate_row(const k_bins_t *bins, size_t first_mode, const mesh_complex_t *first,
                           const mesh_complex_t *second, double sums[K_BINS_MAX + 1])
{
    const uint8_t *bin_of_mode = bins->bin_of_mode + first_mode;
    /* Adjacent modes are usually in the same bin, so accumulate in a register until it changes. */
    size_t bin = bin_of_mode[0];
    float partial_sum = 0;
    for (size_t z = 0; z < mesh_get_kz_count(&bins->mesh); z++) {
        if (bin_of_mode[z] != bin) {
            sums[bin] += partial_sum;
            bin = bin_of_mode[z];
            partial_sum = 0;
        }
        partial_sum +=
            (float)mesh_get_mode_multiplicity(&bins->mesh, z) *
            (crealf(first[z]) * crealf(second[z]) + cimagf(first[z]) * cimagf(second[z]));
    }
    sums[bin] += partial_sum;
}

void k_bins_compute_cross_power(const k_bins_t *bins, const mesh_complex_t *first,
                                const mesh_complex_t *second, double *power)
{
    const mesh_t *mesh = &bins->mesh;
    double sums[K_BINS_MAX + 1] = {};
    for (size_t x = 0; x < mesh->shape[0]; x++)
        for (size_t y = 0; y < mesh->shape[1]; y++) {
            size_t row = mesh_get_mode_index(mesh, x, y, 0);
            k_bins_accumulate_row(bins, row, first + row, second + row, sums);
        }
    for (size_t bin = 0; bin < bins->count; bin++)
        power[bin] = mesh_get_volume(mesh) * sums[bin] / bins->mode_counts[bin];
}

void k_bins_average_modes(const k_bins_t *bins, const float *values, double *means)
{
    const mesh_t *mesh = &bins->mesh;
    double sums[K_BINS_MAX + 1] = {};
    for (size_t x = 0; x < mesh->shape[0]; x++)
        for (size_t y = 0; y < mesh->shape[1]; y++) {
            size_t row = mesh_get_mode_index(mesh, x, y, 0);
            for (size_t z = 0; z < mesh_get_kz_count(mesh); z++)
                sums[bins->bin_of_mode[row + z]] +=
                    mesh_get_mode_multiplicity(mesh, z) * values[row + z];
        }
    for (size_t bin = 0; bin < bins->count; bin++)
        means[bin] = sums[bin] / bins->mode_counts[bin];
}
