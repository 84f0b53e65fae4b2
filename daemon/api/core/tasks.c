/* /v1/jobs/ID/task: the routes that a task calls from a cluster node. */
#include "api/response.h"
#include "common/macros.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static bool check_node_release(const request_context_t *context, error_info_t *error)
{
    return task_check_release(&context->task,
                              http_get_header(context->request, TASK_RELEASE_HEADER), error);
}

static bool get_task(request_context_t *context, error_info_t *error)
{
    return check_node_release(context, error) &&
           api_send_json(context, 200,
                         json_pack("{ss sI so}", "kind", task_get_kind_name(&context->task), "task",
                                   (json_int_t)context->task.task_index, "request",
                                   json_deep_copy(job_get_request(context->task.job))),
                         error);
}

/* Sends `contents` if `ok`, and releases it in either case. */
static bool send_bytes(request_context_t *context, bool ok, buffer_t *contents, error_info_t *error)
{
    ok = ok && http_send_buffer(context->request, 200, "application/octet-stream", contents, error);
    buffer_release(contents);
    return ok;
}

static bool read_range(const resource_t *input, const char *key, size_t start, size_t size,
                       buffer_t *contents, error_info_t *error)
{
    size_t blob_size = 0;
    if (!resource_get_blob_size(input, key, &blob_size, error))
        return false;
    if (start > blob_size || size > blob_size - start)
        return fail_invalid_field(error, "size",
                                  "start %zu and size %zu exceed the blob's %zu bytes", start, size,
                                  blob_size);
    char *bytes = buffer_reserve(contents, size);
    if (!bytes)
        return fail_no_memory(error);
    buffer_commit(contents, size);
    return resource_read_range(input, key, start, size, bytes, error);
}

/* Sends the id, version and summary of an input catalogue or, with ?key=, bytes of one of its
 * blobs. */
static bool read_input(request_context_t *context, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    const char *reference = json_read_required_string(&query, "catalogue");
    const char *key = json_read_string(&query, "key", nullptr);
    int64_t id = json_read_integer(&query, "id", 0, 0, INT64_MAX);
    int64_t version = json_read_integer(&query, "version", 0, 0, INT64_MAX);
    int64_t start = json_read_integer(&query, "start", 0, 0, INT64_MAX);
    int64_t size = json_read_integer(&query, "size", -1, 0, INT64_MAX);
    const resource_t *input = json_reader_finish(&query, error)
                                  ? task_open_input(&context->task, reference, error)
                                  : nullptr;
    if (!input)
        return false;
    if (!key)
        return api_send_json(context, 200,
                             json_pack("{sI sI ss}", "id", (json_int_t)input->id, "version",
                                       (json_int_t)input->version, "summary", input->summary),
                             error);
    if (id != input->id || version != input->version)
        return fail_with_code(error, ERROR_CONFLICT,
                              "the catalogue \"%s\" changed while it was being read", input->name);
    buffer_t contents = {};
    bool ok = size < 0 ? resource_read_blob(input, key, &contents, error)
                       : read_range(input, key, (size_t)start, (size_t)size, &contents, error);
    return send_bytes(context, ok, &contents, error);
}

static bool read_output(request_context_t *context, error_info_t *error)
{
    json_reader_t query = api_read_query(context);
    const char *key = json_read_required_string(&query, "key");
    buffer_t contents = {};
    bool ok = json_reader_finish(&query, error) &&
              job_load_blob(context->task.job, key, &contents, error);
    return send_bytes(context, ok, &contents, error);
}

static bool save_output(request_context_t *context, error_info_t *error)
{
    /* A task can outlive an upgrade of the daemon. */
    if (!check_node_release(context, error))
        return false;
    size_t size = context->request->body_size;
    int fd = open(context->request->body_path, O_RDONLY | O_CLOEXEC);
    void *bundle = mmap(nullptr, MAX(size, 1), PROT_READ, MAP_PRIVATE, fd, 0);
    bool ok = bundle == MAP_FAILED
                  ? fail_with_errno(error, "cannot map the request body of %zu bytes", size)
                  : task_save_bundle(&context->task, bundle, size, error) &&
                        api_send_no_content(context, error);
    if (bundle != MAP_FAILED)
        munmap(bundle, MAX(size, 1));
    if (fd >= 0)
        close(fd);
    return ok;
}

/* Reads the error of a failed task. A code that does not denote a failure becomes ERROR_REMOTE. */
static void read_task_error(json_reader_t *reader, error_info_t *task_error)
{
    error_code_t code = error_parse_code(json_read_string(reader, "error_code", nullptr));
    if (code == ERROR_NONE || code == ERROR_CANCELLED)
        code = ERROR_REMOTE;
    error_set(task_error, code, "%s", json_read_string(reader, "error", ""));
    error_set_field(task_error, json_read_string(reader, "error_field", nullptr));
}

static bool append_log_line(request_context_t *context, error_info_t *error)
{
    json_reader_t reader = json_reader_init(context->body, nullptr);
    const char *message = json_read_required_string(&reader, "message");
    if (!json_reader_finish(&reader, error))
        return false;
    job_log(context->task.job, "task %zu: %s", context->task.task_index, message);
    return api_send_json(context, 200, json_object(), error);
}

static bool handle_report(request_context_t *context, error_info_t *error)
{
    json_reader_t reader = json_reader_init(context->body, nullptr);
    task_report_t report;
    report.state = (task_state_t)JSON_READ_CHOICE(&reader, "state", TASK_RUNNING, TASK_STATE_NAMES);
    report.stage = json_read_string(&reader, "stage", "");
    report.fraction = json_read_real(&reader, "progress", 0, 0, 1);
    read_task_error(&reader, &report.error);
    report.warnings = json_read_array(&reader, "warnings");
    const json_t *result = json_read_value(&reader, "result");
    if (!json_reader_finish(&reader, error))
        return false;
    if (result)
        job_set_result(context->task.job, json_deep_copy(result));
    bool should_stop = false;
    return task_apply_report(&context->task, &report, &should_stop, error) &&
           api_send_json(context, 200, json_pack("{sb}", "stop", should_stop), error);
}

static const api_route_t ROUTES[] = {
    {"GET", "/v1/jobs/{id}/task", get_task, .access = ACCESS_TASK},
    {"GET", "/v1/jobs/{id}/task/input", read_input, ACCESS_TASK,
     QUERY_PARAMETERS("catalogue", "key", "id", "version", "start", "size")},
    {"GET", "/v1/jobs/{id}/task/output", read_output, ACCESS_TASK, QUERY_PARAMETERS("key")},
    {"PUT", "/v1/jobs/{id}/task/output", save_output, ACCESS_TASK, .body = BODY_FILE},
    {"POST", "/v1/jobs/{id}/task/log", append_log_line, ACCESS_TASK, .body = BODY_JSON},
    {"POST", "/v1/jobs/{id}/task/report", handle_report, ACCESS_TASK, .body = BODY_JSON},
    {},
};

const api_module_t TASK_MODULE = {.routes = ROUTES};
