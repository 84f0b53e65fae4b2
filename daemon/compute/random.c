#include "compute/random.h"

#include "common/macros.h"
#include "compute/simd.h"

#include <Random123/philox.h>
#include <gsl/gsl_randist.h>
#include <string.h>

ALWAYS_INLINE philox4x32_ctr_t compute_philox_block(uint64_t seed, uint64_t stream_id,
                                                    uint64_t block)
{
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    philox4x32_ctr_t counter = {{(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)stream_id,
                                 (uint32_t)(stream_id >> 32)}};
    return philox4x32(counter, key);
}

random_stream_t random_create_stream(uint64_t seed, uint64_t stream_id)
{
    return (random_stream_t){.seed = seed, .stream_id = stream_id};
}

uint64_t random_derive_seed(uint64_t seed, uint64_t index)
{
    /* Uses the last block of the stream, which no sequence of draws reaches. */
    philox4x32_ctr_t words = compute_philox_block(seed, index, UINT64_MAX);
    return (uint64_t)words.v[0] << 32 | words.v[1];
}

uint64_t random_draw_bits(random_stream_t *random)
{
    uint64_t position = random->position++;
    if (position % 2)
        return random->buffered_word;
    philox4x32_ctr_t words = compute_philox_block(random->seed, random->stream_id, position / 2);
    random->buffered_word = (uint64_t)words.v[2] << 32 | words.v[3];
    return (uint64_t)words.v[0] << 32 | words.v[1];
}

double random_draw_uniform(random_stream_t *random)
{
    return ((double)(random_draw_bits(random) >> 12) + 0.5) * 0x1p-52;
}

uint64_t random_draw_index(random_stream_t *random, uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)random_draw_bits(random) * bound) >> 64);
}

/* GSL's distributions draw from a stream through this adapter. */
static unsigned long draw_adapter_bits(void *state)
{
    return (uint32_t)random_draw_bits(state);
}

static double draw_adapter_uniform(void *state)
{
    return random_draw_uniform(state);
}

static const gsl_rng_type ADAPTER = {.name = "philox",
                                     .max = UINT32_MAX,
                                     .get = draw_adapter_bits,
                                     .get_double = draw_adapter_uniform};

double random_draw_normal(random_stream_t *random)
{
    return gsl_ran_gaussian_ziggurat(&(gsl_rng){&ADAPTER, random}, 1);
}

uint64_t random_draw_poisson(random_stream_t *random, double mean)
{
    return gsl_ran_poisson(&(gsl_rng){&ADAPTER, random}, mean);
}

static constexpr size_t BATCH_BLOCKS = 64;
static constexpr size_t BATCH_PAIRS = 2 * BATCH_BLOCKS;
static constexpr size_t BATCH_VALUES = 2 * BATCH_PAIRS;

/* Applies the Box-Muller transform to BATCH_BLOCKS Philox blocks from `first_block`. */
VECTORISED static void fill_normal_batch(uint64_t seed, uint64_t stream_id, uint64_t first_block,
                                         float *restrict values)
{
    uint32_t radial[BATCH_PAIRS];
    uint32_t angular[BATCH_PAIRS];
    for (size_t i = 0; i < BATCH_BLOCKS; i++) {
        philox4x32_ctr_t words = compute_philox_block(seed, stream_id, first_block + i);
        radial[i] = words.v[0];
        angular[i] = words.v[1];
        radial[BATCH_BLOCKS + i] = words.v[2];
        angular[BATCH_BLOCKS + i] = words.v[3];
    }
#pragma omp simd
    for (size_t i = 0; i < BATCH_PAIRS; i++) {
        float radius = sqrtf(-2 * logf(((float)radial[i] + 0.5F) * 0x1p-32F));
        float angle = (float)(int32_t)angular[i] * (float)(M_PI * 0x1p-31);
        /* GCC would fuse sinf and cosf of one angle into sincosf, which has no vector form. */
        values[i] = radius * sinf(angle);
        values[BATCH_PAIRS + i] = radius * sinf(angle + (float)M_PI_2);
    }
}

void random_fill_normal(random_stream_t *random, float *values, size_t count)
{
    uint64_t block = DIV_ROUND_UP(random->position, 2);
    for (size_t offset = 0; offset < count; offset += BATCH_VALUES, block += BATCH_BLOCKS) {
        float batch[BATCH_VALUES];
        fill_normal_batch(random->seed, random->stream_id, block, batch);
        memcpy(values + offset, batch, MIN(BATCH_VALUES, count - offset) * sizeof *values);
    }
    random->position = 2 * block;
}
