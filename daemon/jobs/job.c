#include "jobs/backend.h"

#include "common/system/files.h"
#include "jobs/request_fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t MAX_LOG_LINES = 10000; /* for each run */

static bool record_progress(void *context, const char *stage, double fraction)
{
    job_t *job = context;
    if (fraction >= 0) {
        pthread_mutex_lock(job->backend->lock);
        job->fraction = fmin(fraction, 1);
        if (stage)
            snprintf(job->stage, sizeof job->stage, "%s", stage);
        pthread_mutex_unlock(job->backend->lock);
    }
    return job->stop_reason == STOP_NONE;
}

static void record_warning(void *context, const char *code, const char *message)
{
    job_t *job = context;
    pthread_mutex_lock(job->backend->lock);
    warning_list_add(&job->record.warnings, code, "%s", message);
    pthread_mutex_unlock(job->backend->lock);
}

job_t *job_create(const job_backend_t *backend, const job_kind_t *kind, job_record_t *record,
                  error_info_t *error)
{
    job_t *job = calloc(1, sizeof *job);
    if (!job) {
        job_record_release(record);
        error_set_no_memory(error);
        return nullptr;
    }
    job->backend = backend;
    job->kind = kind;
    job->record = *record;
    job->request = json_incref(record->request);
    job->execution = (execution_context_t){.pool = backend->pools[kind->job_class],
                                           .on_progress = record_progress,
                                           .callback_context = job,
                                           .on_warning = record_warning,
                                           .warning_context = job};
    job->task_index = ALL_TASKS;
    return job;
}

void job_release_run_state(job_t *job)
{
    if (job->temp_directory)
        directory_remove_recursively(job->temp_directory);
    free(job->temp_directory);
    job->temp_directory = nullptr;
}

void job_run(job_t *job, bool (*run)(job_t *job, error_info_t *error))
{
    error_info_t run_error = {.code = ERROR_INTERNAL,
                              .message = "the job failed without setting an error"};
    if (run(job, &run_error))
        run_error = (error_info_t){};
    job_release_run_state(job);
    pthread_mutex_lock(job->backend->lock);
    job->error = run_error;
    job->has_returned = true;
    pthread_mutex_unlock(job->backend->lock);
}

void job_destroy(job_t *job)
{
    if (!job)
        return;
    job_release_run_state(job);
    for (size_t i = 0; i < job->inputs.count; i++) {
        resource_close(job->inputs.items[i].resource);
        free(job->inputs.items[i].reference);
    }
    ARRAY_RELEASE(&job->inputs);
    job_record_release(&job->record);
    json_decref(job->request);
    free(job);
}

const json_t *job_get_request(const job_t *job)
{
    return job->request;
}

const execution_context_t *job_get_execution(const job_t *job)
{
    return &job->execution;
}

const void *job_get_settings(const job_t *job)
{
    return job->backend->settings;
}

bool job_runs_task(const job_t *job, size_t task_index)
{
    return job->task_index == ALL_TASKS || job->task_index == task_index;
}

void job_log(job_t *job, const char *format, ...)
{
    pthread_mutex_lock(job->backend->lock);
    bool is_within_limit = job->record.id != 0 && job->log_line_count++ < MAX_LOG_LINES;
    pthread_mutex_unlock(job->backend->lock);
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (is_within_limit)
        job->backend->append_log(job, message);
}

json_t *job_get_warnings(job_t *job)
{
    pthread_mutex_lock(job->backend->lock);
    json_t *warnings = warning_list_to_json(&job->record.warnings);
    pthread_mutex_unlock(job->backend->lock);
    return warnings;
}

void job_add_warnings(job_t *job, const warning_list_t *warnings)
{
    pthread_mutex_lock(job->backend->lock);
    warning_list_extend(&job->record.warnings, warnings);
    pthread_mutex_unlock(job->backend->lock);
}

static void replace_json(job_t *job, json_t **member, json_t *value)
{
    pthread_mutex_lock(job->backend->lock);
    json_t *old_value = *member;
    *member = value;
    pthread_mutex_unlock(job->backend->lock);
    json_decref(old_value);
}

void job_set_status(job_t *job, json_t *status)
{
    replace_json(job, &job->record.status, status);
}

void job_set_result(job_t *job, json_t *result)
{
    replace_json(job, &job->record.result, result);
}

static const resource_t *open_input(job_t *job, resource_kind_t kind, const char *reference,
                                    error_info_t *error)
{
    const job_input_t *inputs = job->inputs.items;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (inputs[i].resource->kind == kind && strcmp(inputs[i].reference, reference) == 0)
            return inputs[i].resource;
    job_input_t input = {.reference = strdup(reference)};
    if (!input.reference || !ARRAY_RESERVE(&job->inputs, 1))
        error_set_no_memory(error);
    else
        input.resource = job->backend->open_input(job, kind, reference, error);
    if (input.resource)
        job->inputs.items[job->inputs.count++] = input;
    else
        free(input.reference);
    return input.resource;
}

const resource_t *job_open_input(job_t *job, resource_kind_t kind, const char *reference,
                                 error_info_t *error)
{
    pthread_mutex_lock(job->backend->lock);
    const resource_t *resource = open_input(job, kind, reference, error);
    pthread_mutex_unlock(job->backend->lock);
    if (!resource && error->code == ERROR_NOT_FOUND)
        job_set_error_field(job->request, reference, resource_get_kind_name(kind), error);
    return resource;
}

batch_reader_t *job_open_catalogue(job_t *job, const char *reference, const table_filter_t *filter,
                                   error_info_t *error)
{
    const resource_t *catalogue = job_open_input(job, RESOURCE_CATALOGUE, reference, error);
    return catalogue ? store_open_catalogue(catalogue, filter, error) : nullptr;
}

bool job_save_blobs(job_t *job, const job_blob_t *blobs, size_t count, const json_t *summary,
                    error_info_t *error)
{
    return job->backend->save_blobs(job, blobs, count, summary, error);
}

bool job_load_blob(job_t *job, const char *key, buffer_t *contents, error_info_t *error)
{
    return job->backend->load_blob(job, key, contents, error);
}

const char *job_get_temp_directory(job_t *job, error_info_t *error)
{
    pthread_mutex_lock(job->backend->lock);
    char *path = nullptr;
    if (!job->temp_directory &&
        asprintf(&path, "%s/job-XXXXXX", job->backend->spool_directory) >= 0 &&
        !(job->temp_directory = mkdtemp(path)))
        free(path);
    const char *directory = job->temp_directory;
    if (!directory)
        error_set_errno(error, "cannot create a temporary directory in %s",
                        job->backend->spool_directory);
    pthread_mutex_unlock(job->backend->lock);
    return directory;
}
