#include "jobs/executor.h"

#include "common/macros.h"
#include "common/text/suggestion.h"
#include "jobs/backend.h"
#include "jobs/cluster/slurm_executor.h"

#include <string.h>

static bool run_locally(job_t *job, error_info_t *error)
{
    return job->kind->run(job, error);
}

static const job_executor_t LOCAL_EXECUTOR = {"local", nullptr, run_locally, .is_local = true};

static const job_executor_t *const EXECUTORS[] = {&LOCAL_EXECUTOR, &SLURM_EXECUTOR};

const job_executor_t *job_find_executor(const char *name, error_info_t *error)
{
    suggestion_t suggestion = {.input = name};
    for (size_t i = 0; i < ARRAY_SIZE(EXECUTORS); i++) {
        if (strcmp(EXECUTORS[i]->name, name) == 0)
            return EXECUTORS[i];
        suggestion_add_candidate(&suggestion, EXECUTORS[i]->name);
    }
    suggestion_set_error(&suggestion, "executor", error);
    error_set_field(error, "executor");
    return nullptr;
}

const job_executor_t *job_get_executor(const job_t *job)
{
    error_info_t ignored;
    const job_executor_t *executor = job_find_executor(job->record.executor, &ignored);
    return executor ? executor : &LOCAL_EXECUTOR;
}
