/* Counter-based random numbers (Philox 4x32-10). A stream is identified by a seed and a stream id,
 * and needs no set-up, so each row, block or iteration can have its own; results then do not depend
 * on the number of threads. A random_stream_t is plain data that can be copied or checkpointed. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t seed;
    uint64_t stream_id;
    uint64_t position;      /* 64-bit words drawn so far */
    uint64_t buffered_word; /* the second word of the last block */
} random_stream_t;

random_stream_t random_create_stream(uint64_t seed, uint64_t stream_id);

/* Returns an independent seed for sub-computation `index`, such as a replica. */
uint64_t random_derive_seed(uint64_t seed, uint64_t index);

uint64_t random_draw_bits(random_stream_t *random);
double random_draw_uniform(random_stream_t *random); /* strictly between 0 and 1 */
double random_draw_normal(random_stream_t *random);
uint64_t random_draw_index(random_stream_t *random, uint64_t bound);
uint64_t random_draw_poisson(random_stream_t *random, double mean);

/* Fills `values` with standard normal deviates, using SIMD. Their tails end at 6.7 sigma. */
void random_fill_normal(random_stream_t *random, float *values, size_t count);
