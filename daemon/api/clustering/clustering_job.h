/* The job that measures a correlation function or a power spectrum. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t CLUSTERING_JOB;
