#include "jobs/cluster/node.h"

#include "common/text/json.h"
#include "jobs/backend.h"
#include "jobs/cluster/node_client.h"
#include "jobs/cluster/task.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static const node_options_t *get_node_options(const job_t *job)
{
    return job->backend->context;
}

/* Sends a GET for `path`, and releases `path`. */
static bool download_path(const node_options_t *options, buffer_t *path, buffer_t *contents,
                          error_info_t *error)
{
    node_request_t request = {.path = path->data, .method = "GET"};
    bool ok = path->failed ? fail_no_memory(error)
                           : node_send_request(options, &request, contents, error);
    buffer_release(path);
    return ok;
}

static bool fetch_input_blob(void *context, const resource_t *input, const char *reference,
                             const char *key, size_t start, size_t size, buffer_t *contents,
                             error_info_t *error)
{
    buffer_t path = {};
    node_append_parameter(&path, "/input?catalogue=", reference);
    node_append_parameter(&path, "&key=", key);
    buffer_printf(&path, "&id=%lld&version=%lld", (long long)input->id, (long long)input->version);
    if (size != ENTIRE_BLOB)
        buffer_printf(&path, "&start=%zu&size=%zu", start, size);
    return download_path(context, &path, contents, error);
}

static const resource_t *open_input(job_t *job, resource_kind_t kind, const char *reference,
                                    error_info_t *error)
{
    buffer_t path = {};
    node_append_parameter(&path, "/input?catalogue=", reference);
    json_t *description =
        node_send_json_request(get_node_options(job), buffer_get_text(&path), nullptr, error);
    buffer_release(&path);
    if (!description)
        return nullptr;
    resource_t original = {.id = json_integer_value(json_object_get(description, "id")),
                           .version = json_integer_value(json_object_get(description, "version")),
                           .kind = kind,
                           .summary = json_string_value(json_object_get(description, "summary"))};
    snprintf(original.name, sizeof original.name, "%s", reference);
    const resource_t *proxy = nullptr;
    if (original.summary)
        proxy = resource_create_proxy(&original, reference, fetch_input_blob, job->backend->context,
                                      error);
    else
        error_set(error, ERROR_REMOTE,
                  "the daemon's description of input \"%s\" has no \"summary\"", reference);
    json_decref(description);
    return proxy;
}

static bool load_blob(job_t *job, const char *key, buffer_t *contents, error_info_t *error)
{
    buffer_t path = {};
    node_append_parameter(&path, "/output?key=", key);
    return download_path(get_node_options(job), &path, contents, error);
}

static bool save_blobs(job_t *job, const job_blob_t *blobs, size_t count, const json_t *summary,
                       error_info_t *error)
{
    json_t *descriptors = json_array();
    for (size_t i = 0; i < count; i++)
        json_append_element(&descriptors,
                            json_pack("{ss sI}", "key", blobs[i].key, "size",
                                      blobs[i].bytes ? (json_int_t)blobs[i].size : -1));
    json_t *header = json_pack("{so sO? so}", "parts", descriptors, "summary", summary, "warnings",
                               job_get_warnings(job));
    buffer_t header_line = {};
    buffer_append_json(&header_line, header);
    buffer_append_text(&header_line, "\n");
    json_decref(header);

    ARRAY(job_blob_t) body = {.failed = header_line.failed};
    ARRAY_PUSH(&body, (job_blob_t){.bytes = header_line.data, .size = header_line.size});
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&body, blobs[i]);
    node_request_t request = {"/output", "PUT", body.items, body.count};
    buffer_t response = {};
    bool ok = body.failed ? fail_no_memory(error)
                          : node_send_request(get_node_options(job), &request, &response, error);
    buffer_release(&response);
    ARRAY_RELEASE(&body);
    buffer_release(&header_line);
    return ok;
}

static void append_log(job_t *job, const char *message)
{
    error_info_t ignored; /* a persistent error also fails the next report */
    json_t *line = json_pack("{so}", "message", json_create_string(message));
    json_decref(line ? node_send_json_request(get_node_options(job), "/log", line, &ignored)
                     : nullptr);
    json_decref(line);
}

