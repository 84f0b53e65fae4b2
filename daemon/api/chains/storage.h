/* Adapts jobs and stored resources to checkpoint_storage_t. */
#pragma once

#include "checkpoint/stored_chain.h"
#include "jobs/job.h"

/* Returns read-write storage for the output of `job`, in the daemon or in a Slurm task. */
checkpoint_storage_t chain_make_job_storage(job_t *job);

/* Returns read-only storage for `resource`. */
checkpoint_storage_t chain_make_resource_storage(const resource_t *resource);

/* Calls stored_chain_open with read-only storage for `resource`, which must outlive `chain`. */
[[nodiscard]] bool stored_chain_open_resource(stored_chain_t *chain, const resource_t *resource,
                                              error_info_t *error);
