/* The JSON representation of jobs. */
#pragma once

#include "api/request_context.h"

/* Returns the JobSummary of openapi.yaml. `include_details` adds "request", "inputs",
 * "status" and "result". */
json_t *api_describe_job(const job_view_t *view, bool include_details);

/* Submits the request's body as a job of `kind`. The request's preconditions apply to its output.
 */
[[nodiscard]] bool api_submit_job(request_context_t *context, const job_kind_t *kind, int64_t *id,
                                  error_info_t *error);

/* Sets "error", "error_code", "error_field" and "warnings" of `*description` from `record`. Any
 * "warnings" that it already has are kept after the job's. Frees and clears it on failure. */
void api_add_job_diagnostics(json_t **description, const job_record_t *record);
