#include "field/clustering/point_grid.h"

#include "common/macros.h"

#include <math.h>

constexpr double CELLS_PER_POINT = 2;

/* The cost of starting a run, in units of the cost of one candidate pair. */
constexpr double RUN_COST = 20;

/* Returns the width of the columns that minimises the cost of a search. Narrow columns follow the
 * sphere more closely, but need more runs. */
static double choose_column_width(double density, double radius)
{
    double best_width = radius;
    double best_cost = INFINITY;
    for (int step = -12; step <= 12; step++) {
        double width = radius * exp2(step / 3.0);
        double area = M_PI * radius * radius + 4 * radius * width + width * width;
        double excess_volume = 2 * radius * width * (M_PI * radius + width);
        double cost = RUN_COST * area / (width * width) + density * excess_volume;
        if (cost < best_cost) {
            best_cost = cost;
            best_width = width;
        }
    }
    return best_width;
}

static void set_geometry(point_grid_t *grid, const point_set_t *points, double box_size,
                         double radius)
{
    double low[3] = {};
    double high[3] = {box_size, box_size, box_size};
    for (int axis = 0; box_size == 0 && axis < 3; axis++)
        low[axis] = high[axis] = points->positions[0][axis];
    if (box_size == 0)
        point_set_expand_bounds(points, low, high);
    double extent[3];
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = box_size > 0 ? box_size : fmax(high[axis] - low[axis], radius);
    const double count = (double)points->count;
    const double width = choose_column_width(count / (extent[0] * extent[1] * extent[2]), radius);
    for (int axis = 0; axis < 2; axis++)
        grid->shape[axis] = (int64_t)fmax(1, fmin(round(extent[axis] / width), sqrt(count)));
    grid->shape[2] = (int64_t)(CELLS_PER_POINT * count) / (grid->shape[0] * grid->shape[1]);
    for (int axis = 0; axis < 3; axis++) {
        grid->origin[axis] = low[axis];
        grid->spacing[axis] = extent[axis] / (double)grid->shape[axis];
        grid->inverse_spacing[axis] = 1 / grid->spacing[axis];
        grid->max_coordinate = fmax(grid->max_coordinate, fmax(-low[axis], high[axis]));
    }
}

static size_t find_cell(const point_grid_t *grid, const double position[3])
{
    int64_t cell = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t index =
            (int64_t)((position[axis] - grid->origin[axis]) * grid->inverse_spacing[axis]);
        cell = cell * grid->shape[axis] + MIN(index, grid->shape[axis] - 1);
    }
    return (size_t)cell;
}

bool point_grid_build(point_grid_t *grid, const point_set_t *points, double box_size, double radius,
                      arena_t *arena, error_info_t *error)
{
    *grid = (point_grid_t){};
    set_geometry(grid, points, box_size, radius);
    const size_t cell_count = (size_t)(grid->shape[0] * grid->shape[1] * grid->shape[2]);
    const size_t padded_count = points->count + POINT_GRID_PADDING;
    uint32_t *starts = grid->cell_starts = ARENA_NEW_ARRAY(arena, uint32_t, cell_count + 2);
    for (int axis = 0; axis < 3; axis++)
        grid->coordinates[axis] = ARENA_NEW_ARRAY(arena, float, padded_count);
    grid->weights = ARENA_NEW_ARRAY(arena, float, padded_count);
    grid->source_indices = ARENA_NEW_ARRAY(arena, uint32_t, points->count);
    if (arena->failed)
        return fail_no_memory(error);

    /* A counting sort. Its last pass advances starts[cell + 1] from the cell's start to its end. */
    for (size_t i = 0; i < points->count; i++)
        starts[find_cell(grid, points->positions[i]) + 2]++;
    for (size_t cell = 2; cell < cell_count + 2; cell++)
        starts[cell] += starts[cell - 1];
    for (size_t i = 0; i < points->count; i++)
        grid->source_indices[starts[find_cell(grid, points->positions[i]) + 1]++] = (uint32_t)i;
    for (size_t i = 0; i < points->count; i++) {
        const size_t source = grid->source_indices[i];
        for (int axis = 0; axis < 3; axis++)
            grid->coordinates[axis][i] = (float)points->positions[source][axis];
        grid->weights[i] = (float)point_set_get_weight(points, source);
    }
    return true;
}

size_t point_grid_estimate_bytes(size_t point_count)
{
    return point_count * (4 * sizeof(float) + (1 + (size_t)CELLS_PER_POINT) * sizeof(uint32_t));
}
