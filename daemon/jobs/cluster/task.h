/* The daemon's operations for the requests of a task that runs on a cluster node. */
#pragma once

#include "jobs/queue.h"
#include "store/records/account.h"

typedef enum {
    TASK_RUNNING,
    TASK_DONE,
    TASK_STOPPED, /* on request, or before its time limit */
    TASK_FAILED,
} task_state_t;

extern const char *const TASK_STATE_NAMES[TASK_FAILED + 1];

/* A reference to a job's cluster run, held for one request. The run cannot end until it is
 * released. */
typedef struct {
    job_t *job;
    struct cluster_run *run;
    size_t task_index;
} task_handle_t;

/* Fails with ERROR_BUSY if the job has not restarted since the daemon did, and with ERROR_CONFLICT
 * if it has stopped. */
[[nodiscard]] bool task_acquire_handle(job_queue_t *queue, const store_token_t *token,
                                       task_handle_t *handle, error_info_t *error);
void task_release_handle(task_handle_t *handle); /* accepts one that was not acquired */

/* The request header in which a node states its release. */
#define TASK_RELEASE_HEADER "Cosmod-Release"

/* Fails, and fails the job, unless `release` is the daemon's. Another release could compute other
 * results or write another format. `release` is nullptr if the node did not state it. */
[[nodiscard]] bool task_check_release(const task_handle_t *handle, const char *release,
                                      error_info_t *error);

const char *task_get_kind_name(const task_handle_t *handle);

/* Opens a catalogue. Fails with ERROR_FORBIDDEN unless it is one of the job's inputs. */
[[nodiscard]] const resource_t *task_open_input(const task_handle_t *handle, const char *reference,
                                                error_info_t *error);

/* node_client.h defines the format of `bundle`. */
[[nodiscard]] bool task_save_bundle(const task_handle_t *handle, const char *bundle, size_t size,
                                    error_info_t *error);

typedef struct {
    task_state_t state;
    const char *stage;
    double fraction;
    error_info_t error;     /* if `state` is TASK_FAILED */
    const json_t *warnings; /* all that the task has raised; may be nullptr */
} task_report_t;

/* Records `report`, and sets `*should_stop` if the task should checkpoint and exit. */
[[nodiscard]] bool task_apply_report(const task_handle_t *handle, const task_report_t *report,
                                     bool *should_stop, error_info_t *error);
