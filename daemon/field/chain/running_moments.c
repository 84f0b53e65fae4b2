#include "field/chain/running_moments.h"

#include "common/macros.h"
#include "compute/simd.h"

constexpr size_t RANGE_LENGTH = 1 << 14; /* elements per parallel task */
constexpr double MIN_BATCH_LENGTH = 4;

const char *const CHAIN_STATISTIC_NAMES[CHAIN_STATISTIC_COUNT] = {"mean", "sd", "variance", "mcse"};

chain_moments_t chain_allocate_partial_moments(chain_statistic_t statistic, size_t length,
                                               arena_t *arena)
{
    chain_moments_t moments = {.length = length};
    bool uses_batches = statistic == CHAIN_STATISTIC_MCSE;
    *(uses_batches ? &moments.batched_mean : &moments.mean) = ARENA_NEW_ARRAY(arena, float, length);
    if (statistic != CHAIN_STATISTIC_MEAN)
        *(uses_batches ? &moments.batch_sum_of_squares : &moments.sum_of_squares) =
            ARENA_NEW_ARRAY(arena, float, length);
    return moments;
}

chain_moments_t chain_allocate_moments(size_t length, arena_t *arena)
{
    chain_moments_t moments = chain_allocate_partial_moments(CHAIN_STATISTIC_SD, length, arena);
    moments.batched_mean = ARENA_NEW_ARRAY(arena, float, length);
    moments.batch_sum_of_squares = ARENA_NEW_ARRAY(arena, float, length);
    return moments;
}

size_t chain_estimate_moments_bytes(size_t length)
{
    return 4 * length * sizeof(float);
}

typedef struct {
    const chain_moments_t *moments;
    const float *draw;
    bool ends_batch;
} moments_update_t;

/* Welford's update of the draws' moments and, if `ends_batch`, of the batch means' moments. */
VECTORISED static void update_range(void *context, size_t begin, size_t end,
                                    size_t /*thread_index*/)
{
    const moments_update_t *update = context;
    const chain_moments_t moments = *update->moments;
    const float *draw = update->draw;
    float weight = 1 / (float)moments.draw_count;
#pragma omp simd
    for (size_t i = begin; i < end; i++) {
        float deviation = draw[i] - moments.mean[i];
        moments.mean[i] += weight * deviation;
        moments.sum_of_squares[i] += (1 - weight) * deviation * deviation;
    }
    if (!update->ends_batch || !moments.batched_mean)
        return;
    float batch_weight = (float)moments.batched_draw_count * (float)moments.draw_count /
                         (float)(moments.draw_count - moments.batched_draw_count);
#pragma omp simd
    for (size_t i = begin; i < end; i++) {
        float mean_change = moments.mean[i] - moments.batched_mean[i];
        moments.batch_sum_of_squares[i] += batch_weight * mean_change * mean_change;
        moments.batched_mean[i] = moments.mean[i];
    }
}

void chain_update_moments(chain_moments_t *moments, const float *draw,
                          const execution_context_t *execution)
{
    moments->draw_count++;
    double batch_length =
        moments->batched_mean ? MIN_BATCH_LENGTH + sqrt((double)moments->batched_draw_count) : 1;
    moments_update_t update = {
        moments, draw, (double)(moments->draw_count - moments->batched_draw_count) >= batch_length};
    parallel_for_ranges(execution, moments->length, RANGE_LENGTH, update_range, &update);
    if (update.ends_batch) {
        moments->batch_count =
            moments->batched_mean ? moments->batch_count + 1 : moments->draw_count;
        moments->batched_draw_count = moments->draw_count;
    }
}

VECTORISED static void merge_arrays(size_t length, uint64_t count, float *mean,
                                    float *sum_of_squares, uint64_t other_count,
                                    const float *other_mean, const float *other_sum_of_squares)
{
    float other_fraction = other_count ? (float)other_count / (float)(count + other_count) : 0;
    for (size_t i = 0; sum_of_squares && i < length; i++) {
        float difference = other_mean[i] - mean[i];
        sum_of_squares[i] +=
            other_sum_of_squares[i] + (float)count * other_fraction * difference * difference;
    }
    for (size_t i = 0; i < length; i++)
        mean[i] += other_fraction * (other_mean[i] - mean[i]);
}

void chain_merge_moments(chain_moments_t *moments, const chain_moments_t *other)
{
    if (moments->mean)
        merge_arrays(moments->length, moments->draw_count, moments->mean, moments->sum_of_squares,
                     other->draw_count, other->mean, other->sum_of_squares);
    if (moments->batched_mean)
        merge_arrays(moments->length, moments->batched_draw_count, moments->batched_mean,
                     moments->batch_sum_of_squares, other->batched_draw_count, other->batched_mean,
                     other->batch_sum_of_squares);
    moments->draw_count += other->draw_count;
    moments->batch_count += other->batch_count;
    moments->batched_draw_count += other->batched_draw_count;
}

VECTORISED bool chain_compute_statistic(const chain_moments_t *moments, chain_statistic_t statistic,
                                        float *values)
{
    const float *source = moments->sum_of_squares;
    double divisor = (double)moments->draw_count - 1;
    if (statistic == CHAIN_STATISTIC_MEAN) {
        source = moments->mean;
        divisor = moments->draw_count > 0;
    } else if (statistic == CHAIN_STATISTIC_MCSE) {
        source = moments->batch_sum_of_squares;
        divisor = ((double)moments->batch_count - 1) * (double)moments->draw_count;
    }
    if (divisor <= 0)
        return false;
    float factor = (float)(1 / divisor);
    bool needs_square_root = statistic == CHAIN_STATISTIC_SD || statistic == CHAIN_STATISTIC_MCSE;
    for (size_t i = 0; i < moments->length; i++)
        values[i] = needs_square_root ? sqrtf(factor * source[i]) : factor * source[i];
    return true;
}

void chain_serialize_moments(chain_moments_t *moments, serializer_t *serializer)
{
    serialize_value(serializer, moments->draw_count);
    serialize_value(serializer, moments->batch_count);
    serialize_value(serializer, moments->batched_draw_count);
    size_t length = moments->draw_count ? moments->length : 0;
    if (moments->batch_count == moments->draw_count) { /* the two pairs of arrays are equal */
        serialize_array(serializer, moments->mean ? moments->mean : moments->batched_mean, length);
        serialize_array(serializer,
                        moments->mean ? moments->sum_of_squares : moments->batch_sum_of_squares,
                        length);
        return;
    }
    serialize_array(serializer, moments->mean, length);
    serialize_array(serializer, moments->sum_of_squares, length);
    serialize_array(serializer, moments->batched_mean, length);
    serialize_array(serializer, moments->batch_sum_of_squares, length);
}
