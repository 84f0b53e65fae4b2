/* The job kind "study", which compares samplers on one lognormal posterior. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t STUDY_JOB;
