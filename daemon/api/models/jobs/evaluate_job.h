/* The evaluate job: compares a model's predictions and draws with true values. It stores nothing
 * but its result. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t EVALUATE_JOB;
