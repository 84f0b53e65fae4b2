#include "field/clustering/regions.h"

#include "common/macros.h"
#include "field/backend/cic_stencil.h"
#include "field/survey/coordinates.h"

#include <stdlib.h>

constexpr size_t MAX_BISECTED_POINTS = 1 << 15;
constexpr size_t SHARE_MESH_CELLS = 64; /* rounded up to a multiple of the regions on a side */
constexpr double MIN_SEPARATION_SAMPLES = 4;
constexpr double MAX_SEPARATION_SAMPLES = 256;

static size_t find_cube(const double position[3], double box_size, size_t side_count)
{
    size_t index = 0;
    for (int axis = 0; axis < 3; axis++)
        index = index * side_count +
                MIN((size_t)(position[axis] / box_size * (double)side_count), side_count - 1);
    return index;
}

/* The plane that separates the regions below an index from the others of a bisection. */
typedef struct {
    int axis;
    double threshold;
} region_boundary_t;

static void get_bisection_key(const double position[3], bool is_radial, double key[3])
{
    const double distance = is_radial ? vector3_compute_norm(position) : 1;
    for (int axis = 0; axis < 3; axis++)
        key[axis] = distance > 0 ? position[axis] / distance : 0;
}

static int compare_keys(const void *a, const void *b, void *axis)
{
    const double difference = ((const double *)a)[*(int *)axis] - ((const double *)b)[*(int *)axis];
    return (difference > 0) - (difference < 0);
}

/* Divides `keys` among the regions [begin, end), and sets boundaries[i] for begin < i < end. */
static void bisect_keys(point_set_t keys, size_t begin, size_t end, region_boundary_t *boundaries)
{
    if (end - begin < 2 || keys.count == 0)
        return;
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    point_set_expand_bounds(&keys, low, high);
    int longest = 0;
    for (int axis = 1; axis < 3; axis++)
        longest = high[axis] - low[axis] > high[longest] - low[longest] ? axis : longest;
    qsort_r(keys.positions, keys.count, sizeof *keys.positions, compare_keys, &longest);
    const size_t middle = (begin + end) / 2;
    const size_t lower_count = keys.count * (middle - begin) / (end - begin);
    boundaries[middle] = (region_boundary_t){longest, keys.positions[lower_count][longest]};
    bisect_keys((point_set_t){.count = lower_count, .positions = keys.positions}, begin, middle,
                boundaries);
    bisect_keys(
        (point_set_t){.count = keys.count - lower_count, .positions = keys.positions + lower_count},
        middle, end, boundaries);
}

static size_t find_bisected_region(const double position[3], bool is_radial,
                                   const region_boundary_t *boundaries, size_t region_count)
{
    double key[3];
    get_bisection_key(position, is_radial, key);
    size_t begin = 0;
    for (size_t end = region_count; end - begin > 1;) {
        const size_t middle = (begin + end) / 2;
        *(key[boundaries[middle].axis] < boundaries[middle].threshold ? &end : &begin) = middle;
    }
    return begin;
}

bool regions_assign_points(const clustering_input_t *input, size_t side_count, arena_t *arena,
                           error_info_t *error)
{
    const size_t region_count = side_count * side_count * side_count;
    const point_set_t *randoms = &input->first->randoms;
    point_set_t keys = {.count = MIN(randoms->count, MAX_BISECTED_POINTS)};
    keys.positions = arena_allocate(arena, keys.count, sizeof *keys.positions);
    region_boundary_t *boundaries = ARENA_NEW_ARRAY(arena, region_boundary_t, region_count);
    if (arena->failed)
        return fail_no_memory(error);
    for (size_t i = 0; i < keys.count; i++)
        get_bisection_key(randoms->positions[i * randoms->count / keys.count], input->is_radial,
                          keys.positions[i]);
    bisect_keys(keys, 0, region_count, boundaries);

    point_set_t *const sets[] = {&input->first->data, &input->first->randoms, &input->second->data,
                                 &input->second->randoms};
    for (size_t set = 0; set < (input->first == input->second ? 2 : 4); set++) {
        point_set_t *points = sets[set];
        if (!(points->regions = ARENA_NEW_ARRAY(arena, uint16_t, points->count)))
            return fail_no_memory(error);
        for (size_t i = 0; i < points->count; i++)
            points->regions[i] =
                (uint16_t)(input->box_size > 0
                               ? find_cube(points->positions[i], input->box_size, side_count)
                               : find_bisected_region(points->positions[i], input->is_radial,
                                                      boundaries, region_count));
    }
    return true;
}

