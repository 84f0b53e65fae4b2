/* Implements the operations of the paper's study as steps of a job. */
#pragma once

#include "derive/paper/backend.h"
#include "jobs/job.h"

typedef struct {
    job_t *job;
    const paper_config_t *config;
    uint64_t seed;
    /* If set, no step runs. Those whose inputs exist are validated, and the others only have their
     * output names checked. */
    bool is_dry_run;
    size_t memory_bytes; /* output of a dry run: the requirement of the first validated step */
} paper_steps_t;

paper_backend_t paper_create_job_backend(paper_steps_t *steps);
