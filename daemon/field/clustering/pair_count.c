#include "field/clustering/pair_count.h"

#include "common/macros.h"
#include "field/clustering/pair_kernel.h"

#include <string.h>

/* Each region is divided into equal tasks, so that there are at least this many. Their results are
 * added in order, so the sums do not depend on the number of threads. */
constexpr size_t MIN_TASK_COUNT = 128;
constexpr size_t POINTS_PER_CANCELLATION_CHECK = 256;

typedef struct {
    pair_kernel_t kernel;
    const execution_context_t *execution;
    uint32_t *order;       /* the first set's indices, by region and then by cell */
    size_t *region_starts; /* in `order` */
    size_t tasks_per_region;
    size_t histogram_length;
    pair_histogram_t thread_histograms; /* [thread][histogram_length] */
    pair_counts_t task_results;         /* [task][bin] */
} pair_counter_t;

static void sort_by_region(pair_counter_t *counter, const uint32_t *cell_order)
{
    const pair_query_t *query = &counter->kernel.query;
    const uint16_t *regions = query->region_count > 1 ? query->first->regions : nullptr;
    size_t *starts = counter->region_starts;
    for (size_t i = 0; i < query->first->count; i++)
        starts[(regions ? regions[i] : 0) + 2]++;
    for (size_t region = 2; region < query->region_count + 2; region++)
        starts[region] += starts[region - 1];
    for (size_t i = 0; i < query->first->count; i++)
        counter->order[starts[(regions ? regions[cell_order[i]] : 0) + 1]++] = cell_order[i];
}

static bool init_counter(pair_counter_t *counter, const pair_query_t *query, arena_t *arena,
                         error_info_t *error)
{
    const pair_bins_t *bins = query->bins;
    point_grid_t first_grid = {};
    const bool is_one_set = query->first == query->second;
    if ((!is_one_set && !point_grid_build(&first_grid, query->first, query->box_size,
                                          bins->edges[bins->radial_count], arena, error)) ||
        !pair_kernel_init(&counter->kernel, query, first_grid.max_coordinate, arena, error))
        return false;
    counter->order = ARENA_NEW_ARRAY(arena, uint32_t, query->first->count);
    counter->region_starts = ARENA_NEW_ARRAY(arena, size_t, query->region_count + 2);
    counter->tasks_per_region = DIV_ROUND_UP(MIN_TASK_COUNT, query->region_count);
    /* The padding keeps different threads' histograms in different cache lines. */
    counter->histogram_length = (pair_bins_get_count(bins) + bins->los_count + 4) * PAIR_LANE_COUNT;
    size_t length = counter->histogram_length * execution_get_thread_count(counter->execution);
    counter->thread_histograms.counts = ARENA_NEW_ARRAY(arena, uint64_t, length);
    if (query->first->weights || query->second->weights)
        counter->thread_histograms.sums = ARENA_NEW_ARRAY(arena, double, length);
    length = counter->tasks_per_region * query->region_count * pair_bins_get_count(bins);
    counter->task_results.counts = ARENA_NEW_ARRAY(arena, uint64_t, length);
    counter->task_results.sums = ARENA_NEW_ARRAY(arena, double, length);
    if (arena->failed)
        return fail_no_memory(error);
    sort_by_region(counter, (is_one_set ? &counter->kernel.grid : &first_grid)->source_indices);
    return true;
}

static void run_task(void *context, size_t task, size_t thread_index)
{
    const pair_counter_t *counter = context;
    const size_t offset = thread_index * counter->histogram_length;
    double *sums = counter->thread_histograms.sums;
    const pair_histogram_t histogram = {counter->thread_histograms.counts + offset,
                                        sums ? sums + offset : nullptr};
    memset(histogram.counts, 0, counter->histogram_length * sizeof *histogram.counts);
    if (sums)
        memset(histogram.sums, 0, counter->histogram_length * sizeof *histogram.sums);

    const size_t *starts = counter->region_starts + task / counter->tasks_per_region;
    const size_t part = task % counter->tasks_per_region;
    const size_t end = starts[0] + (starts[1] - starts[0]) * (part + 1) / counter->tasks_per_region;
    error_info_t ignored; /* the caller checks again */
    for (size_t i = starts[0] + (starts[1] - starts[0]) * part / counter->tasks_per_region;
         i < end && execution_check_cancellation(counter->execution, &ignored);
         i += POINTS_PER_CANCELLATION_CHECK)
        pair_kernel_count(&counter->kernel, counter->order + i,
                          MIN(POINTS_PER_CANCELLATION_CHECK, end - i), histogram);

    const size_t bin_count = pair_bins_get_count(counter->kernel.query.bins);
    for (size_t i = 0; i < bin_count * PAIR_LANE_COUNT; i++) {
        const size_t index = task * bin_count + i / PAIR_LANE_COUNT;
        counter->task_results.counts[index] += histogram.counts[i];
        counter->task_results.sums[index] += sums ? histogram.sums[i] : (double)histogram.counts[i];
    }
}

bool pair_count_points(const pair_query_t *query, const execution_context_t *execution,
                       arena_t *arena, pair_counts_t *result, error_info_t *error)
{
    const size_t bin_count = pair_bins_get_count(query->bins);
    *result = (pair_counts_t){ARENA_NEW_ARRAY(arena, uint64_t, bin_count),
                              ARENA_NEW_ARRAY(arena, double, query->region_count *bin_count)};
    arena_t scratch = {};
    pair_counter_t counter = {.execution = execution};
    bool ok =
        arena->failed ? fail_no_memory(error) : init_counter(&counter, query, &scratch, error);
    const size_t task_count = counter.tasks_per_region * query->region_count;
    if (ok)
        parallel_for(execution, task_count, run_task, &counter);
    ok = ok && execution_check_cancellation(execution, error);
    for (size_t task = 0; ok && task < task_count; task++) {
        double *sums = result->sums + task / counter.tasks_per_region * bin_count;
        for (size_t bin = 0; bin < bin_count; bin++) {
            result->counts[bin] += counter.task_results.counts[task * bin_count + bin];
            sums[bin] += counter.task_results.sums[task * bin_count + bin];
        }
    }
    arena_release(&scratch);
    return ok;
}

size_t pair_count_estimate_bytes(size_t point_count, size_t bin_count, size_t region_count)
{
    return point_grid_estimate_bytes(point_count) + point_count * sizeof(uint32_t) +
           (MIN_TASK_COUNT + 2 * region_count) * bin_count * (sizeof(uint64_t) + sizeof(double));
}
