/* Dispatches HTTP requests to handlers, and adds the headers, metrics and log entry of each
 * response. */
#pragma once

#include "api/api.h"

http_application_t api_get_application(api_t *api);
