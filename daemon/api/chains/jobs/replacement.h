/* A chain with samples stays until the chain that replaces it is complete. Meanwhile its results
 * are still served, and its owner's status and control requests apply to the replacement. */
#pragma once

#include "api/request_context.h"

/* Opens the unfinished replacement of the chain `reference` or, if it has none, the chain. */
[[nodiscard]] const resource_t *chain_open_latest(const request_context_t *context,
                                                  const char *reference, error_info_t *error);

/* Sets "replacement" in `*description`, the status of a result of chain_open_latest whose job is
 * `record`. Adds a warning if a replacement has failed. */
void chain_describe_replacement(const request_context_t *context, const resource_t *chain,
                                const job_record_t *record, json_t **description);
