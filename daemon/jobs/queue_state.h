/* The state of the job queue, and the operations on it that are private to this directory. */
#pragma once

#include "jobs/backend.h"
#include "jobs/queue.h"

struct job_queue {
    queue_options_t options;
    job_backend_t backend;
    memory_budget_t memory_budget;
    pthread_t scheduler;
    bool has_scheduler;
    bool is_memory_awaited; /* private to the scheduler's thread */

    /* Held across a phase change and its commit. Acquired before `lock`. */
    pthread_mutex_t transition_lock;
    pthread_cond_t scheduled_condition; /* broadcast after each pass of the scheduler */

    /* Never held during disk I/O. Changing `jobs` or a phase requires both locks. */
    pthread_mutex_t lock;
    pthread_cond_t wake_condition;
    bool wake_pending; /* the scheduler should run */
    bool stopping;
    job_t *jobs; /* queued and executing, oldest first */
};

static inline job_queue_t *job_get_queue(const job_t *job)
{
    return job->backend->context;
}

/* Returns the job that owns the inputs and outputs of `job`: itself, or the parent of a step. */
static inline job_t *job_get_root(job_t *job)
{
    return job->parent ? job->parent : job;
}

/* Returns whether `job` is the daemon's side of a run on a cluster. Requires the queue's lock. */
static inline bool job_serves_tasks(const job_t *job)
{
    return job->cluster_run || job->task_index == NO_TASK;
}

/* Returns the "kind" of an element of record.inputs or record.outputs. */
resource_kind_t job_parse_resource_kind(const json_t *entry);

/* Plans a stored job again, after its request has changed or because an earlier release recorded no
 * versions for it. */
[[nodiscard]] bool job_replan(job_t *job, error_info_t *error);

/* Sets the job's memory reservation from `plan`. Fails if that exceeds the budget of its class. */
[[nodiscard]] bool job_set_memory_from_plan(job_t *job, const job_plan_t *plan,
                                            error_info_t *error);

/* Sets the phase, and the timestamps and attempt count that follow from it. `job_error` is nullptr
 * unless `phase` is PHASE_ERROR. */
void job_record_set_phase(job_record_t *record, job_phase_t phase, const error_info_t *job_error);

void queue_wake_scheduler(job_queue_t *queue);

/* The remaining functions require the transition lock. */

job_t *queue_find_job(const job_queue_t *queue, int64_t id);
void queue_add_job(job_queue_t *queue, job_t *job);
/* Commits the new phase, then applies it in memory. Destroys the job if `phase` is not active. */
[[nodiscard]] bool queue_set_job_phase(job_queue_t *queue, job_t *job, job_phase_t phase,
                                       error_info_t *error);
/* Commits a running job's record, then sets job->stop_reason. The stored phase is
 * PHASE_AFTER_STOP[stop_reason], so that a pause or a cancellation survives a crash. */
[[nodiscard]] bool queue_save_running_job(job_queue_t *queue, job_t *job,
                                          job_stop_reason_t stop_reason, error_info_t *error);
[[nodiscard]] bool queue_request_stop(job_queue_t *queue, int64_t id, job_stop_reason_t reason,
                                      error_info_t *error);
[[nodiscard]] bool queue_check_quota(const job_queue_t *queue, int64_t owner_id,
                                     error_info_t *error);
