/* A catalogue drawn from the lognormal model, with its true field, for tests and benchmarks. */
#pragma once

#include "field/models/lognormal/lognormal.h"
#include "field/survey/survey.h"

typedef struct {
    size_t cells_per_side;
    double spacing; /* Mpc/h */
    double density; /* (h/Mpc)³ */
    double bias;
    double beta; /* 0 for Poisson counts */
    /* Observes a third of the box: a sphere without an equatorial wedge, whose completeness
     * decreases with radius. */
    bool is_masked;
    uint64_t seed;
} lognormal_mock_config_t;

typedef struct {
    cosmology_t cosmology;
    linear_power_t spectrum;
    survey_t survey; /* each tracer is at the centre of its cell */
    lognormal_options_t options;
    chain_input_t input; /* points into the mock; has the true bias and mean density */
    float *truth;        /* the true value of the output "initial" */
    float *counts;
} lognormal_mock_t;

/* Aborts if out of memory. */
lognormal_mock_t *lognormal_mock_create(const lognormal_mock_config_t *config);
void lognormal_mock_destroy(lognormal_mock_t *mock);
