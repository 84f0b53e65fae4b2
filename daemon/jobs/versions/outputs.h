/* Stages the outputs of a job, and publishes them in one commit when it succeeds.
 *
 * record.outputs lists each output with the version that its name held at submission. The job
 * writes it under a hidden name. Publication fails, and changes nothing, if a later request has
 * written one of the names since. What an earlier job has published since is replaced, so the later
 * of two jobs wins whichever finishes first. That would lose an update if the job reads the name
 * that it writes, or has a precondition, so such a job replaces only the version that it was
 * submitted with.
 *
 * A resumable job writes directly to its output's name, unless that holds results. */
#pragma once

#include "jobs/backend.h"
#include "jobs/queue.h"

/* Adds `destination` to record.outputs, and checks that it can be written. */
[[nodiscard]] bool job_declare_output(job_t *job, const store_destination_t *destination,
                                      error_info_t *error);
store_destination_t job_make_destination(const job_t *job, resource_kind_t kind, const char *name);

/* Calls submission->check_output for each output, and records the precondition that it sets. */
[[nodiscard]] bool job_check_submitted_outputs(job_t *job, const job_submission_t *submission,
                                               error_info_t *error);

/* Returns the name of an output that both jobs write, or nullptr. */
const char *job_find_common_output(const job_t *job, const job_t *other, resource_kind_t *kind);

/* Begins the transaction that stages an output of a job that is not resumable. */
[[nodiscard]] write_transaction_t *job_begin_staged_output(job_t *job, resource_kind_t kind,
                                                           const char *name, error_info_t *error);
/* Returns nullptr if the job has staged no such output. */
const resource_t *job_open_staged_output(job_t *job, resource_kind_t kind, const char *name);

/* Creates the output of a resumable job that is being accepted, and cancels the jobs that it
 * supersedes. Requires the transition lock. */
[[nodiscard]] bool job_create_resumable_output(job_t *job, const json_t *summary,
                                               error_info_t *error);
/* Fails with ERROR_CANCELLED if the output has been deleted or replaced. */
[[nodiscard]] const resource_t *
job_open_resumable_output(store_t *store, const job_record_t *record, error_info_t *error);

[[nodiscard]] bool job_publish_outputs(job_t *job, error_info_t *error);

/* Frees what the job of `record` has staged. The staged output of a resumable job is left empty, so
 * that queue_open_replacement still finds the job. */
void job_discard_outputs(store_t *store, const job_record_t *record);

/* Frees the staged outputs of stopped jobs, which a crash can leave. */
void job_discard_orphaned_outputs(store_t *store);
