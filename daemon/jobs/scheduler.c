#include "jobs/scheduler.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/system/log.h"
#include "jobs/executor.h"
#include "jobs/queue_state.h"
#include "jobs/versions/inputs.h"
#include "jobs/versions/outputs.h"
#include "store/records/account.h"

#include <errno.h>
#include <stdio.h>

constexpr double CRASH_BACKOFF_SECONDS = 60;
constexpr double RETRY_SECONDS = 2;
constexpr double MEMORY_POLL_SECONDS = 0.1;
/* Added for each job that the owner already runs. Each step halves a thread's weight, so the
 * threads of any number of jobs weigh less than two first jobs. */
constexpr int NICENESS_PER_JOB = 3;

typedef ARRAY(const job_t *) job_list_t;

const job_phase_t PHASE_AFTER_STOP[] = {[STOP_NONE] = PHASE_ABORTED,
                                        [STOP_REQUEUE] = PHASE_QUEUED,
                                        [STOP_PAUSE] = PHASE_SUSPENDED,
                                        [STOP_CANCEL] = PHASE_ABORTED};

const int JOB_CLASS_NICENESS[] = {[JOB_CLASS_SHORT] = 5, [JOB_CLASS_LONG] = 15};

size_t scheduler_get_class_budget(const job_queue_t *queue, job_class_t job_class)
{
    return job_class == JOB_CLASS_LONG ? queue->options.memory_budget / 4 * 3
                                       : queue->options.memory_budget;
}

static void set_reservation(job_t *job, size_t memory_bytes)
{
    pthread_mutex_lock(job->backend->lock);
    job->record.memory_bytes = memory_bytes;
    pthread_mutex_unlock(job->backend->lock);
    memory_account_set_reservation(&job->memory_account, memory_bytes);
}

bool scheduler_reserve_memory(job_t *job, size_t memory_bytes, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    pthread_mutex_lock(&queue->transition_lock);
    bool must_wait = memory_bytes > job->record.memory_bytes;
    /* A waiting job holds nothing, so that two of them cannot deadlock. */
    set_reservation(job, must_wait ? 0 : memory_bytes);
    job->awaited_bytes = must_wait ? memory_bytes : 0;
    queue_wake_scheduler(queue);
    while (job->awaited_bytes > 0 && job->stop_reason == STOP_NONE)
        pthread_cond_wait(&queue->scheduled_condition, &queue->transition_lock);
    job->awaited_bytes = 0;
    pthread_mutex_unlock(&queue->transition_lock);
    return execution_check_cancellation(&job->execution, error);
}

/* If the run failed because other work held the memory, requeues the job with a reservation of
 * twice what it required. */
static void requeue_if_memory_was_held(job_t *job, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    size_t required_bytes = job->memory_account.required_bytes;
    size_t budget = scheduler_get_class_budget(queue, job->kind->job_class);
    pthread_mutex_lock(&queue->transition_lock);
    if (error->code == ERROR_NO_MEMORY && required_bytes > job->record.memory_bytes &&
        required_bytes <= budget && job_get_executor(job)->is_local) {
        pthread_mutex_lock(&queue->lock);
        job->record.memory_bytes = MIN(2 * required_bytes, budget);
        pthread_mutex_unlock(&queue->lock);
        job->stop_reason = MAX(job->stop_reason, STOP_REQUEUE);
        error_set(error, ERROR_CANCELLED, "requeued to wait for %zu MiB of memory",
                  job->record.memory_bytes >> 20);
    }
    pthread_mutex_unlock(&queue->transition_lock);
}

/* Runs the job with its temporary files charged to its owner. */
static bool run_in_usage_scope(job_t *job, error_info_t *error)
{
    const queue_options_t *options = &job_get_queue(job)->options;
    size_t used_bytes = 0;
    size_t quota = 0;
    usage_scope_t scope;
    if (!options->ledger)
        return job_get_executor(job)->run(job, error);
    if (!store_get_storage_usage(options->store, job->record.owner_id, &used_bytes, &quota,
                                 error) ||
        !usage_open_scope(&scope, options->ledger, job->record.owner_id, quota, error))
        return false;
    usage_bind_scope(&scope);
    bool ok = job_get_executor(job)->run(job, error);
    usage_bind_scope(nullptr);
    usage_release_scope(&scope);
    return ok;
}

static bool execute_job(job_t *job, error_info_t *error)
{
    const job_executor_t *executor = job_get_executor(job);
    memory_account_open(&job->memory_account, &job_get_queue(job)->memory_budget,
                        job->record.owner_id, executor->is_local ? job->record.memory_bytes : 0);
    if (executor->is_local && !job->kind->resumable) /* those of an interrupted run */
        job_discard_outputs(job_get_queue(job)->options.store, &job->record);
    job_close_shared_inputs(job);
    bool ok = run_in_usage_scope(job, error);
    memory_account_close(&job->memory_account);
    if (ok && !job_publish_outputs(job, error)) {
        job_set_result(job, nullptr);
        ok = false;
    }
    if (!ok) {
        requeue_if_memory_was_held(job, error);
        memory_account_explain_error(&job->memory_account, error);
        job_log(job, "stopped: %s", error->message);
    }
    return ok;
}

