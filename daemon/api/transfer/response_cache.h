/* Recent small responses of the routes that are `cacheable`. Dashboards repeat the same queries,
 * and evaluating one costs several times more than the rest of its request. An entry belongs to one
 * version of a resource, so it is never stale. Thread safe. */
#pragma once

#include "api/request_context.h"

typedef struct response_cache response_cache_t;

[[nodiscard]] response_cache_t *response_cache_create(void);
void response_cache_destroy(response_cache_t *cache);

/* Appends the JSON text of the response to an identical request, or returns false. The request must
 * have been authorized. */
bool response_cache_find(const request_context_t *context, buffer_t *text);

/* Does nothing unless the request and its response can be cached. */
void response_cache_add(const request_context_t *context, const buffer_t *text);
