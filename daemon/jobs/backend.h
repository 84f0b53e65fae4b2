/* The private state of a job, and the operations that its process provides: the daemon or a
 * node. */
#pragma once

#include "compute/memory_account.h"
#include "jobs/job.h"
#include "store/records/job_record.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    const resource_t *(*open_input)(job_t *job, resource_kind_t kind, const char *reference,
                                    error_info_t *error);
    bool (*save_blobs)(job_t *job, const job_blob_t *parts, size_t count, const json_t *summary,
                       error_info_t *error);
    bool (*load_blob)(job_t *job, const char *key, buffer_t *contents, error_info_t *error);
    void (*append_log)(job_t *job, const char *message);
    void *context;
    pthread_mutex_t *lock;
    thread_pool_t *pools[2]; /* indexed by job_class_t */
    const char *spool_directory;
    const void *settings;
} job_backend_t;

/* In increasing precedence. */
typedef enum {
    STOP_NONE,
    STOP_REQUEUE, /* the daemon is shutting down */
    STOP_PAUSE,
    STOP_CANCEL,
} job_stop_reason_t;

constexpr size_t ALL_TASKS = SIZE_MAX;
constexpr size_t NO_TASK = SIZE_MAX - 1;

typedef struct {
    char *reference;
    const resource_t *resource;
} job_input_t;

struct job {
    const job_backend_t *backend;
    const job_kind_t *kind;
    job_t *parent;   /* of a step */
    json_t *request; /* includes the secret fields, unlike record.request */
    execution_context_t execution;
    size_t task_index; /* the task that this process runs, ALL_TASKS or NO_TASK */
    _Atomic job_stop_reason_t stop_reason;
    memory_account_t memory_account; /* open while the job's thread runs in the daemon */
    int niceness;                    /* of that thread */

    /* Guarded by the queue's transition lock. */
    pthread_t thread;
    bool has_thread;
    size_t saved_warning_count; /* the length of record.warnings at the last checkpoint */
    double run_start_time;      /* monotonic */
    size_t awaited_bytes;       /* the reservation that a running job waits for, or 0 */

    /* Guarded by backend->lock. */
    job_t *next;
    job_record_t record;
    char stage[64];
    double fraction;
    bool has_returned; /* `run` has returned, and `error` is set */
    error_info_t error;
    ARRAY(job_input_t) inputs;
    char *temp_directory;
    size_t log_line_count;
    struct cluster_run *cluster_run; /* non-null while task requests are accepted */
};

/* Takes ownership of the contents of `record`, even on failure. */
[[nodiscard]] job_t *job_create(const job_backend_t *backend, const job_kind_t *kind,
                                job_record_t *record, error_info_t *error);
void job_destroy(job_t *job);

/* Calls `run` on this thread, releases the run's state, and sets job->error and
 * job->has_returned. */
void job_run(job_t *job, bool (*run)(job_t *job, error_info_t *error));

/* Removes the job's temporary directory. */
void job_release_run_state(job_t *job);
