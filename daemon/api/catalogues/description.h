/* The JSON description of a catalogue. */
#pragma once

#include "api/response.h"
#include "table/table.h"

/* Returns the catalogue's columns, their summaries, and its metadata. Adds warnings to the
 * response: those of `upload_schema`, or the stored ones if that is nullptr. */
[[nodiscard]] json_t *api_describe_catalogue(request_context_t *context,
                                             const resource_t *catalogue,
                                             const table_t *upload_schema, error_info_t *error);

[[nodiscard]] bool handle_catalogue_get(request_context_t *context, error_info_t *error);
