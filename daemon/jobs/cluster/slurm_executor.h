/* The Slurm executor, which submits a job's tasks and monitors them from the daemon.
 *
 * Each submission gets a new token and revokes the task's previous one, so at most one instance of
 * a task can save. A task that stops before its time limit, or is killed, is resubmitted and
 * resumes from its checkpoint. Tasks outlive the daemon, which finds them again by their stored
 * ids. */
#pragma once

#include "jobs/executor.h"

extern const job_executor_t SLURM_EXECUTOR;
