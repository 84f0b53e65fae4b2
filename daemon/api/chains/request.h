/* Parses a chain request. setup/request.h parses the fields that describe the data. */
#pragma once

#include "api/chains/models.h"
#include "checkpoint/thinning.h"
#include "field/models/lognormal/lognormal.h"

/* The limit on draws per replica. */
constexpr int CHAIN_MAX_SAMPLES = 100000;

/* The strings are borrowed from the JSON. */
typedef struct chain_request {
    const char *name;
    const chain_model_descriptor_t *model;
    size_t replica_count;
    chain_thinning_t thinning; /* from "samples" and "keep" */
    double target_ess;         /* 0 if absent */
    size_t max_draw_count;     /* per replica; above thinning.draw_count only with `target_ess` */
    uint64_t seed;
    mcmc_settings_t sampler;
    lognormal_options_t lognormal_options;
} chain_request_t;

[[nodiscard]] bool chain_parse_request(chain_request_t *request, const json_t *json,
                                       error_info_t *error);

/* The result points into both arguments. */
chain_input_t chain_make_input(const chain_request_t *request, const chain_setup_t *setup);

/* `json` is an object or nullptr, and `path` is its request field, for errors. */
[[nodiscard]] bool chain_parse_sampler(mcmc_settings_t *sampler, const json_t *json,
                                       const char *path, error_info_t *error);

/* `json` is the object "likelihood", or nullptr. */
[[nodiscard]] bool chain_parse_likelihood(lognormal_options_t *options, const json_t *json,
                                          error_info_t *error);

/* Returns `sampler` in the format of the request, with null for adapted values. Returns JSON null
 * if it has no integrator. */
json_t *chain_describe_sampler(const mcmc_settings_t *sampler);