typedef struct {
    mesh_t mesh;
    /* The weight in the cube of a region's size whose lowest cell is this one. */
    float *cube_weights;
    size_t side_count;
    double density;
    const pair_bins_t *bins;
    bool is_ordered;
    double *fractions;
} share_task_t;

/* Replaces each value by the sum of `window` values from it along the axis that has `stride`. */
static void sum_windows(float *values, size_t length, size_t stride, size_t window)
{
    double cumulative[4 * SHARE_MESH_CELLS] = {};
    for (size_t line = 0; line < length * length; line++) {
        float *first = values + line / stride * stride * length + line % stride;
        for (size_t i = 0; i < length + window; i++)
            cumulative[i + 1] = cumulative[i] + first[(i < length ? i : i - length) * stride];
        for (size_t i = 0; i < length; i++)
            first[i * stride] = (float)(cumulative[i + window] - cumulative[i]);
    }
}

/* Averages the weight in each region, displaced by quasi-random separations of the bin. Their count
 * follows the number of neighbours, so that their noise stays below that of the pair counts. */
static void compute_bin_shares(void *context, size_t bin, size_t)
{
    static constexpr double KRONECKER_STEPS[3] = {0.8191725134, 0.6710436067, 0.5497004779};
    const share_task_t *task = context;
    const cic_grid_t grid = cic_make_grid(&task->mesh);
    const size_t side_count = task->side_count;
    const size_t region_count = side_count * side_count * side_count;
    const size_t bin_count = pair_bins_get_count(task->bins);
    const double side = task->mesh.box_size[0] / (double)side_count;
    const size_t sample_count = (size_t)fmin(
        MIN_SEPARATION_SAMPLES + task->density * pair_bins_compute_volume(task->bins, bin),
        MAX_SEPARATION_SAMPLES);
    double total = 0;
    for (size_t sample = 0; sample < sample_count; sample++) {
        double uniform[3];
        double separation[3];
        for (int axis = 0; axis < 3; axis++)
            uniform[axis] = fmod(KRONECKER_STEPS[axis] * (double)(sample + 1), 1);
        pair_bins_map_separation(task->bins, bin, uniform, separation);
        separation[0] *= task->is_ordered || sample % 2 ? 1 : -1;
        for (size_t region = 0; region < region_count; region++) {
            const size_t cube[3] = {region / side_count / side_count,
                                    region / side_count % side_count, region % side_count};
            double corner[3];
            for (int axis = 0; axis < 3; axis++)
                corner[axis] =
                    (double)cube[axis] * side + separation[axis] + 0.5 / grid.inverse_spacing[axis];
            const cic_stencil_t stencil = cic_compute_stencil(&grid, corner);
            const double weight = cic_gather(&stencil, task->cube_weights);
            task->fractions[region * bin_count + bin] += weight;
            total += weight;
        }
    }
    for (size_t region = 0; region < region_count; region++)
        task->fractions[region * bin_count + bin] /= total;
}

bool regions_compute_uniform_shares(const point_set_t *points, double box_size, size_t side_count,
                                    const pair_bins_t *bins, bool is_ordered,
                                    const execution_context_t *execution, double *fractions,
                                    error_info_t *error)
{
    const size_t window = DIV_ROUND_UP(SHARE_MESH_CELLS, side_count);
    const size_t length = window * side_count;
    share_task_t task = {.mesh = mesh_make_cube(length, box_size),
                         .cube_weights = calloc(length * length * length, sizeof(float)),
                         .side_count = side_count,
                         .density = (double)points->count / pow(box_size, 3),
                         .bins = bins,
                         .is_ordered = is_ordered};
    task.fractions = fractions;
    if (!task.cube_weights)
        return fail_no_memory(error);
    for (size_t i = 0; i < points->count; i++)
        task.cube_weights[find_cube(points->positions[i], box_size, length)] +=
            (float)point_set_get_weight(points, i);
    for (size_t stride = 1; stride <= length * length; stride *= length)
        sum_windows(task.cube_weights, length, stride, window);
    parallel_for(execution, pair_bins_get_count(bins), compute_bin_shares, &task);
    free(task.cube_weights);
    return true;
}
