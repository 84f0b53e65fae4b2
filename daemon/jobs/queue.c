/* Opens and closes the queue, maintains its list of active jobs, and recovers them after a
 * restart. */
#include "jobs/queue_state.h"

#include "common/system/clock.h"
#include "common/system/log.h"
#include "jobs/daemon_backend.h"
#include "jobs/executor.h"
#include "jobs/scheduler.h"
#include "jobs/versions/outputs.h"
#include "store/records/account.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A job fails after this many consecutive crashes with no checkpoint between them. */
constexpr int MAX_ATTEMPTS = 5;

void queue_wake_scheduler(job_queue_t *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->wake_pending = true;
    pthread_cond_signal(&queue->wake_condition);
    pthread_mutex_unlock(&queue->lock);
}

job_t *queue_find_job(const job_queue_t *queue, int64_t id)
{
    job_t *job = queue->jobs;
    while (job && job->record.id != id)
        job = job->next;
    return job;
}

/* Returns the link that points to `job`, or the tail link if `job` is nullptr. */
static job_t **find_list_link(job_queue_t *queue, const job_t *job)
{
    job_t **link = &queue->jobs;
    while (*link != job)
        link = &(*link)->next;
    return link;
}

void queue_add_job(job_queue_t *queue, job_t *job)
{
    pthread_mutex_lock(&queue->lock);
    *find_list_link(queue, nullptr) = job;
    pthread_mutex_unlock(&queue->lock);
    queue_wake_scheduler(queue);
}

resource_kind_t job_parse_resource_kind(const json_t *entry)
{
    const char *name = json_string_value(json_object_get(entry, "kind"));
    resource_kind_t kind = RESOURCE_CHAIN;
    while (kind > RESOURCE_NONE && !(name && strcmp(name, resource_get_kind_name(kind)) == 0))
        kind--;
    return kind;
}

void job_record_set_phase(job_record_t *record, job_phase_t phase, const error_info_t *job_error)
{
    record->phase = phase;
    record->attempt_count = phase == PHASE_EXECUTING ? record->attempt_count + 1 : 0;
    if (phase == PHASE_EXECUTING && record->started == 0)
        record->started = get_unix_time();
    record->finished = job_phase_is_final(phase) ? get_unix_time() : 0;
    record->error = job_error ? *job_error : (error_info_t){};
}

bool queue_set_job_phase(job_queue_t *queue, job_t *job, job_phase_t phase, error_info_t *error)
{
    job_record_t record = job_record_copy(&job->record); /* no lock: no thread is running the job */
    job_record_set_phase(&record, phase, phase == PHASE_ERROR ? &job->error : nullptr);
    if (phase == PHASE_ERROR || phase == PHASE_ABORTED)
        job_discard_outputs(queue->options.store, &record);
    if (!job_record_save(queue->options.store, &record, error)) {
        job_record_release(&record);
        return false;
    }
    log_event(LOG_LEVEL_INFO, "job",
              json_pack("{sI ss ss}", "id", (json_int_t)record.id, "kind", record.kind, "phase",
                        JOB_PHASE_NAMES[phase]));
    pthread_mutex_lock(&queue->lock);
    job_record_release(&job->record);
    job->record = record;
    if (!job_phase_is_active(phase))
        *find_list_link(queue, job) = job->next;
    pthread_mutex_unlock(&queue->lock);
    if (!job_phase_is_active(phase))
        job_destroy(job);
    queue->options.on_change(queue->options.context);
    return true;
}

bool queue_save_running_job(job_queue_t *queue, job_t *job, job_stop_reason_t stop_reason,
                            error_info_t *error)
{
    pthread_mutex_lock(&queue->lock);
    job_record_t record = job_record_copy(&job->record);
    pthread_mutex_unlock(&queue->lock);
    if (stop_reason != STOP_NONE)
        job_record_set_phase(&record, PHASE_AFTER_STOP[stop_reason], nullptr);
    bool ok = job_record_save(queue->options.store, &record, error);
    job_record_release(&record);
    if (ok)
        job->stop_reason = stop_reason;
    return ok;
}

/* Checks that a job that was active when the daemon stopped can run again. `kind` is nullptr if
 * this release does not have the job's kind. */
static bool check_recoverable(store_t *store, const job_record_t *record, const job_kind_t *kind,
                              error_info_t *error)
{
    store_user_t owner;
    if (store_find_user(store, record->owner_id, &owner) && owner.disabled)
        return fail_with_code(error, ERROR_FORBIDDEN, "user \"%s\" is disabled", owner.name);
    if (!kind)
        return fail_invalid_field(error, "kind", "job kind \"%s\" is not supported by this release",
                                  record->kind);
    if (record->attempt_count >= MAX_ATTEMPTS)
        return fail_with_code(
            error, ERROR_INTERNAL,
            "the daemon crashed in %d consecutive runs of this job, so the job was not restarted",
            record->attempt_count);
    for (const char *const *secret = kind->secret_fields; secret && *secret; secret++)
        if (json_object_get(record->request, *secret))
            return fail_invalid_field(error, *secret,
                                      "\"%s\" was lost when the daemon restarted, because "
                                      "credentials are not stored; resubmit the job",
                                      *secret);
    return true;
}

