#include "jobs/cluster/slurm_executor.h"

#include "common/system/clock.h"
#include "common/text/json.h"
#include "jobs/cluster/cluster_run.h"
#include "jobs/cluster/slurm_commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int MAX_UNSAVED_RUNS = 3;
constexpr useconds_t POLL_MICROSECONDS = 100000;
constexpr double RESUBMISSION_DELAY_SECONDS = 60;
constexpr double REFRESH_SECONDS = 2;

/* Tasks report their own exit, so squeue is needed only to detect those that were killed. */
constexpr double SQUEUE_SECONDS = 10;

static bool check_slurm_support(const job_queue_t *queue, const job_kind_t *kind,
                                error_info_t *error)
{
    if (!*queue->options.slurm->url)
        return fail_invalid_field(
            error, "executor",
            "\"executor\": Slurm is not enabled on this server (slurm_url is unset)");
    return kind->count_tasks ||
           fail_invalid_field(error, "executor",
                              "\"executor\": %s jobs support only the local executor", kind->name);
}

static cluster_run_t *open_run(job_t *job, error_info_t *error)
{
    size_t count = job->kind->count_tasks(job->request);
    cluster_run_t *run = calloc(1, sizeof *run + count * sizeof *run->tasks);
    if (!run) {
        error_set_no_memory(error);
        return nullptr;
    }
    run->job = job;
    run->task_count = count;
    pthread_mutex_lock(job->backend->lock);
    for (size_t i = 0; i < count; i++) {
        const json_t *saved_state = json_array_get(job->record.executor_state, i);
        int64_t slurm_id = json_integer_value(json_object_get(saved_state, "slurm_id"));
        bool is_done = json_is_true(json_object_get(saved_state, "done"));
        run->tasks[i] = (cluster_task_t){.slurm_job.id = slurm_id,
                                         .state = is_done    ? TASK_DONE
                                                  : slurm_id ? TASK_RUNNING
                                                             : TASK_STOPPED,
                                         .fraction = is_done};
        const char *cluster = json_string_value(json_object_get(saved_state, "cluster"));
        slurm_job_t *slurm_job = &run->tasks[i].slurm_job;
        snprintf(slurm_job->cluster, sizeof slurm_job->cluster, "%s", cluster ? cluster : "");
    }
    job->cluster_run = run;
    pthread_mutex_unlock(job->backend->lock);
    job->task_index = NO_TASK;
    return run;
}

/* Rejects new task requests, and waits for those in progress. */
static void close_run(cluster_run_t *run)
{
    for (bool is_referenced = true; is_referenced; usleep(1000)) {
        pthread_mutex_lock(run->job->backend->lock);
        run->job->cluster_run = nullptr;
        is_referenced = run->reference_count > 0;
        pthread_mutex_unlock(run->job->backend->lock);
    }
}

static cluster_task_t get_task(const cluster_run_t *run, size_t index)
{
    pthread_mutex_lock(run->job->backend->lock);
    cluster_task_t task = run->tasks[index];
    pthread_mutex_unlock(run->job->backend->lock);
    return task;
}

/* Returns false if the job's first submission failed. A later failure may be transient, as when
 * slurmctld is down or a job limit is reached, so it is retried and the running tasks continue. */
static bool schedule_resubmission(cluster_run_t *run, size_t index, const cluster_task_t *previous,
                                  const error_info_t *error)
{
    pthread_mutex_lock(run->job->backend->lock);
    run->tasks[index] = *previous;
    bool was_submitted = run->tasks[0].slurm_job.id != 0;
    pthread_mutex_unlock(run->job->backend->lock);
    if (was_submitted)
        job_log(run->job, "task %zu will be resubmitted in %g s: %s", index,
                RESUBMISSION_DELAY_SECONDS, error->message);
    run->next_submission_time = get_monotonic_time() + RESUBMISSION_DELAY_SECONDS;
    return was_submitted;
}

static bool submit_task(cluster_run_t *run, size_t index, error_info_t *error)
{
    job_t *job = run->job;
    const queue_options_t *options = &job_get_queue(job)->options;
    cluster_task_t *task = &run->tasks[index];
    store_token_t token = {.owner_id = job->record.owner_id, .job_id = job->record.id};
    snprintf(token.label, sizeof token.label, "%zu", index);
    char token_text[TOKEN_TEXT_SIZE];
    if (!store_revoke_job_tokens(options->store, token.job_id, token.label, error) ||
        !store_create_token(options->store, &token, token_text, error))
        return false;

    pthread_mutex_lock(job->backend->lock);
    cluster_task_t previous = *task;
    *task = (cluster_task_t){.unsaved_run_count = previous.unsaved_run_count + 1,
                             .fraction = previous.fraction};
    pthread_mutex_unlock(job->backend->lock);
    if (previous.unsaved_run_count >= MAX_UNSAVED_RUNS)
        return fail_with_code(
            error, ERROR_REMOTE,
            "task %zu exited %d times on Slurm without a checkpoint; check its time and memory "
            "limits, and that the nodes can run cosmod and reach the daemon",
            index, previous.unsaved_run_count);

    slurm_task_t submission = {token.job_id, token_text, job->record.memory_bytes};
    slurm_job_t slurm_job;
    if (!slurm_submit_task(options->slurm, &submission, &slurm_job, error))
        return schedule_resubmission(run, index, &previous, error);
    pthread_mutex_lock(job->backend->lock);
    task->slurm_job = slurm_job;
    pthread_mutex_unlock(job->backend->lock);
    job_log(job, "task %zu is Slurm job %lld%s%s", index, (long long)slurm_job.id,
            *slurm_job.cluster ? " on cluster " : "", slurm_job.cluster);
    return cluster_run_save_state(run, error);
}

