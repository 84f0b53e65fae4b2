#include "field/mesh/mesh.h"

#include <string.h>

bool mesh_validate(const mesh_t *mesh, error_info_t *error)
{
    for (size_t axis = 0; axis < 3; axis++) {
        size_t cell_count = mesh->shape[axis];
        if (cell_count < MESH_MIN_CELLS || cell_count > MESH_MAX_CELLS || cell_count % 2)
            return fail_invalid_input(
                error, "mesh must have an even number of cells from %d to %d per axis, got %zu",
                MESH_MIN_CELLS, MESH_MAX_CELLS, cell_count);
        if (!(mesh->box_size[axis] > 0) || isinf(mesh->box_size[axis]))
            return fail_invalid_input(error, "box size must be finite and positive, got %g",
                                      mesh->box_size[axis]);
    }
    return true;
}

size_t mesh_find_cell(const mesh_t *mesh, const double position[3])
{
    size_t index = 0;
    for (size_t axis = 0; axis < 3; axis++) {
        double cell_count = (double)mesh->shape[axis];
        double cell = fmod(floor(position[axis] / mesh_get_spacing(mesh, axis)), cell_count);
        index = index * mesh->shape[axis] + (size_t)(cell < 0 ? cell + cell_count : cell);
    }
    return index;
}

double mesh_compute_mean(const mesh_t *mesh, const float *field)
{
    size_t cell_count = mesh_get_cell_count(mesh);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < cell_count; i++)
        sum += field[i];
    return sum / (double)cell_count;
}

double mesh_get_k_magnitude(const mesh_t *mesh, size_t x, size_t y, size_t z)
{
    double kx = mesh_get_wavenumber(mesh, 0, x);
    double ky = mesh_get_wavenumber(mesh, 1, y);
    double kz = mesh_get_wavenumber(mesh, 2, z);
    return sqrt(kx * kx + ky * ky + kz * kz);
}

/* Returns the index of the non-negative wavenumber with the same magnitude as that of `index`. */
static size_t get_mirror_index(size_t index, size_t cell_count)
{
    return 2 * index > cell_count ? cell_count - index : index;
}

void mesh_tabulate_modes(const mesh_t *mesh, mesh_isotropic_fn function, const void *context,
                         float *values)
{
    size_t kz_count = mesh_get_kz_count(mesh);
    for (size_t y = 0; y < mesh->shape[1]; y++)
        for (size_t x = 0; x < mesh->shape[0]; x++) {
            float *row = values + mesh_get_mode_index(mesh, x, y, 0);
            const float *mirror_row =
                values + mesh_get_mode_index(mesh, get_mirror_index(x, mesh->shape[0]),
                                             get_mirror_index(y, mesh->shape[1]), 0);
            if (mirror_row != row) {
                memcpy(row, mirror_row, kz_count * sizeof *row);
                continue;
            }
            for (size_t z = 0; z < kz_count; z++)
                row[z] =
                    x + y + z ? (float)function(context, mesh_get_k_magnitude(mesh, x, y, z)) : 0;
        }
}

static double evaluate_gaussian(const void *radius, double k)
{
    return exp(-0.5 * pow(k * *(const double *)radius, 2));
}

void mesh_tabulate_gaussian(const mesh_t *mesh, double radius, float *values)
{
    mesh_tabulate_modes(mesh, evaluate_gaussian, &radius, values);
    values[0] = 1;
}
