#include "config.h"

#include "client/http/connection.h"

#include "client/output/terminal.h"
#include "client/output/warnings.h"
#include "common/system/address.h"
#include "common/text/json.h"

#include <assert.h>
#include <string.h>
#include <sys/stat.h>

static constexpr long CONNECT_TIMEOUT_SECONDS = 20;
static constexpr long BUFFER_BYTES = 512L << 10;
static constexpr size_t MAX_PROBLEM_BYTES = 1 << 16;

typedef struct {
    CURL *curl;
    const client_transfer_t *transfer;
    buffer_t *buffer; /* if set, receives the body in place of transfer->write_callback */
    size_t max_buffer_size;
    struct curl_slist headers[MAX_REQUEST_HEADERS];
    buffer_t problem; /* the body of an error response */
    bool has_started_streaming;
    bool has_refused_address;
    bool callback_failed; /* a read or write callback has set `error` */
    error_info_t *error;
} transfer_state_t;

const char *connection_get_socket_path(const client_connection_t *connection)
{
    return strncmp(connection->url, "unix:", 5) == 0 ? connection->url + 5 : nullptr;
}

void connection_append_url(buffer_t *url, const client_connection_t *connection, const char *target)
{
    const char *base =
        connection_get_socket_path(connection) ? "http://localhost" : connection->url;
    size_t length = strlen(base);
    buffer_append(url, base, length - (length > 0 && base[length - 1] == '/'));
    buffer_append_text(url, target);
}

static long get_status(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

long connection_get_status(const client_connection_t *connection)
{
    return get_status(connection->curl);
}

static const char *get_header(CURL *curl, const char *name)
{
    struct curl_header *header = nullptr;
    return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                   : nullptr;
}

const char *connection_get_header(const client_connection_t *connection, const char *name)
{
    return get_header(connection->curl, name);
}

void transfer_add_header(client_transfer_t *transfer, const char *header)
{
    size_t index = 0;
    while (index < MAX_REQUEST_HEADERS && transfer->headers[index])
        index++;
    assert(index < MAX_REQUEST_HEADERS);
    transfer->headers[index] = header;
}

/* Prints the warnings of the current response. `body` is its parsed JSON, or nullptr. */
static void print_response_warnings(CURL *curl, const json_t *body)
{
    warnings_print(body, get_header(curl, "Cosmod-Warnings"));
}

static bool is_buffer_full(const transfer_state_t *state)
{
    return state->buffer && state->buffer->size >= state->max_buffer_size;
}

static bool consume_body(transfer_state_t *state, const char *bytes, size_t size)
{
    if (state->buffer) {
        buffer_append(state->buffer, bytes, size);
        return !state->buffer->failed || fail_no_memory(state->error);
    }
    /* Warnings precede the first write, which may end the process with SIGPIPE. */
    if (!state->has_started_streaming)
        print_response_warnings(state->curl, nullptr);
    state->has_started_streaming = true;
    return state->transfer->write_callback(state->transfer->context, bytes, size, state->error);
}

static size_t write_response_bytes(char *bytes, size_t size, size_t count, void *context)
{
    transfer_state_t *state = context;
    if (get_status(state->curl) < 300)
        state->callback_failed = !consume_body(state, bytes, size * count);
    else if (state->problem.size < MAX_PROBLEM_BYTES)
        buffer_append(&state->problem, bytes, size * count);
    return state->callback_failed || is_buffer_full(state) ? 0 : size * count;
}

static size_t read_request_bytes(char *bytes, size_t size, size_t count, void *context)
{
    transfer_state_t *state = context;
    size_t read_count = fread(bytes, size, count, state->transfer->input);
    if (ferror(state->transfer->input))
        state->callback_failed = !fail_with_errno(state->error, "cannot read the input");
    /* After SIGINT, end of file on a pipe may be a truncated table, so the upload is aborted. */
    return state->callback_failed || terminal_is_interrupted() ? CURL_READFUNC_ABORT : read_count;
}

static int report_progress(void *context, curl_off_t download_total, curl_off_t download_size,
                           curl_off_t upload_total, curl_off_t upload_size)
{
    const client_transfer_t *transfer = ((transfer_state_t *)context)->transfer;
    if (transfer->shows_progress && download_size > 0)
        progress_show_bytes("receiving", (double)download_size, (double)download_total);
    else if (transfer->shows_progress && transfer->input &&
             (upload_total == 0 || upload_size < upload_total))
        progress_show_bytes("sending", (double)upload_size, (double)upload_total);
    else if (transfer->shows_progress)
        progress_show(-1, "waiting for the server");
    return terminal_is_interrupted();
}

/* Opens a socket only if `address`, which libcurl has resolved, is on this machine. */
static curl_socket_t open_local_socket(void *context, curlsocktype, struct curl_sockaddr *address)
{
    transfer_state_t *state = context;
    state->has_refused_address =
        !address_is_loopback(&address->addr) && !address_is_unspecified(&address->addr);
    return state->has_refused_address
               ? CURL_SOCKET_BAD
               : socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static void set_server_options(const client_connection_t *connection, const char *url,
                               transfer_state_t *state)
{
    CURL *curl = connection->curl;
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, connection_get_socket_path(connection));
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cosmoctl/" PACKAGE_VERSION);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); /* leaves SIGPIPE fatal, for "| head" */
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, connection->token);
    if (connection->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, connection->ca_file);
    if (strncasecmp(url, "https:", 6) == 0)
        return;
    /* Without TLS, a proxy set in the environment or the network could read the token. */
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    if (connection->token && !connection->allows_plain_http &&
        !connection_get_socket_path(connection)) {
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_local_socket);
        curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, state);
    }
}

