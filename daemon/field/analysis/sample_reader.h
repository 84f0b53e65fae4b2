/* Access to the posterior samples of one field, one at a time, so that only one is in memory. */
#pragma once

#include "common/error.h"

#include <stddef.h>

typedef struct {
    size_t count;
    /* Returns sample `index`, with one value per cell, or nullptr on failure. Release with free. */
    float *(*read_sample)(const void *context, size_t index, error_info_t *error);
    const void *context;
} field_sample_reader_t;
