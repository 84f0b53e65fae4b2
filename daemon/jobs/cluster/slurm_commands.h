/* Runs sbatch, squeue and scancel. No text from a user is ever part of a command or a script. */
#pragma once

#include "jobs/queue.h"

typedef struct {
    int64_t job_id;
    const char *token;
    size_t memory_bytes;
} slurm_task_t;

/* Identifies a Slurm job. Ids are unique only within one cluster. */
typedef struct {
    int64_t id;       /* 0 until it is submitted */
    char cluster[64]; /* empty unless sbatch was given --clusters */
} slurm_job_t;

[[nodiscard]] bool slurm_submit_task(const slurm_options_t *options, const slurm_task_t *task,
                                     slurm_job_t *slurm_job, error_info_t *error);

typedef ARRAY(int64_t) slurm_id_list_t;

/* Appends to `ids` the Slurm ids of the job's pending and running tasks on `cluster`. */
[[nodiscard]] bool slurm_list_tasks(int64_t job_id, const char *cluster, slurm_id_list_t *ids,
                                    error_info_t *error);

[[nodiscard]] bool slurm_cancel_task(const slurm_job_t *slurm_job, error_info_t *error);
