/* The steps that all model queries share: reading the evidence, conditioning on it, and responding.
 */
#pragma once

#include "api/models/variables.h"
#include "api/response.h"
#include "common/macros.h"

typedef struct {
    request_context_t *context;
    const spn_model_t *model;
    arena_t *arena;
    json_reader_t reader;
    spn_condition_t *given; /* [variable] */
    spn_posterior_t posterior;
} model_query_t;

/* Loads the model and reads "given". */
[[nodiscard]] bool model_query_init(model_query_t *query, request_context_t *context,
                                    error_info_t *error);

/* Reads "targets". The default is every variable that is not given a single value. */
variable_list_t model_query_read_targets(model_query_t *query);

/* Finishes `query->reader`, conditions the model on "given", and raises the evidence's warnings. On
 * success, presets `error` to ERROR_NO_MEMORY for model_query_send_response, and the posterior must
 * be released. */
[[nodiscard]] bool model_query_apply_evidence(model_query_t *query, error_info_t *error);

/* Takes ownership of `response`, adds the evidence flags, sends it, and releases the posterior. If
 * `response` is nullptr, fails and leaves `error` unchanged. */
[[nodiscard]] bool model_query_send_response(model_query_t *query, json_t *response,
                                             error_info_t *error);