static void mark_stopped(cluster_run_t *run, size_t index)
{
    pthread_mutex_lock(run->job->backend->lock);
    if (run->tasks[index].state == TASK_RUNNING)
        run->tasks[index].state = TASK_STOPPED;
    pthread_mutex_unlock(run->job->backend->lock);
}

/* Calls squeue once for each sequence of running tasks that are on the same cluster. */
static void detect_lost_tasks(cluster_run_t *run)
{
    slurm_id_list_t active_ids = {};
    slurm_job_t listed_job = {};
    bool is_listed = false;
    for (size_t i = 0; i < run->task_count; i++) {
        const cluster_task_t task = get_task(run, i);
        if (task.state != TASK_RUNNING)
            continue;
        if (!listed_job.id || strcmp(listed_job.cluster, task.slurm_job.cluster) != 0) {
            error_info_t ignored; /* tasks continue while slurmctld is down */
            listed_job = task.slurm_job;
            active_ids.count = 0;
            is_listed =
                slurm_list_tasks(run->job->record.id, listed_job.cluster, &active_ids, &ignored);
        }
        bool is_active = false;
        for (size_t j = 0; j < active_ids.count; j++)
            is_active |= active_ids.items[j] == task.slurm_job.id;
        if (is_listed && !is_active)
            mark_stopped(run, i);
    }
    ARRAY_RELEASE(&active_ids);
}

static void cancel_task(cluster_run_t *run, size_t index)
{
    cluster_task_t task = get_task(run, index);
    error_info_t error;
    if (task.state == TASK_RUNNING && task.slurm_job.id &&
        !slurm_cancel_task(&task.slurm_job, &error))
        job_log(run->job, "%s", error.message); /* the task exits when its token is rejected */
    mark_stopped(run, index);
}

/* Resubmits stopped tasks or, during a pause, cancels those that have not started. Sets
 * `*running_count` and `*done_count`. Fails if a task has failed. */
static bool update_tasks(cluster_run_t *run, size_t *running_count, size_t *done_count,
                         error_info_t *error)
{
    bool is_pausing = run->job->stop_reason == STOP_PAUSE;
    *running_count = *done_count = 0;
    for (size_t i = 0; i < run->task_count; i++) {
        cluster_task_t task = get_task(run, i);
        if (is_pausing && !task.has_started)
            cancel_task(run, i);
        else if (!is_pausing && task.state == TASK_STOPPED &&
                 get_monotonic_time() >= run->next_submission_time && !submit_task(run, i, error))
            return false;
        task = get_task(run, i);
        *running_count += task.state == TASK_RUNNING;
        *done_count += task.state == TASK_DONE;
    }
    pthread_mutex_lock(run->job->backend->lock);
    bool has_failed_task = run->error.code != ERROR_NONE;
    if (has_failed_task)
        *error = run->error;
    pthread_mutex_unlock(run->job->backend->lock);
    return !has_failed_task;
}

/* Runs a resumable job with no task, which rebuilds its status from the checkpoints. */
static bool refresh_status(cluster_run_t *run, bool only_if_stale, error_info_t *error)
{
    job_t *job = run->job;
    pthread_mutex_lock(job->backend->lock);
    bool needs_refresh = run->is_status_stale || !only_if_stale;
    run->is_status_stale = false;
    pthread_mutex_unlock(job->backend->lock);
    return !needs_refresh || !job->kind->resumable || job->kind->run(job, error);
}

static bool poll_timer(double *next_time, double interval)
{
    bool is_due = get_monotonic_time() >= *next_time;
    if (is_due)
        *next_time = get_monotonic_time() + interval;
    return is_due;
}

static bool monitor_tasks(cluster_run_t *run, error_info_t *error)
{
    const job_t *job = run->job;
    double next_squeue_time = 0;
    double next_refresh_time = 0;
    for (; job->stop_reason == STOP_NONE || job->stop_reason == STOP_PAUSE;
         usleep(POLL_MICROSECONDS)) {
        size_t running_count = 0;
        size_t done_count = 0;
        if (poll_timer(&next_squeue_time, SQUEUE_SECONDS))
            detect_lost_tasks(run);
        if (!update_tasks(run, &running_count, &done_count, error))
            return false;
        if (done_count == run->task_count)
            return refresh_status(run, false, error);
        bool is_paused = running_count == 0 && job->stop_reason == STOP_PAUSE;
        if ((is_paused || poll_timer(&next_refresh_time, REFRESH_SECONDS)) &&
            !refresh_status(run, true, error) && error->code != ERROR_CANCELLED)
            return false;
        if (is_paused)
            break;
    }
    return fail_with_code(error, ERROR_CANCELLED, "cancelled");
}

static bool run_on_slurm(job_t *job, error_info_t *error)
{
    cluster_run_t *run = open_run(job, error);
    if (!run)
        return false;
    bool ok = check_slurm_support(job_get_queue(job), job->kind, error) &&
              cluster_run_save_state(run, error) && monitor_tasks(run, error);
    close_run(run);
    bool tasks_continue = !ok && error->code == ERROR_CANCELLED && job->stop_reason == STOP_REQUEUE;
    if (!tasks_continue) {
        error_info_t ignored; /* the tokens of a stopped job are rejected in any case */
        (void)store_revoke_job_tokens(job_get_queue(job)->options.store, job->record.id, nullptr,
                                      &ignored);
        for (size_t i = 0; i < run->task_count; i++)
            cancel_task(run, i);
    }
    free(run);
    return ok;
}

const job_executor_t SLURM_EXECUTOR = {
    .name = "slurm", .check = check_slurm_support, .run = run_on_slurm, .is_local = false};
