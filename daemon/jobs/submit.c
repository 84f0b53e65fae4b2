/* Job submission: validates the plan, the owner's quota, the memory budget and the output name. */
#include "jobs/queue_state.h"

#include "common/system/clock.h"
#include "jobs/executor.h"
#include "jobs/scheduler.h"
#include "jobs/versions/outputs.h"
#include "store/records/account.h"

#include <stdio.h>
#include <string.h>

/* Moves "replace" and "executor" from the request to the record, and removes "kind". */
static bool read_common_fields(job_t *job, error_info_t *error)
{
    job_record_t *record = &job->record;
    const json_t *replace = json_object_get(record->request, "replace");
    const json_t *executor_name = json_object_get(record->request, "executor");
    if (replace && !json_is_boolean(replace))
        return fail_invalid_field(error, "replace", "\"replace\" must be true or false");
    if (executor_name && !json_is_string(executor_name))
        return fail_invalid_field(error, "executor", "\"executor\" must be a string");
    const job_executor_t *executor =
        job_find_executor(executor_name ? json_string_value(executor_name) : "local", error);
    if (!executor || (executor->check && !executor->check(job_get_queue(job), job->kind, error)))
        return false;
    record->replace = json_is_true(replace);
    snprintf(record->executor, sizeof record->executor, "%s", executor->name);
    json_object_del(record->request, "replace");
    json_object_del(record->request, "executor");
    json_object_del(record->request, "kind");
    return true;
}

static bool redact_secrets(job_t *job, error_info_t *error)
{
    json_t *redacted = json_copy(job->request);
    json_decref(job->record.request);
    job->record.request = redacted;
    for (const char *const *secret = job->kind->secret_fields; secret && *secret; secret++)
        if (json_object_get(redacted, *secret) &&
            json_object_set_new(redacted, *secret, json_null()))
            return fail_no_memory(error);
    return redacted || fail_no_memory(error);
}

bool job_set_memory_from_plan(job_t *job, const job_plan_t *plan, error_info_t *error)
{
    const double bytes_per_mebibyte = 1 << 20;
    size_t budget = scheduler_get_class_budget(job_get_queue(job), job->kind->job_class);
    if (plan->memory_bytes > budget && job_get_executor(job)->is_local)
        return fail_with_code(
            error, ERROR_TOO_LARGE,
            "the job needs about %.0f MiB of memory, which exceeds the budget of %.0f MiB",
            (double)plan->memory_bytes / bytes_per_mebibyte, (double)budget / bytes_per_mebibyte);
    job->record.memory_bytes = plan->memory_bytes;
    return true;
}

static bool set_output_from_plan(job_t *job, const job_plan_t *plan, error_info_t *error)
{
    if (plan->output_kind == RESOURCE_NONE)
        return true;
    job->record.output_kind = plan->output_kind;
    snprintf(job->record.output_name, STORE_NAME_SIZE, "%s", plan->output_name);
    store_destination_t destination =
        job_make_destination(job, plan->output_kind, plan->output_name);
    return job_declare_output(job, &destination, error);
}

static bool run_plan(job_t *job, job_plan_t *plan, error_info_t *error)
{
    job_record_t *record = &job->record;
    record->inputs = record->inputs ? record->inputs : json_array();
    record->outputs = record->outputs ? record->outputs : json_array();
    bool ok = ((record->inputs && record->outputs) || fail_no_memory(error)) &&
              job->kind->plan(job, plan, error) && job_set_memory_from_plan(job, plan, error);
    job_release_run_state(job);
    return ok;
}

bool job_replan(job_t *job, error_info_t *error)
{
    job_plan_t plan = {};
    bool ok = run_plan(job, &plan, error) &&
              (job->kind->resumable || set_output_from_plan(job, &plan, error));
    json_decref(plan.summary);
    return ok;
}

