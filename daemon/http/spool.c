#include "http/spool.h"

#include "common/macros.h"
#include "common/system/file_descriptor.h"
#include "http/timer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* Full, aligned blocks use large folios in the page cache, which halves the cost of spooling. */
constexpr size_t SPOOL_BLOCK_BYTES = (size_t)256 << 10;
constexpr size_t SPACE_CHECK_INTERVAL_BYTES = (size_t)4 << 20;
/* A request may always have this much, so that an account's large buffers never block it. */
constexpr size_t GUARANTEED_BUFFER_BYTES = (size_t)16 << 10;

bool http_set_buffer_bytes(http_exchange_t *exchange, size_t byte_count, error_info_t *error)
{
    usage_account_t *account = exchange->request.usage.account;
    size_t limit = exchange->server->options.max_buffer_bytes;
    byte_count = byte_count > GUARANTEED_BUFFER_BYTES ? byte_count : 0;
    if (!account || byte_count == exchange->buffer_bytes)
        return true;
    size_t change = byte_count - exchange->buffer_bytes; /* wraps around for a decrease */
    size_t other_bytes = atomic_fetch_add(&account->buffer_bytes, change) - exchange->buffer_bytes;
    if (byte_count < exchange->buffer_bytes || other_bytes <= limit) {
        exchange->buffer_bytes = byte_count;
        return true;
    }
    account->buffer_bytes -= change;
    return fail_with_code(error, ERROR_QUOTA_EXCEEDED,
                          "the user's other requests and unread responses hold %zu bytes of "
                          "memory, and the limit is %zu; retry when they have finished",
                          other_bytes, limit);
}

static bool move_spool_to_memory(http_exchange_t *exchange)
{
    http_request_t *request = &exchange->request;
    char *directory = arena_strdup(&request->arena, "/dev/shm/cosmod-XXXXXX");
    if (!directory || !mkdtemp(directory))
        return false;
    request->spool_directory = exchange->memory_directory = directory;
    request->usage.spool_limit =
        MIN(request->usage.spool_limit, exchange->server->options.max_buffer_bytes);
    request->usage.is_exempt_if_alone = false;
    return true;
}

bool http_retry_in_memory(http_exchange_t *exchange, http_operation_fn operation,
                          error_info_t *error)
{
    if (operation(exchange, error))
        return true;
    if (error->code != ERROR_NO_SPACE || !exchange->request.is_read_only ||
        exchange->memory_directory || !move_spool_to_memory(exchange))
        return false;
    error_info_t disk_error = *error;
    if (operation(exchange, error))
        return true;
    if (error->code == ERROR_TOO_LARGE)
        *error = disk_error;
    return false;
}

/* Returns the descriptor of a new file that is charged to the request, and sets `*path`. */
static int create_spool_file(http_request_t *request, const char **path, error_info_t *error)
{
    char *name = arena_printf(&request->arena, "%s/request-XXXXXX", request->spool_directory);
    int fd = name ? mkostemp(name, O_CLOEXEC) : -1;
    if (fd < 0) {
        error_set_errno(error, "cannot create a temporary file for the request");
        return -1;
    }
    if (!usage_track_file(&request->usage, name, 0, error)) {
        unlink(name);
        close(fd);
        return -1;
    }
    *path = name;
    return fd;
}

const char *http_create_temp_file(http_request_t *request, error_info_t *error)
{
    http_exchange_t *exchange = (http_exchange_t *)request;
    const char *path = nullptr;
    if (ARRAY_RESERVE(&exchange->temp_paths, 1))
        file_close(create_spool_file(request, &path, error));
    else
        error_set_no_memory(error);
    if (path)
        ARRAY_PUSH(&exchange->temp_paths, path);
    return path;
}

/* Charges the stated length of the body or, if it is chunked, what has arrived. */
static bool charge_body(http_exchange_t *exchange, error_info_t *error)
{
    http_request_t *request = &exchange->request;
    size_t size = MAX(request->content_length, request->body_size);
    size_t spare_bytes = 0;
    return disk_get_spare_bytes(request->spool_directory, size - request->body_size, &spare_bytes,
                                error) &&
           usage_set_spool_bytes(&request->usage, size, spare_bytes, error);
}

