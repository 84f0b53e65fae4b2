#include "config.h"

#include "jobs/cluster/task.h"

#include "common/macros.h"
#include "jobs/cluster/cluster_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const TASK_STATE_NAMES[] = {"running", "done", "stopped", "failed"};

bool task_acquire_handle(job_queue_t *queue, const store_token_t *token, task_handle_t *handle,
                         error_info_t *error)
{
    pthread_mutex_lock(&queue->lock);
    job_t *job = queue_find_job(queue, token->job_id);
    *handle =
        (task_handle_t){job, job ? job->cluster_run : nullptr, strtoul(token->label, nullptr, 10)};
    bool is_accepted = handle->run && handle->task_index < handle->run->task_count;
    if (is_accepted)
        handle->run->reference_count++;
    else
        handle->run = nullptr;
    pthread_mutex_unlock(&queue->lock);
    if (!job)
        return fail_with_code(error, ERROR_CONFLICT, "job %lld has stopped",
                              (long long)token->job_id);
    return is_accepted ||
           fail_with_code(error, ERROR_BUSY, "job %lld is not accepting task requests yet",
                          (long long)token->job_id);
}

void task_release_handle(task_handle_t *handle)
{
    if (!handle->run)
        return;
    pthread_mutex_t *lock = handle->job->backend->lock;
    pthread_mutex_lock(lock);
    handle->run->reference_count--;
    pthread_mutex_unlock(lock);
    handle->run = nullptr;
}

bool task_check_release(const task_handle_t *handle, const char *release, error_info_t *error)
{
    if (release && strcmp(release, PACKAGE_VERSION) == 0)
        return true;
    error_set(error, ERROR_CONFLICT,
              "the node of task %zu runs %s%.40s, but the daemon runs cosmod " PACKAGE_VERSION
              "; install the same release on the nodes, or set slurm_program",
              handle->task_index, release ? "cosmod " : "an older release", release ? release : "");
    pthread_mutex_lock(handle->job->backend->lock);
    handle->run->error = *error;
    pthread_mutex_unlock(handle->job->backend->lock);
    return false;
}

const char *task_get_kind_name(const task_handle_t *handle)
{
    return handle->job->kind->name;
}

const resource_t *task_open_input(const task_handle_t *handle, const char *reference,
                                  error_info_t *error)
{
    return job_open_input(handle->job, RESOURCE_CATALOGUE, reference, error);
}

static bool parse_bundle_blobs(const json_t *descriptors, cursor_t *bundle, job_blob_t *blobs,
                               error_info_t *error)
{
    const size_t received_size = bundle->remaining_size;
    size_t declared_size = 0;
    for (size_t i = 0; i < json_array_size(descriptors); i++) {
        json_int_t size = 0;
        if (json_unpack(json_array_get(descriptors, i), "{ss sI}", "key", &blobs[i].key, "size",
                        &size))
            return fail_invalid_input(
                error, "\"parts\"[%zu] of the bundle requires \"key\" and \"size\"", i);
        blobs[i].size = size < 0 ? 0 : (size_t)size;
        blobs[i].bytes = size < 0 ? nullptr : cursor_advance(bundle, blobs[i].size);
        declared_size += MIN(blobs[i].size, SIZE_MAX - declared_size);
    }
    return (!bundle->failed && bundle->remaining_size == 0) ||
           fail_invalid_input(error,
                              "the length of the bundle differs from the sum of the sizes in its "
                              "header: expected %zu bytes after the header, received %zu",
                              declared_size, received_size);
}

bool task_save_bundle(const task_handle_t *handle, const char *bundle, size_t size,
                      error_info_t *error)
{
    const size_t max_header_bytes = 1 << 20;
    const char *newline = memchr(bundle, '\n', MIN(size, max_header_bytes));
    json_t *header = newline ? json_loadb(bundle, (size_t)(newline - bundle), 0, nullptr) : nullptr;
    if (!header)
        return fail_invalid_input(
            error, "the bundle does not start with a line of JSON in its first %zu bytes",
            MIN(size, max_header_bytes));
    cursor_t payload = {.next = newline + 1,
                        .remaining_size = size - (size_t)(newline + 1 - bundle)};
    const json_t *descriptors = json_object_get(header, "parts");
    const json_t *summary = json_object_get(header, "summary");
    pthread_mutex_lock(handle->job->backend->lock);
    warning_list_extend_from_json(&handle->job->record.warnings,
                                  json_object_get(header, "warnings"));
    pthread_mutex_unlock(handle->job->backend->lock);
    job_blob_t *blobs = calloc(json_array_size(descriptors) + 1, sizeof *blobs);
    bool ok = (blobs || fail_no_memory(error)) &&
              parse_bundle_blobs(descriptors, &payload, blobs, error) &&
              job_save_blobs(handle->job, blobs, json_array_size(descriptors),
                             json_is_object(summary) ? summary : nullptr, error);
    free(blobs);
    json_decref(header);
    if (ok) {
        pthread_mutex_lock(handle->job->backend->lock);
        handle->run->is_status_stale = true;
        handle->run->tasks[handle->task_index].unsaved_run_count = 0;
        pthread_mutex_unlock(handle->job->backend->lock);
    }
    return ok;
}

bool task_apply_report(const task_handle_t *handle, const task_report_t *report, bool *should_stop,
                       error_info_t *error)
{
    job_t *job = handle->job;
    cluster_run_t *run = handle->run;
    cluster_task_t *task = &run->tasks[handle->task_index];
    pthread_mutex_lock(job->backend->lock);
    task->state = report->state;
    task->has_started = true;
    task->fraction = report->state == TASK_DONE ? 1 : report->fraction;
    job->fraction = 0;
    for (size_t i = 0; i < run->task_count; i++)
        job->fraction += run->tasks[i].fraction / (double)run->task_count;
    snprintf(job->stage, sizeof job->stage, "%s", report->stage);
    warning_list_extend_from_json(&job->record.warnings, report->warnings);
    if (report->state == TASK_FAILED)
        run->error = report->error;
    pthread_mutex_unlock(job->backend->lock);
    *should_stop = job->stop_reason >= STOP_PAUSE;
    return report->state == TASK_RUNNING || cluster_run_save_state(run, error);
}