static void *run_job(void *argument)
{
    job_t *job = argument;
    thread_lower_priority(job->niceness);
    job_run(job, execute_job);
    queue_wake_scheduler(job_get_queue(job));
    return nullptr;
}

static bool is_running_locally(const job_t *job)
{
    return job->has_thread && job_get_executor(job)->is_local;
}

/* The usage of the other running jobs, relative to the class and the owner of one job. */
typedef struct {
    size_t class_job_count;
    size_t owner_job_count;
    size_t total_memory;
    size_t class_memory;
    bool has_job_in_backoff;
} resource_usage_t;

/* After repeated crashes, the interrupted jobs start CRASH_BACKOFF_SECONDS apart, so that the job
 * that causes the crashes does not exhaust the attempts of the others. */
static bool is_in_crash_backoff(const job_t *job)
{
    if (job->has_thread)
        return job->record.attempt_count > 2 &&
               get_monotonic_time() < job->run_start_time + CRASH_BACKOFF_SECONDS;
    return job->record.attempt_count > 1;
}

static resource_usage_t compute_resource_usage(const job_list_t *running_jobs, const job_t *job)
{
    resource_usage_t usage = {};
    for (size_t i = 0; i < running_jobs->count; i++) {
        const job_t *other = running_jobs->items[i];
        if (other == job)
            continue;
        bool is_same_class = other->kind->job_class == job->kind->job_class;
        usage.class_job_count += is_same_class;
        usage.owner_job_count += is_same_class && other->record.owner_id == job->record.owner_id;
        usage.total_memory += other->record.memory_bytes;
        usage.class_memory += is_same_class ? other->record.memory_bytes : 0;
        usage.has_job_in_backoff |= is_in_crash_backoff(other);
    }
    return usage;
}

static void set_stage(job_t *job, const char *stage)
{
    pthread_mutex_lock(job->backend->lock);
    snprintf(job->stage, sizeof job->stage, "%s", stage);
    pthread_mutex_unlock(job->backend->lock);
}

static bool has_free_slot(const job_queue_t *queue, const job_t *job, const resource_usage_t *usage)
{
    return (usage->owner_job_count == 0 ||
            usage->class_job_count < queue->options.slot_counts[job->kind->job_class]) &&
           !(usage->has_job_in_backoff && is_in_crash_backoff(job));
}

/* Usage beyond reservations, by requests and by jobs that exceed their estimates, may occupy the
 * overdraft. So may a user's only job, if it is small. */
static bool has_free_memory(job_queue_t *queue, const job_t *job, size_t memory,
                            const resource_usage_t *usage)
{
    size_t limit = queue->memory_budget.limit;
    size_t overdraft = memory_budget_get_overdraft(&queue->memory_budget);
    size_t unreserved_bytes = memory_budget_get_usage(&queue->memory_budget, 0).unreserved_bytes;
    /* A job that was accepted under a larger budget runs alone. */
    size_t class_budget = scheduler_get_class_budget(queue, job->kind->job_class);
    if (memory > class_budget)
        return usage->total_memory == 0;
    if (job->has_thread) /* its own usage is part of `memory` */
        unreserved_bytes -= MIN(unreserved_bytes, (size_t)MAX(job->memory_account.used_bytes, 0));
    bool is_light = job->kind->job_class == JOB_CLASS_SHORT && usage->owner_job_count == 0 &&
                    memory <= overdraft;
    return usage->total_memory + unreserved_bytes + memory <= limit + overdraft &&
           (is_light || (usage->total_memory + memory <= limit &&
                         usage->class_memory + memory <= class_budget));
}

/* Returns the oldest job of the user with the minimum running job count in `job_class`, among the
 * queued jobs that can start and the running jobs whose awaited memory is free.
 *
 * To prevent starvation, while a job waits for memory no job starts for a user with at least as
 * many running jobs as its owner, unless that user has none. */
static job_t *select_job_in_class(job_queue_t *queue, job_class_t job_class,
                                  const job_list_t *running_jobs)
{
    job_t *selected = nullptr;
    size_t min_job_count = SIZE_MAX;
    size_t min_blocked_job_count = SIZE_MAX;
    for (job_t *job = queue->jobs; job; job = job->next) {
        bool is_queued = job->record.phase == PHASE_QUEUED;
        if ((!is_queued && job->awaited_bytes == 0) || job->kind->job_class != job_class)
            continue;
        if (!job_get_executor(job)->is_local)
            return job;
        resource_usage_t usage = compute_resource_usage(running_jobs, job);
        if (is_queued && !has_free_slot(queue, job, &usage))
            continue;
        if (!has_free_memory(queue, job, is_queued ? job->record.memory_bytes : job->awaited_bytes,
                             &usage)) {
            set_stage(job, "waiting for memory");
            queue->is_memory_awaited = true;
            min_blocked_job_count = MIN(min_blocked_job_count, usage.owner_job_count);
        } else if (!is_queued) {
            return job;
        } else if (usage.owner_job_count < min_job_count) {
            selected = job;
            min_job_count = usage.owner_job_count;
        }
    }
    return min_job_count == 0 || min_job_count < min_blocked_job_count ? selected : nullptr;
}

