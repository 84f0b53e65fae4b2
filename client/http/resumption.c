#include "client/http/resumption.h"

#include "client/output/terminal.h"
#include "common/system/clock.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr double RECONNECT_TIMEOUT_SECONDS = 60;

bool wait_for_retry(const error_info_t *error, double *deadline)
{
    *deadline = fmin(*deadline, get_monotonic_time() + RECONNECT_TIMEOUT_SECONDS);
    if ((error->code != ERROR_REMOTE && error->code != ERROR_BUSY) ||
        get_monotonic_time() >= *deadline)
        return false;
    progress_show(-1, "the server is unavailable; retrying");
    sleep(1);
    return true;
}

typedef struct {
    const client_connection_t *connection;
    const client_transfer_t *transfer;
    size_t received_size;
    char if_range_header[160]; /* empty if the response cannot be resumed */
    bool is_resumed;
    double retry_deadline;
} download_state_t;

static bool write_download_bytes(void *context, const char *bytes, size_t size, error_info_t *error)
{
    download_state_t *state = context;
    if (state->is_resumed && connection_get_status(state->connection) != 206)
        return fail_with_code(error, ERROR_CONFLICT,
                              "the connection broke after %zu bytes, and the file has changed on "
                              "the server since then; repeat the command",
                              state->received_size);
    const char *etag =
        state->received_size == 0 ? connection_get_header(state->connection, "ETag") : nullptr;
    if (etag && *etag == '"' && connection_get_header(state->connection, "Accept-Ranges"))
        snprintf(state->if_range_header, sizeof state->if_range_header, "If-Range: %s", etag);
    state->received_size += size;
    state->retry_deadline = INFINITY;
    return state->transfer->write_callback(state->transfer->context, bytes, size, error);
}

bool download_resumably(client_connection_t *connection, const client_transfer_t *transfer,
                        error_info_t *error)
{
    download_state_t state = {.connection = connection, .transfer = transfer};
    for (;; state.is_resumed = true) {
        char range_header[64];
        snprintf(range_header, sizeof range_header, "Range: bytes=%zu-", state.received_size);
        client_transfer_t attempt = *transfer;
        attempt.write_callback = write_download_bytes;
        attempt.context = &state;
        if (state.is_resumed) {
            transfer_add_header(&attempt, range_header);
            transfer_add_header(&attempt, state.if_range_header);
        }
        if (connection_perform(connection, &attempt, error))
            return true;
        if (strcmp(transfer->method, "GET") != 0 || !*state.if_range_header ||
            !wait_for_retry(error, &state.retry_deadline))
            return false;
    }
}

/* Sets `*received_size` to the bytes that the server has, and sends the others. */
static bool send_remaining_bytes(client_connection_t *connection, const char *target, FILE *input,
                                 off_t file_size, off_t *received_size, error_info_t *error)
{
    json_t *upload = connection_request_json(connection, "GET", target, nullptr, error);
    if (!upload && error->code != ERROR_NOT_FOUND)
        return false;
    *received_size = json_integer_value(json_object_get(upload, "received"));
    json_decref(upload);
    if (*received_size == file_size)
        return true;
    if (fseeko(input, *received_size, SEEK_SET) != 0)
        return fail_with_errno(error, "cannot seek to byte %jd of the input", *received_size);
    char range_header[96];
    snprintf(range_header, sizeof range_header, "Content-Range: bytes %jd-%jd/%jd", *received_size,
             file_size - 1, file_size);
    client_transfer_t transfer = {.method = "PUT",
                                  .target = target,
                                  .headers = {range_header},
                                  .input = input,
                                  .shows_progress = true};
    upload = connection_perform_json(connection, &transfer, error);
    const bool ok = upload != nullptr;
    json_decref(upload);
    return ok;
}

bool upload_resumably(client_connection_t *connection, FILE *input, char name[UPLOAD_NAME_SIZE],
                      error_info_t *error)
{
    struct stat file_status;
    if (fstat(fileno(input), &file_status) != 0 || !S_ISREG(file_status.st_mode) ||
        file_status.st_size == 0)
        return fail_invalid_input(error, "--resumable requires a regular file that is not empty");
    snprintf(name, UPLOAD_NAME_SIZE, "file-%jx-%jx-%jx-%lx", file_status.st_ino,
             file_status.st_size, file_status.st_ctim.tv_sec, file_status.st_ctim.tv_nsec);
    char target[UPLOAD_NAME_SIZE + 16];
    snprintf(target, sizeof target, "/v1/uploads/%s", name);
    double deadline = INFINITY;
    off_t received_size = -1;
    off_t previous_size = -1;
    while (!send_remaining_bytes(connection, target, input, file_status.st_size, &received_size,
                                 error)) {
        if (received_size > previous_size)
            deadline = INFINITY;
        previous_size = received_size;
        if (received_size < 0 || !wait_for_retry(error, &deadline)) /* -1: no response yet */
            return false;
    }
    return true;
}
