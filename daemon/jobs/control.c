/* Cancels, pauses, resumes and deletes jobs. */
#include "jobs/queue_state.h"

#include "common/macros.h"
#include "jobs/scheduler.h"
#include "jobs/versions/inputs.h"
#include "jobs/versions/outputs.h"

static bool reject_in_phase(const job_record_t *record, const char *operation, error_info_t *error)
{
    return fail_with_code(error, ERROR_CONFLICT, "job %lld cannot be %s: its phase is %s",
                          (long long)record->id, operation, JOB_PHASE_NAMES[record->phase]);
}

/* Succeeds without a change if the job is already in `target_phase`. */
static bool stop_inactive_job(job_queue_t *queue, int64_t id, job_phase_t target_phase,
                              error_info_t *error)
{
    job_record_t record;
    bool ok = job_record_load(queue->options.store, id, &record, error);
    if (ok && record.phase == PHASE_SUSPENDED && target_phase == PHASE_ABORTED) {
        job_record_set_phase(&record, PHASE_ABORTED, nullptr);
        job_discard_outputs(queue->options.store, &record);
        ok = job_record_save(queue->options.store, &record, error);
        queue->options.on_change(queue->options.context);
    } else if (ok && record.phase != target_phase) {
        ok =
            reject_in_phase(&record, target_phase == PHASE_ABORTED ? "cancelled" : "paused", error);
    }
    job_record_release(&record);
    return ok;
}

bool queue_request_stop(job_queue_t *queue, int64_t id, job_stop_reason_t reason,
                        error_info_t *error)
{
    job_phase_t target_phase = PHASE_AFTER_STOP[reason];
    job_t *job = queue_find_job(queue, id);
    if (!job)
        return stop_inactive_job(queue, id, target_phase, error);
    if (reason == STOP_PAUSE && !job->kind->resumable)
        return fail_with_code(error, ERROR_CONFLICT, "a %s job cannot be paused", job->kind->name);
    if (job->record.phase == PHASE_QUEUED)
        return queue_set_job_phase(queue, job, target_phase, error);
    return queue_save_running_job(queue, job, MAX(job->stop_reason, reason), error);
}

static bool request_stop(job_queue_t *queue, int64_t id, job_stop_reason_t reason,
                         error_info_t *error)
{
    pthread_mutex_lock(&queue->transition_lock);
    bool ok = queue_request_stop(queue, id, reason, error);
    pthread_mutex_unlock(&queue->transition_lock);
    return ok;
}

bool queue_cancel_job(job_queue_t *queue, int64_t id, error_info_t *error)
{
    return request_stop(queue, id, STOP_CANCEL, error);
}

bool queue_cancel_user_jobs(job_queue_t *queue, int64_t owner_id, error_info_t *error)
{
    bool ok = true;
    pthread_mutex_lock(&queue->transition_lock);
    for (job_t *job = queue->jobs, *next; job; job = next) {
        next = job->next;
        if (job->record.owner_id == owner_id)
            ok &= queue_request_stop(queue, job->record.id, STOP_CANCEL, error);
    }
    pthread_mutex_unlock(&queue->transition_lock);
    return ok;
}

bool queue_pause_job(job_queue_t *queue, int64_t id, error_info_t *error)
{
    return request_stop(queue, id, STOP_PAUSE, error);
}

