/* A chain stores its tracers' positions, which are rows of a catalogue with its own readers.
 * Sharing the chain does not share them. */
#pragma once

#include "api/chains/results.h"

/* Fails with ERROR_FORBIDDEN unless the caller owns the chain in context->resource, or may read the
 * catalogue of tracer sample `population`. */
[[nodiscard]] bool chain_check_tracer_access(const request_context_t *context,
                                             const stored_chain_t *chain, size_t population,
                                             error_info_t *error);
