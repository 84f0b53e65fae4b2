/* Helpers for the routes that read a stored chain. */
#pragma once

#include "api/chains/storage.h"
#include "api/request_context.h"
#include "checkpoint/stored_array.h"

typedef bool (*chain_handler_fn)(request_context_t *context, const stored_chain_t *chain,
                                 error_info_t *error);

/* Opens the chain in context->resource, and calls `handler` with it. */
[[nodiscard]] bool chain_handle_with_stored(request_context_t *context, chain_handler_fn handler,
                                            error_info_t *error);

/* Returns the query parameter "replica", or CHAIN_ALL_REPLICAS if it is absent. */
size_t chain_parse_replica_parameter(json_reader_t *query, const stored_chain_t *chain);
