/* A model and rows with many missing-value patterns, for tests of mixed-pattern blocks. */
#pragma once

#include "compute/random.h"
#include "spn/inference/encoding.h"

constexpr size_t FIXTURE_VARIABLE_COUNT = 12;
constexpr size_t FIXTURE_ROW_COUNT = 150;

typedef struct {
    double cells[FIXTURE_VARIABLE_COUNT][FIXTURE_ROW_COUNT];
    const double *columns[FIXTURE_VARIABLE_COUNT];
    spn_usage_t usages[FIXTURE_VARIABLE_COUNT];
} incomplete_rows_t;

/* Returns a mixture of full-covariance leaves, in which variable 1 equals variable 0 plus noise of
 * `noise_variance`. */
spn_model_t *create_collinear_model(random_stream_t *random, double noise_variance);

/* Draws rows in which each cell is missing with probability 0.4. */
void draw_incomplete_rows(incomplete_rows_t *rows, random_stream_t *random);