static void set_transfer_options(CURL *curl, transfer_state_t *state, const buffer_t *body)
{
    const client_transfer_t *transfer = state->transfer;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
    struct curl_slist *header_list = nullptr;
    for (size_t i = 0; i < MAX_REQUEST_HEADERS && transfer->headers[i]; i++) {
        state->headers[i] = (struct curl_slist){(char *)transfer->headers[i], header_list};
        header_list = &state->headers[i];
    }
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, header_list);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, write_response_bytes);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, state);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, report_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, state);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    if (transfer->body)
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body->data);
    if (!transfer->input)
        return;
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, read_request_bytes);
    curl_easy_setopt(curl, CURLOPT_READDATA, state);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, BUFFER_BYTES);
    struct stat file_status;
    if (fstat(fileno(transfer->input), &file_status) == 0 && S_ISREG(file_status.st_mode))
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                         (curl_off_t)(file_status.st_size - ftello(transfer->input)));
}

/* Used for a 5xx status, whose `code` (such as "cancelled") describes the server's state, and for a
 * proxy's response, which has no `code`. */
static error_code_t map_status_to_error_code(long status)
{
    switch (status) {
    case 400:
        return ERROR_INVALID_INPUT;
    case 401:
        return ERROR_UNAUTHENTICATED;
    case 403:
        return ERROR_FORBIDDEN;
    case 404:
        return ERROR_NOT_FOUND;
    case 409:
        return ERROR_CONFLICT;
    case 413:
    case 429:
    case 507:
        return ERROR_TOO_LARGE;
    case 502:
    case 503:
    case 504:
        return ERROR_BUSY;
    default:
        return ERROR_INTERNAL;
    }
}

static bool set_response_error(const client_connection_t *connection, const buffer_t *text,
                               error_info_t *error)
{
    long status = get_status(connection->curl);
    json_t *problem = json_loadb(buffer_get_text(text), text->size, 0, nullptr);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    const char *code_name = json_string_value(json_object_get(problem, "code"));
    error_code_t code =
        code_name && status < 500 ? error_parse_code(code_name) : map_status_to_error_code(status);
    print_response_warnings(connection->curl, problem);
    if (code == ERROR_UNAUTHENTICATED && !connection->token)
        error_set(error, code, "no token for %s; run cosmoctl login, or set COSMOD_TOKEN",
                  connection->url);
    else if (detail)
        error_set(error, code, "%s", detail);
    else
        error_set(error, code, "%s returned HTTP status %ld without a problem document",
                  connection->url, status);
    error_set_field(error, json_string_value(json_object_get(problem, "field")));
    json_decref(problem);
    return false;
}

static bool set_transport_error(const client_connection_t *connection, CURLcode code,
                                const char *detail, error_info_t *error)
{
    const char *url = connection->url;
    if (code == CURLE_COULDNT_CONNECT) /* libcurl reports a Unix socket as "localhost port 80" */
        return fail_with_code(
            error, ERROR_REMOTE,
            "cannot connect to %s; check that cosmod is running and listening on that address",
            url);
    const char *hint = "";
    if (code == CURLE_PEER_FAILED_VERIFICATION && !connection->ca_file)
        hint = "; use --ca-file to trust a certificate";
    else if (code == CURLE_GOT_NOTHING && strncmp(url, "http:", 5) == 0)
        hint = "; if the server uses TLS, the URL must start with https://";
    return fail_with_code(error, ERROR_REMOTE, "%s: %s%s", url,
                          *detail ? detail : curl_easy_strerror(code), hint);
}

