/* The job queue: accepts jobs, schedules them fairly within a memory budget, and recovers them
 * after a restart. */
#pragma once

#include "common/system/usage.h"
#include "compute/memory_account.h"
#include "jobs/job.h"
#include "store/records/job_record.h"

typedef struct job_queue job_queue_t;

static inline bool job_phase_is_final(job_phase_t phase)
{
    return !job_phase_is_active(phase) && phase != PHASE_SUSPENDED;
}

typedef struct {
    const char *url;            /* of the daemon, as seen from the nodes; "" disables Slurm */
    const char *program;        /* the path of cosmod on the nodes */
    const char *ca_file;        /* the CA certificate on the nodes, or "" */
    const char *sbatch_options; /* extra sbatch arguments, parsed by the shell */
    size_t cpus_per_task;
    size_t checkpoint_seconds;
} slurm_options_t;

typedef struct {
    store_t *store;
    const job_kind_t *(*find_kind)(const char *name, error_info_t *error);
    const char *spool_directory;
    size_t thread_count;
    /* Concurrent jobs in each job_class_t. A user with no running job in a class is exempt. */
    size_t slot_counts[2];
    size_t memory_budget;   /* bytes for all running jobs and requests */
    size_t job_quota;       /* the default limit on a user's unfinished jobs */
    usage_ledger_t *ledger; /* charged for temporary files; may be nullptr */
    const void *settings;
    const slurm_options_t *slurm; /* must be filled before queue_start */
    /* Called, on any thread, after a job's phase has changed. */
    void (*on_change)(void *context);
    void *context;
} queue_options_t;

/* Requeues interrupted jobs. No job runs before queue_start. */
[[nodiscard]] job_queue_t *queue_open(const queue_options_t *options, error_info_t *error);
[[nodiscard]] bool queue_start(job_queue_t *queue, error_info_t *error);

/* Stops the running jobs, which checkpoint and are requeued for the next start. */
void queue_stop(job_queue_t *queue);
void queue_close(job_queue_t *queue);

typedef struct {
    int64_t owner_id;
    const job_kind_t *kind;
    const json_t *request; /* may include "replace" and "executor" */
    /* An additional check of each output, which may set its `expected_tag`. May be nullptr.
     * `is_primary` is true for the output that the plan names. */
    bool (*check_output)(void *context, store_destination_t *destination, bool is_primary,
                         error_info_t *error);
    void *context;
} job_submission_t;

/* Validates a job, pins its inputs and stores it durably. */
[[nodiscard]] bool queue_submit(job_queue_t *queue, const job_submission_t *submission, int64_t *id,
                                error_info_t *error);

/* Cancelling and pausing are asynchronous for a running job: its phase changes when it has stopped.
 * Resuming requeues a stopped resumable job, and replaces its request unless `request` is
 * nullptr. */
[[nodiscard]] bool queue_cancel_job(job_queue_t *queue, int64_t id, error_info_t *error);
[[nodiscard]] bool queue_pause_job(job_queue_t *queue, int64_t id, error_info_t *error);
[[nodiscard]] bool queue_resume_job(job_queue_t *queue, int64_t id, const json_t *request,
                                    error_info_t *error);

/* Cancels every queued or executing job of a user. */
[[nodiscard]] bool queue_cancel_user_jobs(job_queue_t *queue, int64_t owner_id,
                                          error_info_t *error);

/* Returns the staged output of the last resumable job that was submitted to replace `resource`, or
 * nullptr. It is empty if that job has failed or was cancelled. The caller closes it. */
const resource_t *queue_open_replacement(job_queue_t *queue, const resource_t *resource);

/* Deletes a resource and its replacement, and cancels the resumable jobs that write them. */
[[nodiscard]] bool queue_delete_resource(job_queue_t *queue, const resource_t *resource,
                                         error_info_t *error);

/* Deletes the record of a stopped job. The output of a resumable job must be deleted first. */
[[nodiscard]] bool queue_delete_job(job_queue_t *queue, int64_t id, error_info_t *error);

typedef struct {
    job_record_t record; /* release it with job_record_release */
    char stage[64];
    double fraction;
} job_view_t;

/* Copies the current state of job `id` into `view`. Does not check ownership. */
[[nodiscard]] bool queue_get_job(job_queue_t *queue, int64_t id, job_view_t *view,
                                 error_info_t *error);

bool queue_is_job_active(job_queue_t *queue, int64_t id);

/* Appends the ids of the user's queued and executing jobs, oldest first. */
void queue_list_active_jobs(job_queue_t *queue, int64_t owner_id, job_id_list_t *ids);

typedef struct {
    size_t queued_count;
    size_t executing_count;
    size_t reserved_memory;
} queue_load_t;

queue_load_t queue_get_load(job_queue_t *queue);

/* Returns the budget that jobs share with the accounts of requests. */
memory_budget_t *queue_get_memory_budget(job_queue_t *queue);
