/* Runs one task of a job on a cluster node. The task accesses the daemon only through the task
 * routes of the REST API, with a token that grants nothing else. */
#pragma once

#include "jobs/job.h"

typedef struct {
    const char *url;
    const char *token;
    const char *ca_file; /* or "" */
    const char *job_id;
    size_t thread_count;
    const job_kind_t *(*find_kind)(const char *name, error_info_t *error);
    const void *settings;
} node_options_t;

/* SIGUSR1 and the signals that stop the daemon must be blocked. Each of them makes the task
 * checkpoint and stop. */
[[nodiscard]] bool node_run_task(const node_options_t *options, error_info_t *error);
