/* Runs one job kind as a step of another job, on that job's thread in the daemon.
 *
 * A step has its parent's owner, id, log and "replace" setting. It shares the parent's pinned
 * inputs, and its outputs are published with the parent's. A resumable kind cannot be a step. */
#pragma once

#include "jobs/job.h"

typedef struct {
    const char *kind;
    const json_t *request;
    /* Also stores the step as a completed job. For a kind whose only output is its result. Its
     * request must hold no secret. */
    bool stores_record;
} job_step_t;

/* Validates `step` as a submission would, and sets `*memory_bytes` to its requirement. */
[[nodiscard]] bool job_plan_step(job_t *parent, const job_step_t *step, size_t *memory_bytes,
                                 error_info_t *error);

/* Plans `step`, waits until its memory fits in the budget, and runs it. Adds its warnings to
 * `parent`, and returns a new reference to its result. */
[[nodiscard]] json_t *job_run_step(job_t *parent, const job_step_t *step, error_info_t *error);
