/* The history job, which adds the columns of their main progenitors to galaxies. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t HISTORY_JOB;
