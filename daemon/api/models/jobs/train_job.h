/* The train job: trains a model on a catalogue and stores it. */
#pragma once

#include "jobs/job.h"

extern const job_kind_t TRAIN_JOB;
