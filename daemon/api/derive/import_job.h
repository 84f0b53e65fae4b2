/* The import job, which stores a table from a remote archive. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t IMPORT_JOB;
