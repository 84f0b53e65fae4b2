/* The resumable job kind "chain", which samples a posterior and stores the results. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t CHAIN_JOB;
