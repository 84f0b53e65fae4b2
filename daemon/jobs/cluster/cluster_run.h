/* The state of a job's tasks, shared by the job's thread in the daemon and by task requests. */
#pragma once

#include "jobs/cluster/slurm_commands.h"
#include "jobs/cluster/task.h"
#include "jobs/queue_state.h"

typedef struct {
    slurm_job_t slurm_job;
    task_state_t state;
    int unsaved_run_count; /* submissions since its last checkpoint */
    bool has_started;
    double fraction;
} cluster_task_t;

/* Guarded by the queue's lock. */
typedef struct cluster_run {
    job_t *job;
    size_t reference_count;
    bool is_status_stale; /* a task has saved since the status was rebuilt */
    error_info_t error;
    double next_submission_time; /* monotonic; accessed only by the job's thread */
    size_t task_count;
    cluster_task_t tasks[];
} cluster_run_t;

/* Commits the Slurm job and completion of each task, for recovery after a restart. */
[[nodiscard]] bool cluster_run_save_state(cluster_run_t *run, error_info_t *error);
