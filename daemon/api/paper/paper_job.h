/* The paper job: runs the study of Parag and Belle (2022). Its result is the report. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t PAPER_JOB;
