/* Waiting for a job or a chain to stop. */
#pragma once

#include "client/cli/invocation.h"

/* Sends a request whose response is a job or a chain, and waits for it unless --detach is given. */
[[nodiscard]] bool run_job(invocation_t *invocation, error_info_t *error);

/* Polls the job or chain and shows its progress. Takes ownership of `state`, and returns the first
 * state whose phase is not QUEUED or EXECUTING. SIGINT ends the wait but not the job. */
[[nodiscard]] json_t *wait_for_job(client_connection_t *connection, json_t *state,
                                   error_info_t *error);

/* Fails if the phase of `state` is ABORTED, or is ERROR, with its `error` and `error_field`. */
[[nodiscard]] bool check_job_succeeded(const json_t *state, error_info_t *error);
