/* The job "environment": copies a catalogue and adds a chain's density and cosmic-web class at each
 * row's position. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t ENVIRONMENT_JOB;
