#include "jobs/step.h"

#include "common/system/clock.h"
#include "jobs/queue_state.h"
#include "jobs/scheduler.h"

#include <stdio.h>
#include <string.h>

/* Discards a step's progress, since the parent reports its own. */
static bool check_parent_cancellation(void *context, const char *, double)
{
    const job_t *parent = context;
    return parent->stop_reason == STOP_NONE;
}

/* Returns a job for `step` whose record holds its planned memory and output. */
static job_t *create_step_job(job_t *parent, const job_step_t *step, error_info_t *error)
{
    const job_kind_t *kind = job_get_queue(parent)->options.find_kind(step->kind, error);
    if (!kind)
        return nullptr;
    job_record_t record = {.id = parent->record.id,
                           .owner_id = parent->record.owner_id,
                           .replace = parent->record.replace,
                           .created = get_unix_time(),
                           .request = json_deep_copy(step->request)};
    snprintf(record.kind, sizeof record.kind, "%s", kind->name);
    memcpy(record.executor, parent->record.executor, sizeof record.executor);
    job_t *job = job_create(parent->backend, kind, &record, error);
    if (!job)
        return nullptr;
    job->parent = parent;
    job->execution.on_progress = check_parent_cancellation;
    job->execution.callback_context = parent;
    job_plan_t plan = {};
    bool ok = (job->request || fail_no_memory(error)) && kind->plan(job, &plan, error) &&
              job_set_memory_from_plan(job, &plan, error);
    if (ok && plan.output_kind != RESOURCE_NONE) {
        job->record.output_kind = plan.output_kind;
        snprintf(job->record.output_name, sizeof job->record.output_name, "%s", plan.output_name);
        ok = job_check_output(job, plan.output_kind, plan.output_name, error);
    }
    json_decref(plan.summary);
    if (ok)
        return job;
    job_destroy(job);
    return nullptr;
}

bool job_plan_step(job_t *parent, const job_step_t *step, size_t *memory_bytes, error_info_t *error)
{
    job_t *job = create_step_job(parent, step, error);
    if (!job)
        return false;
    *memory_bytes = job->record.memory_bytes;
    job_destroy(job);
    return true;
}

static bool store_step_record(job_t *job, error_info_t *error)
{
    job->record.id = 0;
    job->record.started = job->record.created;
    job_record_set_phase(&job->record, PHASE_COMPLETED, nullptr);
    return job_record_save(job_get_queue(job)->options.store, &job->record, error);
}

json_t *job_run_step(job_t *parent, const job_step_t *step, error_info_t *error)
{
    job_t *job = create_step_job(parent, step, error);
    if (!job)
        return nullptr;
    bool ok = scheduler_reserve_memory(parent, job->record.memory_bytes, error) &&
              job->kind->run(job, error) && (job->record.result || fail_no_memory(error)) &&
              (!step->stores_record || store_step_record(job, error));
    job_add_warnings(parent, &job->record.warnings);
    json_t *result = ok ? json_incref(job->record.result) : nullptr;
    job_destroy(job);
    return result;
}
