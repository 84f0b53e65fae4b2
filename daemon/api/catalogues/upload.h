/* Creates a catalogue from an uploaded file, or appends a file to one, in a single commit. */
#pragma once

#include "api/response.h"

[[nodiscard]] bool handle_catalogue_put(request_context_t *context, error_info_t *error);
[[nodiscard]] bool handle_catalogue_append(request_context_t *context, error_info_t *error);
