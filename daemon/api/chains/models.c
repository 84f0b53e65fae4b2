#include "api/chains/models.h"

#include "api/chains/request.h"
#include "common/text/suggestion.h"
#include "field/models/birth/birth.h"

static const void *get_birth_options(const chain_request_t * /*request*/,
                                     const chain_setup_t *setup)
{
    return &setup->birth_options;
}

static const void *get_lognormal_options(const chain_request_t *request,
                                         const chain_setup_t * /*setup*/)
{
    return &request->lognormal_options;
}

const chain_model_descriptor_t CHAIN_MODELS[CHAIN_MODEL_COUNT] = {
    {.name = "birth",
     .operations = &BIRTH_MODEL,
     .options_field = "birth",
     .get_options = get_birth_options,
     .max_tracer_samples = SURVEY_MAX_SAMPLES,
     .supports_tracer_mass = true,
     .models_velocities = true,
     .supports_bias_slope = true},
    {.name = "lognormal",
     .operations = &LOGNORMAL_MODEL,
     .options_field = "likelihood",
     .get_options = get_lognormal_options,
     .max_tracer_samples = 1},
};

const chain_model_descriptor_t *chain_find_model(const char *name, error_info_t *error)
{
    int index = name ? LOOKUP_NAME(CHAIN_MODELS, name, "model", error) : 0;
    if (index >= 0)
        return &CHAIN_MODELS[index];
    error_set_field(error, "model");
    return nullptr;
}
