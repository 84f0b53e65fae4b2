/* The routes under /v1/models, and the job kinds that create or use models. */
#include "api/core/resources.h"
#include "api/models/evaluations.h"
#include "api/models/import_export.h"
#include "api/models/jobs/evaluate_job.h"
#include "api/models/jobs/mock_job.h"
#include "api/models/jobs/train_job.h"
#include "api/models/queries/joint.h"
#include "api/models/queries/marginals.h"
#include "api/models/queries/prediction.h"
#include "api/models/storage.h"
#include "api/paper/paper_job.h"

#define MODEL_PATH "/v1/models/{name}"

static bool handle_model_list(request_context_t *context, error_info_t *error)
{
    return api_send_resources(context, RESOURCE_MODEL, error);
}

static const api_route_t ROUTES[] = {
    RESOURCE_ROUTES("/v1/models", RESOURCE_MODEL, handle_model_list),
    {"GET", MODEL_PATH, handle_model_get, ACCESS_READ, .resource = RESOURCE_MODEL},
    {"PUT", MODEL_PATH, handle_model_put, ACCESS_WRITE, .body = BODY_FILE,
     QUERY_PARAMETERS("format", "replace")},
    {"GET", MODEL_PATH "/export", handle_model_export, ACCESS_READ, RESOURCE_MODEL,
     QUERY_PARAMETERS("format")},
    {"GET", MODEL_PATH "/evaluations", handle_model_evaluations, ACCESS_READ, RESOURCE_MODEL,
     QUERY_PARAMETERS(PAGE_PARAMETER_NAMES)},
    {"POST", MODEL_PATH "/query", handle_model_query, ACCESS_READ, RESOURCE_MODEL, BODY_JSON,
     .nonblocking = true, .cacheable = true},
    {"POST", MODEL_PATH "/sweep", handle_model_sweep, ACCESS_READ, RESOURCE_MODEL,
     .body = BODY_JSON},
    {"POST", MODEL_PATH "/probability", handle_model_probability, ACCESS_READ, RESOURCE_MODEL,
     .body = BODY_JSON},
    {"POST", MODEL_PATH "/mode", handle_model_mode, ACCESS_READ, RESOURCE_MODEL, .body = BODY_JSON},
    {"POST", MODEL_PATH "/density", handle_model_density, ACCESS_READ, RESOURCE_MODEL,
     .body = BODY_JSON},
    {"POST", MODEL_PATH "/covariance", handle_model_covariance, ACCESS_READ, RESOURCE_MODEL,
     .body = BODY_JSON},
    {"POST", MODEL_PATH "/information", handle_model_information, ACCESS_READ, RESOURCE_MODEL,
     .body = BODY_JSON},
    {"POST", MODEL_PATH "/sample", handle_model_sample, ACCESS_READ, RESOURCE_MODEL, BODY_JSON,
     QUERY_PARAMETERS("format")},
    {"POST", MODEL_PATH "/score", handle_model_score, ACCESS_READ, RESOURCE_MODEL, BODY_FILE,
     QUERY_PARAMETERS("format", "given", "keep", "h", "a", TABLE_READ_OPTION_KEYS)},
    {"POST", MODEL_PATH "/predict", handle_model_predict, ACCESS_READ, RESOURCE_MODEL, BODY_FILE,
     QUERY_PARAMETERS("format", "targets", "stats", "seed", "keep", "flag", "h", "a",
                      TABLE_READ_OPTION_KEYS)},
    {},
};

static const job_kind_t *const JOB_KINDS[] = {&TRAIN_JOB, &MOCK_JOB, &EVALUATE_JOB, &PAPER_JOB,
                                              nullptr};

const api_module_t MODEL_MODULE = {.routes = ROUTES, .job_kinds = JOB_KINDS};
