#include "api/clustering/clustering_job.h"
#include "api/derive/history_job.h"
#include "api/derive/import_job.h"
#include "api/derive/simulate_job.h"
#include "api/derive/sql_job.h"
#include "api/route.h"

static const job_kind_t *const JOB_KINDS[] = {&SIMULATE_JOB, &SQL_JOB,        &HISTORY_JOB,
                                              &IMPORT_JOB,   &CLUSTERING_JOB, nullptr};

const api_module_t DERIVE_MODULE = {.job_kinds = JOB_KINDS};
