#include "jobs/daemon_backend.h"

#include "common/system/log.h"
#include "jobs/queue_state.h"
#include "jobs/versions/inputs.h"
#include "jobs/versions/outputs.h"

/* A job and its steps read what earlier steps have staged, and otherwise the pinned inputs. */
static const resource_t *open_input(job_t *job, resource_kind_t kind, const char *reference,
                                    error_info_t *error)
{
    const resource_t *staged = job_serves_tasks(job)
                                   ? nullptr
                                   : job_open_staged_output(job_get_root(job), kind, reference);
    return staged ? staged : job_open_pinned_input(job_get_root(job), kind, reference, error);
}

static void append_log(job_t *job, const char *message)
{
    error_info_t error;
    if (!job_log_append(job_get_queue(job)->options.store, job->record.id, message, &error))
        log_event_detail(LOG_LEVEL_WARNING, "job_log_failed", error.message);
}

bool job_store_catalogue(job_t *job, const char *name, batch_reader_t *reader, size_t *row_count,
                         error_info_t *error)
{
    write_transaction_t *transaction =
        job_begin_staged_output(job, RESOURCE_CATALOGUE, name, error);
    const resource_t *stored =
        transaction ? store_write_catalogue(transaction, reader, &job->execution, error) : nullptr;
    catalogue_layout_t layout = {};
    bool ok = stored && (!row_count || catalogue_layout_read(stored, &layout, error));
    if (row_count)
        *row_count = layout.row_count;
    catalogue_layout_release(&layout);
    resource_close(stored);
    transaction_close(transaction);
    return ok;
}

static const resource_t *open_resumable_output(job_t *job, error_info_t *error)
{
    pthread_mutex_lock(job->backend->lock);
    const resource_t *output =
        job_open_resumable_output(job_get_queue(job)->options.store, &job->record, error);
    pthread_mutex_unlock(job->backend->lock);
    return output;
}

static write_transaction_t *begin_output_transaction(job_t *job, error_info_t *error)
{
    if (!job->kind->resumable)
        return job_begin_staged_output(job, job->record.output_kind, job->record.output_name,
                                       error);
    const resource_t *output = open_resumable_output(job, error);
    write_transaction_t *transaction = output ? transaction_begin_update(output, error) : nullptr;
    resource_close(output);
    return transaction;
}

/* A checkpoint shows that the job makes progress, so it no longer counts as a cause of crashes. */
static bool reset_attempt_count(job_t *job, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    pthread_mutex_lock(&queue->transition_lock);
    pthread_mutex_lock(&queue->lock);
    bool was_in_backoff = job->record.attempt_count > 1;
    job->record.attempt_count = 1;
    pthread_mutex_unlock(&queue->lock);
    bool ok =
        queue_save_running_job(queue, job, job->stop_reason, error); /* also commits the status */
    pthread_mutex_unlock(&queue->transition_lock);
    if (was_in_backoff)
        queue_wake_scheduler(queue);
    return ok;
}

/* Commits the job's record if it has new warnings. A run that resumes from the next checkpoint does
 * not raise them again, so they must be durable before it is. */
static bool save_new_warnings(job_t *job, error_info_t *error)
{
    job_queue_t *queue = job_get_queue(job);
    pthread_mutex_lock(&queue->transition_lock);
    pthread_mutex_lock(&queue->lock);
    size_t warning_count = job->record.warnings.count;
    pthread_mutex_unlock(&queue->lock);
    bool ok = warning_count == job->saved_warning_count ||
              queue_save_running_job(queue, job, job->stop_reason, error);
    if (ok)
        job->saved_warning_count = warning_count;
    pthread_mutex_unlock(&queue->transition_lock);
    return ok;
}

static bool save_blobs(job_t *job, const job_blob_t *blobs, size_t count, const json_t *summary,
                       error_info_t *error)
{
    if (job->kind->resumable && !save_new_warnings(job, error))
        return false;
    write_transaction_t *transaction = begin_output_transaction(job, error);
    bool ok = transaction != nullptr;
    for (size_t i = 0; ok && i < count; i++)
        ok = blobs[i].bytes ? transaction_write_blob(transaction, blobs[i].key, blobs[i].bytes,
                                                     blobs[i].size, error)
                            : transaction_remove_blob(transaction, blobs[i].key, error);
    const resource_t *saved = ok ? transaction_commit(transaction, summary, error) : nullptr;
    resource_close(saved);
    transaction_close(transaction);
    return saved && (!job->kind->resumable || reset_attempt_count(job, error));
}

static bool load_blob(job_t *job, const char *key, buffer_t *contents, error_info_t *error)
{
    const resource_t *output = open_resumable_output(job, error);
    bool ok = output && resource_read_blob(output, key, contents, error);
    resource_close(output);
    return ok;
}

job_backend_t job_create_daemon_backend(job_queue_t *queue)
{
    return (job_backend_t){.open_input = open_input,
                           .save_blobs = save_blobs,
                           .load_blob = load_blob,
                           .append_log = append_log,
                           .context = queue,
                           .lock = &queue->lock,
                           .spool_directory = queue->options.spool_directory,
                           .settings = queue->options.settings};
}
