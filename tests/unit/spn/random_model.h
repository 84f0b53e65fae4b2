/* Random small circuits with shared nodes, over one variable of each kind. */
#pragma once

#include "compute/random.h"
#include "spn/circuit/model.h"

enum {
    VARIABLE_X, /* linear, with a point mass at POINT_MASS */
    VARIABLE_Y, /* logarithmic */
    VARIABLE_K, /* a count */
    LATENT_COUNT,
    VARIABLE_A = LATENT_COUNT, /* categorical, with the levels CATEGORIES */
    VARIABLE_COUNT,
};

static const double POINT_MASS = 0.25;
static const double CATEGORIES[] = {0, 1, 2};

spn_model_t *create_random_model(random_stream_t *random);
