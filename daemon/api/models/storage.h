/* Loads, serialises and describes stored models. */
#pragma once

#include "api/request_context.h"
#include "spn/circuit/model.h"

/* The key of a stored model's only blob, which is in the native format. */
#define MODEL_BLOB_KEY "model"

/* Returns the cached model, which is valid while `resource` is open. */
[[nodiscard]] const spn_model_t *api_load_model(const resource_t *resource, error_info_t *error);

/* Sets `model->provenance`, taking ownership of `provenance`, and serialises the model to `bytes`.
 * Returns the summary to store with it. */
[[nodiscard]] json_t *api_serialize_model(spn_model_t *model, json_t *provenance, buffer_t *bytes,
                                          error_info_t *error);

json_t *api_describe_model(const request_context_t *context, const resource_t *resource,
                           const spn_model_t *model);

[[nodiscard]] bool handle_model_get(request_context_t *context, error_info_t *error);
