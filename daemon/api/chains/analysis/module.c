/* The routes and the job that analyse a stored chain's fields. */
#include "api/chains/analysis/environment_job.h"
#include "api/chains/analysis/power.h"
#include "api/chains/analysis/tracers.h"
#include "api/chains/analysis/values.h"
#include "api/response.h"

static const api_route_t ROUTES[] = {
    {"GET", "/v1/chains/{name}/tracers", handle_chain_tracers, ACCESS_READ, RESOURCE_CHAIN,
     QUERY_PARAMETERS("population", "sample", "axis", "min", "max", "limit", "format")},
    {"GET", "/v1/chains/{name}/power", handle_chain_power, ACCESS_READ, RESOURCE_CHAIN,
     QUERY_PARAMETERS("field", "truth", "column", "format")},
    {"POST", "/v1/chains/{name}/values", handle_chain_values, ACCESS_READ, RESOURCE_CHAIN,
     BODY_FILE,
     QUERY_PARAMETERS("fields", "position", "sky", "coordinates", "frame", "redshift_unit",
                      "angle_unit", "line_of_sight", "format", TABLE_READ_OPTION_KEYS)},
    {},
};

static const job_kind_t *const JOB_KINDS[] = {&ENVIRONMENT_JOB, nullptr};

const api_module_t BIRTH_MODULE = {ROUTES, JOB_KINDS};
