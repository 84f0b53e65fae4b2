/* A table of draws from a posterior, generated batch by batch. */
#pragma once

#include "spn/query/posterior.h"
#include "table/batch_reader.h"

typedef struct {
    const spn_posterior_t *posterior;
    const size_t *variables; /* one output column each */
    size_t variable_count;
    size_t row_count;
    uint64_t seed;
} spn_sample_config_t;

/* Copies `config`. Its pointers and `execution` must stay valid until the reader is closed. */
[[nodiscard]] batch_reader_t *spn_open_sample_stream(const spn_sample_config_t *config,
                                                     const execution_context_t *execution,
                                                     error_info_t *error);
