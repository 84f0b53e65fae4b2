/* The routes under /v1/catalogues. */
#include "api/catalogues/description.h"
#include "api/catalogues/histogram.h"
#include "api/catalogues/rows.h"
#include "api/catalogues/upload.h"
#include "api/core/resources.h"

static bool handle_catalogue_list(request_context_t *context, error_info_t *error)
{
    return api_send_resources(context, RESOURCE_CATALOGUE, error);
}

static const api_route_t ROUTES[] = {
    RESOURCE_ROUTES("/v1/catalogues", RESOURCE_CATALOGUE, handle_catalogue_list),
    {"PUT", "/v1/catalogues/{name}", handle_catalogue_put, ACCESS_WRITE, .body = BODY_FILE,
     QUERY_PARAMETERS("replace", TABLE_READ_OPTION_KEYS)},
    {"GET", "/v1/catalogues/{name}", handle_catalogue_get, ACCESS_READ,
     .resource = RESOURCE_CATALOGUE},
    {"GET", "/v1/catalogues/{name}/rows", handle_catalogue_rows, ACCESS_READ, RESOURCE_CATALOGUE,
     .accepts_any_parameter = true},
    {"POST", "/v1/catalogues/{name}/rows", handle_catalogue_append, ACCESS_WRITE,
     RESOURCE_CATALOGUE, BODY_FILE, QUERY_PARAMETERS(TABLE_READ_OPTION_KEYS)},
    {"GET", "/v1/catalogues/{name}/histogram", handle_catalogue_histogram, ACCESS_READ,
     RESOURCE_CATALOGUE, .accepts_any_parameter = true},
    {},
};

const api_module_t CATALOGUE_MODULE = {.routes = ROUTES};