static bool recover_job(job_queue_t *queue, int64_t id, error_info_t *error)
{
    job_record_t record;
    if (!job_record_load(queue->options.store, id, &record, error))
        return false;
    const job_kind_t *kind = queue->options.find_kind(record.kind, error);
    error_info_t job_error;
    if (!check_recoverable(queue->options.store, &record, kind, &job_error)) {
        job_record_set_phase(&record, PHASE_ERROR, &job_error);
        bool ok = job_record_save(queue->options.store, &record, error);
        job_record_release(&record);
        return ok;
    }
    bool was_running = record.phase == PHASE_EXECUTING;
    record.phase = PHASE_QUEUED;
    job_t *job = job_create(&queue->backend, kind, &record, error);
    if (!job)
        return false;
    if (!job->record.inputs) /* if this fails, so does the run */
        (void)job_replan(job, &job_error);
    queue_add_job(queue, job);
    if (was_running)
        job_log(job, "requeued after a daemon crash");
    return true;
}

static bool recover_jobs(job_queue_t *queue, error_info_t *error)
{
    job_search_t search = {.phase_mask = 1U << PHASE_QUEUED | 1U << PHASE_EXECUTING,
                           .limit = INT64_MAX};
    job_id_list_t ids = {};
    size_t count = 0;
    bool ok = job_record_find_ids(queue->options.store, &search, &ids, &count, error);
    while (ok && count > 0)
        ok = recover_job(queue, ids.items[--count], error);
    ARRAY_RELEASE(&ids);
    job_discard_orphaned_outputs(queue->options.store);
    return ok;
}

job_queue_t *queue_open(const queue_options_t *options, error_info_t *error)
{
    job_queue_t *queue = calloc(1, sizeof *queue);
    if (!queue) {
        error_set_no_memory(error);
        return nullptr;
    }
    queue->options = *options;
    queue->memory_budget =
        (memory_budget_t){.limit = options->memory_budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    queue->backend = job_create_daemon_backend(queue);
    pthread_mutex_init(&queue->transition_lock, nullptr);
    pthread_mutex_init(&queue->lock, nullptr);
    pthread_cond_init(&queue->wake_condition, nullptr);
    pthread_cond_init(&queue->scheduled_condition, nullptr);
    bool ok = true;
    for (job_class_t job_class = JOB_CLASS_SHORT; ok && job_class <= JOB_CLASS_LONG; job_class++)
        ok = (queue->backend.pools[job_class] =
                  thread_pool_create(options->thread_count, JOB_CLASS_NICENESS[job_class], error));
    if (ok && recover_jobs(queue, error))
        return queue;
    queue_close(queue);
    return nullptr;
}

bool queue_start(job_queue_t *queue, error_info_t *error)
{
    errno = pthread_create(&queue->scheduler, nullptr, scheduler_run, queue);
    queue->has_scheduler = errno == 0;
    return queue->has_scheduler || fail_with_errno(error, "cannot start the scheduler");
}

void queue_stop(job_queue_t *queue)
{
    if (!queue || !queue->has_scheduler)
        return;
    pthread_mutex_lock(&queue->lock);
    queue->stopping = true;
    pthread_mutex_unlock(&queue->lock);
    queue_wake_scheduler(queue);
    pthread_join(queue->scheduler, nullptr);
    queue->has_scheduler = false;
}

void queue_close(job_queue_t *queue)
{
    if (!queue)
        return;
    queue_stop(queue);
    while (queue->jobs) {
        job_t *job = queue->jobs;
        queue->jobs = job->next;
        job_destroy(job);
    }
    thread_pool_destroy(queue->backend.pools[JOB_CLASS_SHORT]);
    thread_pool_destroy(queue->backend.pools[JOB_CLASS_LONG]);
    pthread_cond_destroy(&queue->scheduled_condition);
    pthread_cond_destroy(&queue->wake_condition);
    pthread_mutex_destroy(&queue->lock);
    pthread_mutex_destroy(&queue->transition_lock);
    free(queue);
}

bool queue_get_job(job_queue_t *queue, int64_t id, job_view_t *view, error_info_t *error)
{
    *view = (job_view_t){};
    pthread_mutex_lock(&queue->lock);
    const job_t *job = queue_find_job(queue, id);
    if (job) {
        view->record = job_record_copy(&job->record);
        view->fraction = job->fraction;
        memcpy(view->stage, job->stage, sizeof view->stage);
    }
    pthread_mutex_unlock(&queue->lock);
    if (job)
        return true;
    bool ok = job_record_load(queue->options.store, id, &view->record, error);
    view->fraction = view->record.phase == PHASE_COMPLETED;
    return ok;
}

bool queue_is_job_active(job_queue_t *queue, int64_t id)
{
    pthread_mutex_lock(&queue->lock);
    bool is_active = queue_find_job(queue, id) != nullptr;
    pthread_mutex_unlock(&queue->lock);
    return is_active;
}

void queue_list_active_jobs(job_queue_t *queue, int64_t owner_id, job_id_list_t *ids)
{
    pthread_mutex_lock(&queue->lock);
    for (const job_t *job = queue->jobs; job; job = job->next)
        if (job->record.owner_id == owner_id)
            ARRAY_PUSH(ids, job->record.id);
    pthread_mutex_unlock(&queue->lock);
}

memory_budget_t *queue_get_memory_budget(job_queue_t *queue)
{
    return &queue->memory_budget;
}

queue_load_t queue_get_load(job_queue_t *queue)
{
    queue_load_t load = {};
    pthread_mutex_lock(&queue->lock);
    for (const job_t *job = queue->jobs; job; job = job->next) {
        bool is_executing = job->record.phase == PHASE_EXECUTING;
        load.executing_count += is_executing;
        load.queued_count += !is_executing;
        load.reserved_memory +=
            is_executing && job_get_executor(job)->is_local ? job->record.memory_bytes : 0;
    }
    pthread_mutex_unlock(&queue->lock);
    return load;
}
