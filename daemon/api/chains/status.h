/* The JSON status and summary of a chain. */
#pragma once

#include "api/chains/request.h"
#include "checkpoint/stored_chain.h"
#include "field/chain/stopping_rule.h"

/* Returns the summary, for lists, of a chain that has not started. */
json_t *chain_describe_pending_status(const chain_request_t *request, const json_t *catalogue);

/* Computes the status from the histories of all replicas, which may be empty. */
[[nodiscard]] json_t *chain_describe_status(const stored_chain_t *chain,
                                            const chain_stopping_rule_t *rule,
                                            const execution_context_t *execution,
                                            error_info_t *error);

/* Returns the summary that is stored with the checkpoint of `status`. `kept_count` is the number
 * of stored samples. */
json_t *chain_summarise_status(const json_t *status, size_t kept_count);