/* The records and logs of finished jobs count towards the storage quota. */
static bool check_record_quota(store_t *store, int64_t owner_id, error_info_t *error)
{
    size_t resource_bytes = 0;
    size_t record_bytes = 0;
    size_t quota = 0;
    if (!store_get_storage_usage(store, owner_id, &resource_bytes, &quota, error) ||
        (quota > 0 && !job_record_count_bytes(store, owner_id, &record_bytes, error)))
        return false;
    return quota == 0 || resource_bytes + record_bytes <= quota ||
           fail_with_code(error, ERROR_TOO_LARGE,
                          "%zu bytes of resources and %zu bytes of job records exceed the storage "
                          "quota of %zu bytes; delete finished jobs or a resource",
                          resource_bytes, record_bytes, quota);
}

bool queue_check_quota(const job_queue_t *queue, int64_t owner_id, error_info_t *error)
{
    store_user_t user;
    size_t quota = queue->options.job_quota;
    bool is_found = store_find_user(queue->options.store, owner_id, &user);
    if (is_found && user.disabled) /* since the request was authenticated */
        return fail_with_code(error, ERROR_FORBIDDEN, "user \"%s\" is disabled", user.name);
    if (is_found && user.job_quota != DEFAULT_QUOTA)
        quota = (size_t)user.job_quota;
    size_t active_count = 0;
    for (const job_t *job = queue->jobs; job; job = job->next)
        active_count += job->record.owner_id == owner_id;
    return active_count < quota ||
           fail_with_code(error, ERROR_QUOTA_EXCEEDED,
                          "job quota reached: %zu unfinished jobs, limit %zu", active_count, quota);
}

static bool check_output_conflict(job_queue_t *queue, const job_t *job, error_info_t *error)
{
    const char *name = nullptr;
    pthread_mutex_lock(&queue->lock);
    for (const job_t *other = queue->jobs; other && !name && !job->record.replace;
         other = other->next) {
        resource_kind_t kind = RESOURCE_NONE;
        if (other->stop_reason == STOP_CANCEL ||
            !(name = job_find_common_output(job, other, &kind)))
            continue;
        error_set(error, ERROR_CONFLICT,
                  "the %s \"%s\" is the output of unfinished job %lld; choose another name, or set "
                  "replace to true",
                  resource_get_kind_name(kind), name, (long long)other->record.id);
        error_set_field(error, "replace");
    }
    pthread_mutex_unlock(&queue->lock);
    return !name;
}

static bool accept_job(job_queue_t *queue, job_t *job, const json_t *summary, int64_t *id,
                       error_info_t *error)
{
    pthread_mutex_lock(&queue->transition_lock);
    bool ok = queue_check_quota(queue, job->record.owner_id, error) &&
              check_output_conflict(queue, job, error) &&
              (job->kind->resumable ? job_create_resumable_output(job, summary, error)
                                    : job_record_save(queue->options.store, &job->record, error));
    *id = job->record.id;
    if (ok)
        queue_add_job(queue, job);
    pthread_mutex_unlock(&queue->transition_lock);
    return ok;
}

bool queue_submit(job_queue_t *queue, const job_submission_t *submission, int64_t *id,
                  error_info_t *error)
{
    job_record_t record = {.owner_id = submission->owner_id,
                           .created = get_unix_time(),
                           .request = json_deep_copy(submission->request)};
    snprintf(record.kind, sizeof record.kind, "%s", submission->kind->name);
    job_t *job = job_create(&queue->backend, submission->kind, &record, error);
    if (!job)
        return false;
    job_plan_t plan = {};
    bool ok = (job->request || fail_no_memory(error)) && read_common_fields(job, error) &&
              run_plan(job, &plan, error) && set_output_from_plan(job, &plan, error) &&
              job_check_submitted_outputs(job, submission, error) && redact_secrets(job, error) &&
              check_record_quota(queue->options.store, submission->owner_id, error);
    /* Copy the summary: it may share values with the request, which passes to another thread. */
    json_t *summary = json_deep_copy(plan.summary);
    json_decref(plan.summary);
    ok = ok && accept_job(queue, job, summary, id, error);
    json_decref(summary);
    if (ok)
        queue->options.on_change(queue->options.context);
    else
        job_destroy(job);
    return ok;
}
