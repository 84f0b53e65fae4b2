/* Reads the statistics and samples of a stored chain. */
#pragma once

#include "checkpoint/stored_chain.h"
#include "field/slab.h"

constexpr size_t CHAIN_ALL_REPLICAS = SIZE_MAX;

/* Identifies a statistic of the output `output_name` or, if `is_sample`, one of its samples. */
typedef struct {
    const stored_chain_t *chain;
    const char *output_name;
    chain_statistic_t statistic;
    size_t replica_index; /* of the statistic, or CHAIN_ALL_REPLICAS to pool them */
    bool is_sample;
    size_t sample_index; /* as in stored_chain_locate_sample */
} stored_array_t;

/* Returns a reader that borrows `array`. A scan needs a few megabytes on any mesh. */
slab_reader_t stored_array_get_slabs(const stored_array_t *array);

/* Reads the elements [first, first + count), which must exist, into `values`. */
[[nodiscard]] bool stored_array_read_range(const stored_array_t *array, size_t first, size_t count,
                                           float *values, error_info_t *error);

/* Each returns a complete array. Release with free. */
[[nodiscard]] float *stored_chain_read_statistic(const stored_chain_t *chain,
                                                 const char *output_name,
                                                 chain_statistic_t statistic, size_t replica_index,
                                                 error_info_t *error);
[[nodiscard]] float *stored_chain_read_sample(const stored_chain_t *chain, const char *output_name,
                                              size_t sample_index, error_info_t *error);
