/* Planning and storage for jobs whose output is a catalogue. */
#pragma once

#include "jobs/job.h"

/* Memory for the batches in transit from a reader to the store. */
constexpr size_t DERIVE_STREAMING_BYTES = (size_t)64 << 20;

/* Returns the plan of a job that writes catalogue `name` and needs `memory_bytes` besides. */
job_plan_t derive_plan_catalogue_job(const char *name, size_t memory_bytes);

/* Stores `reader` as catalogue `name`, closes it, and sets the job's result and warnings. If
 * `reader` is nullptr, returns false and leaves `error` unchanged. */
[[nodiscard]] bool derive_store_catalogue(job_t *job, const char *name, batch_reader_t *reader,
                                          error_info_t *error);
