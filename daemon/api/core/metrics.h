/* Prometheus metrics. They contain no user or resource names. */
#pragma once

#include "api/router.h"

void api_record_request_metrics(route_entry_t *entry, unsigned status, double seconds);

/* Appends every metric to `text` in the Prometheus text exposition format. */
void api_write_metrics(const api_t *api, buffer_t *text);