static void *run_job(void *argument)
{
    job_t *job = argument;
    job_run(job, job->kind->run);
    return nullptr;
}

static task_state_t get_task_state(const job_t *job)
{
    if (!job->has_returned)
        return TASK_RUNNING;
    if (job->error.code == ERROR_NONE)
        return TASK_DONE;
    return job->error.code == ERROR_CANCELLED ? TASK_STOPPED : TASK_FAILED;
}

/* Reports the task's state to the daemon, and stops the task if the response requests a stop. */
static bool send_report(job_t *job, task_state_t *state, error_info_t *error)
{
    pthread_mutex_lock(job->backend->lock);
    *state = get_task_state(job);
    const error_info_t *job_error = &job->error;
    json_t *report = json_pack("{ss so sf so ss so so sO?}", "state", TASK_STATE_NAMES[*state],
                               "stage", json_create_string(job->stage), "progress", job->fraction,
                               "error", json_create_string(job_error->message), "error_code",
                               error_code_name(job_error->code), "error_field",
                               json_create_string(job_error->field), "warnings",
                               warning_list_to_json(&job->record.warnings), "result",
                               *state == TASK_DONE ? job->record.result : nullptr);
    pthread_mutex_unlock(job->backend->lock);
    json_t *response =
        report ? node_send_json_request(get_node_options(job), "/report", report, error) : nullptr;
    bool ok = response || (!report && fail_no_memory(error));
    if (!response || json_is_true(json_object_get(response, "stop")))
        job->stop_reason = STOP_PAUSE;
    json_decref(response);
    json_decref(report);
    return ok;
}

static bool supervise_task(job_t *job, error_info_t *error)
{
    errno = pthread_create(&job->thread, nullptr, run_job, job);
    if (errno)
        return fail_with_errno(error, "cannot create the job's thread");
    sigset_t signals;
    pthread_sigmask(SIG_BLOCK, nullptr, &signals);
    task_state_t state = TASK_RUNNING;
    bool ok = true;
    while ((ok = send_report(job, &state, error)) && state == TASK_RUNNING)
        if (sigtimedwait(&signals, nullptr, &(struct timespec){.tv_sec = 1}) > 0)
            job->stop_reason = STOP_PAUSE;
    pthread_join(job->thread, nullptr);
    if (state == TASK_FAILED)
        *error = job->error;
    return ok && state != TASK_FAILED;
}

static job_t *fetch_job(const job_backend_t *backend, error_info_t *error)
{
    const node_options_t *options = backend->context;
    json_t *task = node_send_json_request(options, "", nullptr, error);
    const char *kind_name = json_string_value(json_object_get(task, "kind"));
    const job_kind_t *kind = task ? options->find_kind(kind_name ? kind_name : "", error) : nullptr;
    job_record_t record = {.id = strtoll(options->job_id, nullptr, 10)};
    job_t *job = nullptr;
    if (kind) {
        record.request = json_incref(json_object_get(task, "request"));
        job = job_create(backend, kind, &record, error);
    }
    if (job)
        job->task_index = (size_t)json_integer_value(json_object_get(task, "task"));
    json_decref(task);
    return job;
}

bool node_run_task(const node_options_t *options, error_info_t *error)
{
    thread_pool_t *pool = thread_pool_create(options->thread_count, 0, error);
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    job_backend_t backend = {.open_input = open_input,
                             .save_blobs = save_blobs,
                             .load_blob = load_blob,
                             .append_log = append_log,
                             .context = (void *)options,
                             .lock = &lock,
                             .pools = {pool, pool},
                             .spool_directory = P_tmpdir,
                             .settings = options->settings};
    job_t *job = pool ? fetch_job(&backend, error) : nullptr;
    bool ok = job && supervise_task(job, error);
    job_destroy(job);
    thread_pool_destroy(pool);
    return ok;
}
