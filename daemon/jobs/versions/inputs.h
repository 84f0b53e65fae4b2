/* Pins the inputs of a job to the versions that its plan opened.
 *
 * record.inputs describes them, which keeps garbage collection from freeing them while the job is
 * queued or executing. A stopped job pins nothing, so when it is resumed it can read only the
 * inputs whose contents are unchanged. */
#pragma once

#include "jobs/backend.h"

/* Implements job_backend_t.open_input. An input that is not yet pinned is pinned at its current
 * version, unless a task on a cluster asks for it. Another user's input must still be shared. */
[[nodiscard]] const resource_t *job_open_pinned_input(job_t *job, resource_kind_t kind,
                                                      const char *reference, error_info_t *error);

/* Closes the inputs that belong to other users, so that the run checks its access to them again. */
void job_close_shared_inputs(job_t *job);

/* Returns the tag of the version of `destination` that the job reads, or TAG_ANY if it is not an
 * input. Requires backend->lock. */
int64_t job_get_pinned_tag(const job_t *job, const store_destination_t *destination);

/* Updates record.inputs of a stopped job that is being resumed. */
void job_repin_inputs(job_t *job);