static bool requeue_job(job_queue_t *queue, int64_t id, const json_t *request, error_info_t *error)
{
    job_record_t record;
    const job_kind_t *kind = nullptr;
    if (job_record_load(queue->options.store, id, &record, error))
        kind = queue->options.find_kind(record.kind, error);
    if (!kind || !queue_check_quota(queue, record.owner_id, error) ||
        !(kind->resumable || reject_in_phase(&record, "resumed", error))) {
        job_record_release(&record);
        return false;
    }
    if (request) {
        json_decref(record.request);
        record.request = json_deep_copy(request);
    }
    json_decref(record.executor_state);
    record.executor_state = nullptr;
    job_record_set_phase(&record, PHASE_QUEUED, nullptr);
    job_t *job = job_create(&queue->backend, kind, &record, error);
    if (job)
        job_repin_inputs(job);
    bool ok = job && (job->request || fail_no_memory(error)) &&
              ((!request && job->record.inputs) || job_replan(job, error)) &&
              job_record_save(queue->options.store, &job->record, error);
    if (ok)
        queue_add_job(queue, job);
    else
        job_destroy(job);
    return ok;
}

/* A job that is still checkpointing for a pause is requeued when it stops. */
static bool resume_active_job(job_queue_t *queue, job_t *job, const json_t *request,
                              error_info_t *error)
{
    if (request || job->stop_reason == STOP_CANCEL)
        return reject_in_phase(&job->record, "resumed before it has stopped", error);
    return job->stop_reason != STOP_PAUSE ||
           queue_save_running_job(queue, job, STOP_REQUEUE, error);
}

bool queue_resume_job(job_queue_t *queue, int64_t id, const json_t *request, error_info_t *error)
{
    pthread_mutex_lock(&queue->transition_lock);
    job_t *job = queue_find_job(queue, id);
    bool ok = job ? resume_active_job(queue, job, request, error)
                  : requeue_job(queue, id, request, error);
    pthread_mutex_unlock(&queue->transition_lock);
    queue->options.on_change(queue->options.context);
    return ok;
}

static bool is_resumable(job_queue_t *queue, const job_record_t *record)
{
    error_info_t ignored;
    const job_kind_t *kind = queue->options.find_kind(record->kind, &ignored);
    return kind && kind->resumable;
}

static bool delete_and_cancel(job_queue_t *queue, const resource_t *resource, error_info_t *error)
{
    if (!resource_delete(resource, error))
        return false;
    job_view_t view;
    error_info_t ignored; /* if this fails, the job stops at its next checkpoint */
    if (queue_get_job(queue, resource->job_id, &view, &ignored) &&
        is_resumable(queue, &view.record))
        (void)queue_cancel_job(queue, resource->job_id, &ignored);
    job_record_release(&view.record);
    return true;
}

bool queue_delete_resource(job_queue_t *queue, const resource_t *resource, error_info_t *error)
{
    const resource_t *replacement = queue_open_replacement(queue, resource);
    bool ok = (!replacement || delete_and_cancel(queue, replacement, error)) &&
              delete_and_cancel(queue, resource, error);
    resource_close(replacement);
    return ok;
}

/* Deletes the output of a resumable job if it is staged, and otherwise checks that it is gone. */
static bool release_resumable_output(job_queue_t *queue, const job_record_t *record,
                                     error_info_t *error)
{
    const resource_t *output = job_open_resumable_output(queue->options.store, record, error);
    bool ok =
        !output ||
        (output->name[0] == STAGED_NAME_PREFIX
             ? resource_delete(output, error)
             : fail_with_code(error, ERROR_CONFLICT,
                              "job %lld belongs to the %s \"%s\", which must be deleted first",
                              (long long)record->id, resource_get_kind_name(record->output_kind),
                              record->output_name));
    resource_close(output);
    return ok;
}

bool queue_delete_job(job_queue_t *queue, int64_t id, error_info_t *error)
{
    job_view_t view;
    pthread_mutex_lock(&queue->transition_lock);
    bool ok = queue_get_job(queue, id, &view, error) &&
              (!job_phase_is_active(view.record.phase) ||
               reject_in_phase(&view.record, "deleted", error)) &&
              (!is_resumable(queue, &view.record) ||
               release_resumable_output(queue, &view.record, error)) &&
              job_record_delete(queue->options.store, id, error);
    pthread_mutex_unlock(&queue->transition_lock);
    job_record_release(&view.record);
    return ok;
}
