/* The simulate job, which stores a synthetic universe as NAME, NAME_trees and NAME_field. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t SIMULATE_JOB;
