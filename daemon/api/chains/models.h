/* The models that a chain request can name. A new model is one chain_model_t and one descriptor. */
#pragma once

#include "api/chains/setup/setup.h"
#include "field/chain/model.h"

struct chain_request;

typedef struct {
    const char *name;
    const chain_model_t *operations;
    const char *options_field; /* the request field that only this model accepts */
    /* Returns the value of chain_input_t.options, which points into one of the arguments. */
    const void *(*get_options)(const struct chain_request *request, const chain_setup_t *setup);
    size_t max_tracer_samples;
    bool supports_tracer_mass; /* "tracers.mass" */
    bool models_velocities;    /* "tracers.line_of_sight" affects the posterior */
    bool supports_bias_slope;  /* "tracers.bias_slope" */
} chain_model_descriptor_t;

constexpr size_t CHAIN_MODEL_COUNT = 2;

/* The first is the default. */
extern const chain_model_descriptor_t CHAIN_MODELS[CHAIN_MODEL_COUNT];

/* Returns the descriptor of the model `name`, or the default if `name` is nullptr. */
[[nodiscard]] const chain_model_descriptor_t *chain_find_model(const char *name,
                                                               error_info_t *error);
