/* Recognizes a retried append, by its Idempotency-Key or by its contents. */
#pragma once

#include "api/request_context.h"
#include "store/records/append_record.h"

/* Sets the `key` and `request_checksum` of `record` from the request. */
[[nodiscard]] bool api_identify_append(request_context_t *context, append_record_t *record,
                                       error_info_t *error);

/* Sets `*original` to the append to `catalogue` that had the key of `record`, or zeroes it if there
 * is none. Fails if that key was used for another request. Without a key, a repeated request is a
 * new append, and gets a warning. */
[[nodiscard]] bool api_find_original_append(request_context_t *context, const resource_t *catalogue,
                                            const append_record_t *record,
                                            append_record_t *original, error_info_t *error);