bool http_reserve_body_file(http_exchange_t *exchange, error_info_t *error)
{
    size_t content_length = exchange->request.content_length;
    exchange->request.is_heavy |= content_length > SPOOL_BLOCK_BYTES;
    return http_set_buffer_bytes(exchange, MIN(content_length, SPOOL_BLOCK_BYTES), error) &&
           http_retry_in_memory(exchange, charge_body, error);
}

static void remove_body_file(http_exchange_t *exchange)
{
    if (exchange->body_fd < 0)
        return;
    unlink(exchange->request.body_path);
    http_close_file_async(exchange->server, exchange->body_fd);
    exchange->body_fd = -1;
}

static bool write_first_block(http_exchange_t *exchange, error_info_t *error)
{
    http_request_t *request = &exchange->request;
    exchange->body_fd = create_spool_file(request, &request->body_path, error);
    if (exchange->body_fd >= 0 &&
        file_write_all(exchange->body_fd, request->body.data, request->body.size, error)) {
        buffer_clear(&request->body);
        return true;
    }
    remove_body_file(exchange);
    return false;
}

static bool write_block(http_exchange_t *exchange, error_info_t *error)
{
    if (exchange->body_fd >= 0 || exchange->request.body.failed)
        return file_flush_buffer(exchange->body_fd, &exchange->request.body, error);
    return http_retry_in_memory(exchange, write_first_block, error);
}

bool http_spool_body_data(http_exchange_t *exchange, const char *data, size_t size,
                          error_info_t *error)
{
    http_request_t *request = &exchange->request;
    request->is_heavy |= request->body_size > SPOOL_BLOCK_BYTES;
    if (!http_set_buffer_bytes(
            exchange, MIN(MAX(request->content_length, request->body_size), SPOOL_BLOCK_BYTES),
            error) ||
        (request->body_size % SPACE_CHECK_INTERVAL_BYTES < size && !charge_body(exchange, error)))
        return false;
    for (size_t count = 0; size > 0; data += count, size -= count) {
        count = MIN(size, SPOOL_BLOCK_BYTES - request->body.size);
        buffer_append(&request->body, data, count);
        if ((request->body.size == SPOOL_BLOCK_BYTES || request->body.failed) &&
            !write_block(exchange, error))
            return false;
    }
    return true;
}

bool http_finish_body_file(http_exchange_t *exchange, error_info_t *error)
{
    if (exchange->request.body_storage != HTTP_BODY_IN_FILE)
        return true;
    if (!write_block(exchange, error))
        return false;
    buffer_release(&exchange->request.body);
    return http_set_buffer_bytes(exchange, 0, error);
}

bool http_charge_temp_files(http_exchange_t *exchange, error_info_t *error)
{
    usage_scope_t *usage = &exchange->request.usage;
    size_t spare_bytes = 0;
    error_info_t ignored; /* the files exist already, so only the account's limit matters */
    (void)disk_get_spare_bytes(exchange->request.spool_directory, 0, &spare_bytes, &ignored);
    return usage_set_spool_bytes(usage, usage_measure_files(usage), spare_bytes, error);
}

void http_remove_temp_files(http_exchange_t *exchange)
{
    bool has_files = exchange->temp_paths.count > 0;
    for (size_t i = 0; i < exchange->temp_paths.count; i++)
        unlink(exchange->temp_paths.items[i]);
    ARRAY_RELEASE(&exchange->temp_paths);
    error_info_t ignored; /* a decrease cannot fail */
    if (has_files && exchange->response_fd < 0)
        (void)http_charge_temp_files(exchange, &ignored);
}

void http_release_body(http_exchange_t *exchange)
{
    error_info_t ignored; /* a decrease cannot fail */
    remove_body_file(exchange);
    buffer_release(&exchange->request.body);
    (void)http_set_buffer_bytes(exchange, 0, &ignored);
    usage_release_scope(&exchange->request.usage);
}

void http_release_spool(http_exchange_t *exchange)
{
    http_remove_temp_files(exchange);
    http_release_body(exchange);
    http_close_file_async(exchange->server, exchange->response_fd);
    if (exchange->memory_directory)
        directory_remove_recursively(exchange->memory_directory);
}
