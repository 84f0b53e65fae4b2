#include "config.h"

#include "jobs/cluster/node_client.h"

#include "common/macros.h"
#include "common/system/clock.h"
#include "common/text/json.h"
#include "common/text/url.h"
#include "jobs/cluster/task.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

constexpr double RETRY_TIMEOUT_SECONDS = 3600;

typedef struct {
    const node_request_t *request;
    size_t blob_index;
    size_t blob_offset; /* bytes of that blob already sent */
} node_upload_t;

static size_t read_callback(char *bytes, size_t size, size_t count, void *context)
{
    node_upload_t *upload = context;
    for (; upload->blob_index < upload->request->body_blob_count;
         upload->blob_index++, upload->blob_offset = 0) {
        const job_blob_t *blob = &upload->request->body_blobs[upload->blob_index];
        size_t byte_count = MIN(size * count, blob->size - upload->blob_offset);
        if (blob->bytes && byte_count > 0) {
            memcpy(bytes, (const char *)blob->bytes + upload->blob_offset, byte_count);
            upload->blob_offset += byte_count;
            return byte_count;
        }
    }
    return 0;
}

static size_t write_callback(char *bytes, size_t size, size_t count, void *context)
{
    buffer_append(context, bytes, size * count);
    return ((buffer_t *)context)->failed ? 0 : size * count;
}

static void configure_upload(CURL *curl, node_upload_t *upload)
{
    size_t size = 0;
    for (size_t i = 0; i < upload->request->body_blob_count; i++)
        size += upload->request->body_blobs[i].bytes ? upload->request->body_blobs[i].size : 0;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_callback);
    curl_easy_setopt(curl, CURLOPT_READDATA, upload);
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)size);
}

/* Returns the HTTP status, or sets `error` and returns 0 if there was no response. */
static long perform_request(const node_options_t *options, const node_request_t *request,
                            const char *url, buffer_t *response, error_info_t *error)
{
    CURL *curl = curl_easy_init();
    node_upload_t upload = {.request = request};
    struct curl_slist headers = {.data = (char *)TASK_RELEASE_HEADER ": " PACKAGE_VERSION};
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, &headers);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, options->token);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, 900L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_callback);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, response);
    if (*options->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
    if (request->body_blobs)
        configure_upload(curl, &upload);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    if (code == CURLE_OK)
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    else
        error_set(error, code == CURLE_PEER_FAILED_VERIFICATION ? ERROR_REMOTE : ERROR_BUSY,
                  "cannot reach %s: %s", options->url, curl_easy_strerror(code));
    curl_easy_cleanup(curl);
    return status;
}

static void parse_problem(long status, const char *text, error_info_t *error)
{
    json_t *problem = json_loads(text, 0, nullptr);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    bool is_transient = status >= 502 && status <= 504; /* from the daemon or a proxy */
    const char *code_name = json_string_value(json_object_get(problem, "code"));
    error_code_t code = is_transient ? ERROR_BUSY
                        : code_name  ? error_parse_code(code_name)
                                     : ERROR_REMOTE;
    if (detail)
        error_set(error, code, "%s", detail);
    else
        error_set(error, code, "HTTP status %ld from the daemon, with no problem detail", status);
    error_set_field(error, json_string_value(json_object_get(problem, "field")));
    json_decref(problem);
}

bool node_send_request(const node_options_t *options, const node_request_t *request,
                       buffer_t *response, error_info_t *error)
{
    buffer_t url = {};
    buffer_printf(&url, "%s/v1/jobs/%s/task%s", options->url, options->job_id, request->path);
    size_t initial_size = response->size;
    long status = 0;
    for (double deadline = get_monotonic_time() + RETRY_TIMEOUT_SECONDS;; sleep(1)) {
        status = perform_request(options, request, buffer_get_text(&url), response, error);
        if (status / 100 == 2)
            break;
        if (status != 0)
            parse_problem(status, buffer_get_text(response) + initial_size, error);
        if (response->failed || url.failed)
            error_set_no_memory(error);
        response->size = initial_size;
        if (error->code != ERROR_BUSY || get_monotonic_time() > deadline)
            break;
    }
    buffer_release(&url);
    return status / 100 == 2;
}

json_t *node_send_json_request(const node_options_t *options, const char *path, const json_t *body,
                               error_info_t *error)
{
    buffer_t text = {};
    buffer_t response = {};
    if (body)
        buffer_append_json(&text, body);
    job_blob_t blob = {.bytes = text.data, .size = text.size};
    node_request_t request = {path, body ? "POST" : "GET", body ? &blob : nullptr, body != nullptr};
    json_t *value = nullptr;
    if (node_send_request(options, &request, &response, error) &&
        !(value = json_loadb(response.data, response.size, 0, nullptr)))
        error_set(error, ERROR_REMOTE, "the daemon's response to /task%s is not valid JSON", path);
    buffer_release(&text);
    buffer_release(&response);
    return value;
}

void node_append_parameter(buffer_t *path, const char *prefix, const char *value)
{
    buffer_append_text(path, prefix);
    url_append_escaped(path, value);
}
