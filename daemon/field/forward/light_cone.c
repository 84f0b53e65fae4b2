#include "field/forward/light_cone.h"

#include "field/interpolation.h"
#include "field/survey/coordinates.h"

constexpr size_t NODE_COUNT = 512;

/* Growth at uniformly spaced distances from the observer, covering the box. */
typedef struct {
    double min_distance, spacing;
    growth_t nodes[NODE_COUNT];
} growth_table_t;

static void tabulate_growth(growth_table_t *table, const mesh_t *mesh, const cosmology_t *cosmology,
                            const double observer[3])
{
    double centre[3], half_diagonal = vector3_compute_norm(mesh->box_size) / 2;
    for (int axis = 0; axis < 3; axis++)
        centre[axis] = mesh->box_size[axis] / 2 - observer[axis];
    table->min_distance = fmax(vector3_compute_norm(centre) - half_diagonal, 0);
    table->spacing = 2 * half_diagonal / (NODE_COUNT - 1);
    double redshifts[NODE_COUNT];
    for (size_t node = 0; node < NODE_COUNT; node++)
        redshifts[node] = cosmology_compute_redshift(cosmology, table->min_distance +
                                                                    (double)node * table->spacing);
    cosmology_tabulate_growth(cosmology, redshifts, NODE_COUNT, table->nodes);
}

static growth_t interpolate_growth(const growth_table_t *table, const double position[3],
                                   const double observer[3])
{
    double offset[3];
    for (int axis = 0; axis < 3; axis++)
        offset[axis] = position[axis] - observer[axis];
    double coordinate = (vector3_compute_norm(offset) - table->min_distance) / table->spacing;
    table_interval_t interval = interpolation_find_interval(coordinate, NODE_COUNT);
    const growth_t *lower = &table->nodes[interval.index], *upper = lower + 1;
    return (growth_t){.factor = interpolate_linear(lower->factor, upper->factor, interval.fraction),
                      .rate = interpolate_linear(lower->rate, upper->rate, interval.fraction),
                      .conformal_hubble = interpolate_linear(
                          lower->conformal_hubble, upper->conformal_hubble, interval.fraction)};
}

void light_cone_init_growth(growth_fields_t *growth, const cosmology_t *cosmology, double redshift,
                            const double *observer, mesh_workspace_t *workspace)
{
    const mesh_t *mesh = &workspace->mesh;
    *growth = (growth_fields_t){.factor = mesh_allocate_field(workspace),
                                .rate = mesh_allocate_field(workspace),
                                .velocity_factor = mesh_allocate_field(workspace)};
    if (!mesh_workspace_has_memory(workspace))
        return;
    growth->effective = cosmology_compute_growth(cosmology, redshift);
    growth_table_t table;
    if (observer)
        tabulate_growth(&table, mesh, cosmology, observer);
    for (size_t cell = 0; cell < mesh_get_cell_count(mesh); cell++) {
        growth_t local = growth->effective;
        if (observer) {
            double centre[3];
            mesh_get_cell_centre(mesh, cell, centre);
            local = interpolate_growth(&table, centre, observer);
        }
        growth->factor.data[cell] = (float)local.factor;
        growth->rate.data[cell] = (float)local.rate;
        growth->velocity_factor.data[cell] = (float)(local.rate * local.conformal_hubble);
    }
}
