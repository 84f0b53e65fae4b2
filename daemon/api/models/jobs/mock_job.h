/* The mock job: adds joint draws to the rows of a catalogue, imputes its missing cells, or scores
 * its rows. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t MOCK_JOB;
