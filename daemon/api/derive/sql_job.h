/* The sql job, which stores the result of a SELECT over catalogues that the user may read. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t SQL_JOB;
