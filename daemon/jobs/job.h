/* The interface for job implementations. A job accesses storage only through these functions, with
 * its owner's permissions, so the same code runs in the daemon and on a cluster node. They are
 * thread safe, except those that declare or store an output.
 *
 * A job reads the versions of its inputs that its plan opened. Its outputs become visible together
 * when it succeeds, unless a later request has written one of their names. */
#pragma once

#include "common/warning.h"
#include "store/catalogue/catalogue.h"

typedef struct job job_t;

typedef enum {
    JOB_CLASS_SHORT, /* seconds to minutes */
    JOB_CLASS_LONG,  /* hours to days; has a lower priority and separate slots */
} job_class_t;

typedef struct {
    size_t memory_bytes; /* peak usage; reserved before the job starts */
    /* The resource that the job stores, if any. The name is checked before the job is accepted. */
    resource_kind_t output_kind;
    const char *output_name; /* may point into the request */
    /* The summary of a resumable job's new output. The queue takes ownership. */
    json_t *summary;
} job_plan_t;

typedef struct {
    const char *name;
    /* Validates the request at submission, so that invalid input is a 4xx response and not a failed
     * job. It must open every input of the run, which pins its version, but should read few rows.
     * It is called again when a resumable job is resumed with a new request; job_load_blob then
     * works, but the inputs may have been deleted. */
    bool (*plan)(job_t *job, job_plan_t *plan, error_info_t *error);
    /* Runs the job, and is called again after a pause, a shutdown or a crash. When the execution
     * context is cancelled it fails with ERROR_CANCELLED, after a checkpoint if the job is
     * resumable. */
    bool (*run)(job_t *job, error_info_t *error);
    job_class_t job_class;
    /* The job can be paused and resumed. Its output is created at submission and updated by each
     * job_save_blobs. Deleting or replacing the output cancels the job. */
    bool resumable;
    /* Request fields that are never stored or returned; nullptr-terminated. */
    const char *const *secret_fields;
    /* Returns the number of independent tasks in `request`; nullptr if the kind cannot run on a
     * cluster. Task i calls `run` on a node, where job_runs_task is true only for i. For a
     * resumable job, the daemon also calls `run` with no task, to rebuild the status from the
     * checkpoints. */
    size_t (*count_tasks)(const json_t *request);
    /* For a resumable kind: whether an output with this summary is worth keeping. If it is, a job
     * that replaces it writes to a staged resource until it completes. May be nullptr. */
    bool (*has_results)(const json_t *summary);
} job_kind_t;

/* Returns the submitted request without "kind", "replace" and "executor". */
const json_t *job_get_request(const job_t *job);
const execution_context_t *job_get_execution(const job_t *job);

/* Returns whether this process runs task `task_index`. A local run has all tasks. */
bool job_runs_task(const job_t *job, size_t task_index);

PRINTF_LIKE(2) void job_log(job_t *job, const char *format, ...);

/* execution_warn on the job's execution context adds to the job's warnings, during planning or a
 * run. They are stored with the job, and kept when it is resumed. This returns them as a new JSON
 * array, or nullptr if an allocation failed. */
json_t *job_get_warnings(job_t *job);
void job_add_warnings(job_t *job, const warning_list_t *warnings);

/* These take ownership of the JSON value. The status is visible while the job runs, and is stored
 * when it stops. */
void job_set_status(job_t *job, json_t *status);
void job_set_result(job_t *job, json_t *result);

/* Opens an input by "name" or "owner:name". The snapshot stays open as long as the job exists. If
 * it is not found, the error names the request field that holds `reference`. */
[[nodiscard]] const resource_t *job_open_input(job_t *job, resource_kind_t kind,
                                               const char *reference, error_info_t *error);

/* Calls store_open_catalogue on an input. `filter` may be nullptr. Close the reader before the run
 * ends. */
[[nodiscard]] batch_reader_t *job_open_catalogue(job_t *job, const char *reference,
                                                 const table_filter_t *filter, error_info_t *error);

/* The next three functions are not available on a cluster node. */

/* Declares an output in addition to the one in the plan, and checks that the job can store it. */
[[nodiscard]] bool job_check_output(job_t *job, resource_kind_t kind, const char *name,
                                    error_info_t *error);

/* Declares a name that the job leaves empty. With "replace", a resource of that name is deleted at
 * publication if it came from the same job as one that this job replaces. */
[[nodiscard]] bool job_remove_output(job_t *job, resource_kind_t kind, const char *name,
                                     error_info_t *error);

/* Stores the remaining rows of `reader`, and does not close it. `row_count` may be nullptr. */
[[nodiscard]] bool job_store_catalogue(job_t *job, const char *name, batch_reader_t *reader,
                                       size_t *row_count, error_info_t *error);

typedef struct {
    const char *key;
    const void *bytes; /* nullptr removes the blob */
    size_t size;
} job_blob_t;

/* Stores `blobs` in the planned output, atomically and durably. `summary` is as in
 * transaction_commit. */
[[nodiscard]] bool job_save_blobs(job_t *job, const job_blob_t *blobs, size_t count,
                                  const json_t *summary, error_info_t *error);

/* Appends a blob of a resumable job's output to `contents`. Fails with ERROR_NOT_FOUND if `key` is
 * absent. */
[[nodiscard]] bool job_load_blob(job_t *job, const char *key, buffer_t *contents,
                                 error_info_t *error);

/* Returns a private temporary directory, which is removed when this run ends. */
[[nodiscard]] const char *job_get_temp_directory(job_t *job, error_info_t *error);

/* Returns queue_options_t.settings, which is the daemon's settings_t. */
const void *job_get_settings(const job_t *job);
