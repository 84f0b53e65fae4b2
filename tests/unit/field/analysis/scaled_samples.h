/* A sample reader whose samples are multiples of one field. */
#pragma once

#include "tests/unit/field/mesh_fixture.h"

#include "field/analysis/sample_reader.h"

typedef struct {
    const mesh_t *mesh;
    const float *field;
    const float *factors; /* one per sample; NaN makes the read fail */
} scaled_samples_t;

static inline float *read_scaled_sample(const void *context, size_t index, error_info_t *error)
{
    const scaled_samples_t *samples = context;
    if (isnan(samples->factors[index])) {
        error_set(error, ERROR_INTERNAL, "cannot read sample %zu", index);
        return nullptr;
    }
    size_t cell_count = mesh_get_cell_count(samples->mesh);
    float *sample = require_allocation(calloc(cell_count, sizeof *sample));
    for (size_t cell = 0; cell < cell_count; cell++)
        sample[cell] = samples->factors[index] * samples->field[cell];
    return sample;
}