static bool perform_transfer(const client_connection_t *connection, transfer_state_t *state,
                             error_info_t *error)
{
    char error_buffer[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(connection->curl, CURLOPT_ERRORBUFFER, error_buffer);
    CURLcode code =
        terminal_is_interrupted() ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(connection->curl);
    curl_easy_setopt(connection->curl, CURLOPT_ERRORBUFFER, (char *)nullptr);
    if (state->transfer->shows_progress)
        progress_clear();
    if (code != CURLE_OK && terminal_is_interrupted())
        return fail_with_code(error, ERROR_CANCELLED, "interrupted");
    if (state->callback_failed)
        return false;
    if (code != CURLE_OK && state->has_refused_address)
        return fail_invalid_input(error,
                                  "%s is not a loopback address, so the token would be sent "
                                  "unencrypted; use https:// or an SSH tunnel, or give "
                                  "--allow-plain-http if you trust the network",
                                  connection->url);
    if (get_status(connection->curl) >= 300)
        return set_response_error(connection, &state->problem, error);
    return code == CURLE_OK || is_buffer_full(state) ||
           set_transport_error(connection, code, error_buffer, error);
}

static bool run_transfer(client_connection_t *connection, transfer_state_t state,
                         error_info_t *error)
{
    const client_transfer_t *transfer = state.transfer;
    if (!connection->curl && !(connection->curl = curl_easy_init()))
        return fail_no_memory(error);
    buffer_t url = {};
    buffer_t body = {};
    connection_append_url(&url, connection, transfer->target);
    if (transfer->body)
        buffer_append_json(&body, transfer->body);
    state.curl = connection->curl;
    state.error = error;
    bool ok = !(url.failed || body.failed) || fail_no_memory(error);
    if (ok) {
        curl_easy_reset(connection->curl);
        set_server_options(connection, url.data, &state);
        set_transfer_options(connection->curl, &state, &body);
        ok = perform_transfer(connection, &state, error);
    }
    buffer_release(&state.problem);
    buffer_release(&url);
    buffer_release(&body);
    return ok;
}

bool connection_perform(client_connection_t *connection, const client_transfer_t *transfer,
                        error_info_t *error)
{
    if (!run_transfer(connection, (transfer_state_t){.transfer = transfer}, error))
        return false;
    print_response_warnings(connection->curl, nullptr); /* the body may have been empty */
    return true;
}

bool connection_read_prefix(client_connection_t *connection, const client_transfer_t *transfer,
                            size_t max_size, buffer_t *prefix, error_info_t *error)
{
    transfer_state_t state = {.transfer = transfer, .buffer = prefix, .max_buffer_size = max_size};
    if (!run_transfer(connection, state, error))
        return false;
    print_response_warnings(connection->curl, nullptr);
    return true;
}

json_t *connection_perform_json(client_connection_t *connection, const client_transfer_t *transfer,
                                error_info_t *error)
{
    buffer_t text = {};
    transfer_state_t state = {.transfer = transfer, .buffer = &text, .max_buffer_size = SIZE_MAX};
    json_t *response = nullptr;
    if (run_transfer(connection, state, error)) {
        json_error_t json_error = {};
        response =
            text.size ? json_loadb(text.data, text.size, JSON_ALLOW_NUL, &json_error) : json_null();
        print_response_warnings(connection->curl, response);
        if (!response)
            error_set(error, ERROR_INTERNAL,
                      "the response from %s is not valid JSON at byte %d of %zu", connection->url,
                      json_error.position, text.size);
    }
    buffer_release(&text);
    return response;
}

json_t *connection_request_json(client_connection_t *connection, const char *method,
                                const char *target, const json_t *body, error_info_t *error)
{
    client_transfer_t transfer = {.method = method, .target = target, .body = body};
    return connection_perform_json(connection, &transfer, error);
}

void connection_close(client_connection_t *connection)
{
    curl_easy_cleanup(connection->curl);
    connection->curl = nullptr;
}
