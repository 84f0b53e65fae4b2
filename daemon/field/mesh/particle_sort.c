#include "field/mesh/particle_sort.h"

#include <string.h>

static size_t find_column(const mesh_t *mesh, const double position[3])
{
    return mesh_find_cell(mesh, position) / mesh->shape[2];
}

void mesh_sort_particles(const tracer_set_t *tracers, mesh_workspace_t *workspace,
                         tracer_set_t *sorted)
{
    const mesh_t *mesh = &workspace->mesh;
    size_t count = tracers->count, column_count = mesh->shape[0] * mesh->shape[1];
    *sorted = *tracers;
    sorted->positions = mesh_allocate_array(workspace, count, sizeof *sorted->positions);
    sorted->weights = mesh_allocate_array(workspace, count, sizeof *sorted->weights);
    sorted->row_indices = mesh_allocate_array(workspace, count, sizeof *sorted->row_indices);
    if (tracers->masses)
        sorted->masses = mesh_allocate_array(workspace, count, sizeof *sorted->masses);
    size_t *next_indices = mesh_allocate_array(workspace, column_count + 1, sizeof *next_indices);
    if (!mesh_workspace_has_memory(workspace))
        return;

    for (size_t i = 0; i < count; i++)
        next_indices[find_column(mesh, tracers->positions[i]) + 1]++;
    for (size_t column = 0; column < column_count; column++)
        next_indices[column + 1] += next_indices[column];
    for (size_t i = 0; i < count; i++) {
        size_t index = next_indices[find_column(mesh, tracers->positions[i])]++;
        memcpy(sorted->positions[index], tracers->positions[i], sizeof *sorted->positions);
        sorted->weights[index] = tracers->weights[i];
        sorted->row_indices[index] = tracers->row_indices[i];
        if (tracers->masses)
            sorted->masses[index] = tracers->masses[i];
    }
}