static job_t *select_next_job(job_queue_t *queue)
{
    job_list_t running_jobs = {};
    for (const job_t *job = queue->jobs; job; job = job->next)
        if (is_running_locally(job))
            ARRAY_PUSH(&running_jobs, job);
    job_t *selected = nullptr;
    queue->is_memory_awaited = false;
    for (job_class_t job_class = JOB_CLASS_SHORT;
         job_class <= JOB_CLASS_LONG && !selected && !running_jobs.failed; job_class++)
        selected = select_job_in_class(queue, job_class, &running_jobs);
    ARRAY_RELEASE(&running_jobs);
    return selected;
}

static int compute_niceness(const job_queue_t *queue, const job_t *job)
{
    int niceness = JOB_CLASS_NICENESS[job->kind->job_class];
    for (const job_t *other = queue->jobs; other; other = other->next)
        if (is_running_locally(other) && other->record.owner_id == job->record.owner_id &&
            other->kind->job_class == job->kind->job_class)
            niceness += NICENESS_PER_JOB;
    return niceness;
}

static bool start_jobs(job_queue_t *queue, error_info_t *error)
{
    for (job_t *job; (job = select_next_job(queue));) {
        if (job->awaited_bytes > 0) {
            set_reservation(job, job->awaited_bytes);
            job->awaited_bytes = 0;
            continue;
        }
        if (!queue_set_job_phase(queue, job, PHASE_EXECUTING, error))
            return false;
        job->stop_reason = STOP_NONE;
        job->niceness = compute_niceness(queue, job);
        job->has_returned = false;
        job->run_start_time = get_monotonic_time();
        set_stage(job, "");
        errno = pthread_create(&job->thread, nullptr, run_job, job);
        job->has_thread = errno == 0;
        if (!job->has_thread) {
            error_set_errno(&job->error, "cannot create the job's thread");
            job->has_returned = true;
            queue_wake_scheduler(queue);
        }
    }
    return true;
}

static job_phase_t get_phase_after_run(const job_t *job)
{
    if (job->error.code == ERROR_NONE)
        return PHASE_COMPLETED;
    if (job->error.code == ERROR_CANCELLED || job->stop_reason == STOP_CANCEL)
        return PHASE_AFTER_STOP[job->stop_reason];
    return PHASE_ERROR;
}

static bool has_returned(job_queue_t *queue, const job_t *job)
{
    pthread_mutex_lock(&queue->lock);
    bool is_finished = job->has_returned && job->record.phase == PHASE_EXECUTING;
    pthread_mutex_unlock(&queue->lock);
    return is_finished;
}

/* A job whose final phase cannot be committed, as on a full disk, stays in the list and is
 * retried. */
static bool finish_jobs(job_queue_t *queue, error_info_t *error)
{
    bool ok = true;
    for (job_t *job = queue->jobs, *next; job; job = next) {
        next = job->next;
        if (!has_returned(queue, job))
            continue;
        if (job->has_thread)
            pthread_join(job->thread, nullptr);
        job->has_thread = false;
        ok &= queue_set_job_phase(queue, job, get_phase_after_run(job), error);
    }
    return ok;
}

/* Returns whether any job is still running. */
static bool stop_jobs(const job_queue_t *queue)
{
    bool has_running_job = false;
    for (job_t *job = queue->jobs; job; job = job->next) {
        has_running_job |= job->has_thread;
        if (job->stop_reason == STOP_NONE)
            job->stop_reason = STOP_REQUEUE;
    }
    return has_running_job;
}

/* Returns whether the queue is stopping. Times out after 2 s, so that failed commits are retried
 * and crash backoffs expire, or sooner while a job waits for memory that a request may free. */
static bool wait_for_wake(job_queue_t *queue)
{
    double deadline =
        get_monotonic_time() + (queue->is_memory_awaited ? MEMORY_POLL_SECONDS : RETRY_SECONDS);
    pthread_mutex_lock(&queue->lock);
    while (!queue->wake_pending &&
           wait_for_condition(&queue->wake_condition, &queue->lock, deadline))
        continue;
    queue->wake_pending = false;
    bool stopping = queue->stopping;
    pthread_mutex_unlock(&queue->lock);
    return stopping;
}

void *scheduler_run(void *argument)
{
    job_queue_t *queue = argument;
    for (bool should_continue = true; should_continue;) {
        bool stopping = wait_for_wake(queue);
        error_info_t error;
        pthread_mutex_lock(&queue->transition_lock);
        bool ok = finish_jobs(queue, &error) && (stopping || start_jobs(queue, &error));
        should_continue = !stopping || stop_jobs(queue);
        pthread_cond_broadcast(&queue->scheduled_condition);
        pthread_mutex_unlock(&queue->transition_lock);
        if (!ok)
            log_event_detail(LOG_LEVEL_ERROR, "scheduling_failed", error.message);
    }
    return nullptr;
}
