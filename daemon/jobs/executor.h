/* Executors, which determine where a job runs. */
#pragma once

#include "jobs/queue.h"

typedef struct {
    const char *name;
    /* Checks at submission that the executor supports `kind`. May be nullptr. */
    bool (*check)(const job_queue_t *queue, const job_kind_t *kind, error_info_t *error);
    /* Called on the job's thread in the daemon. */
    bool (*run)(job_t *job, error_info_t *error);
    bool is_local; /* uses a slot and the memory budget of the daemon */
} job_executor_t;

[[nodiscard]] const job_executor_t *job_find_executor(const char *name, error_info_t *error);

/* Returns the executor that the job's record names, or the local one if the name is unknown. */
const job_executor_t *job_get_executor(const job_t *job);
