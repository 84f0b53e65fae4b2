#include "api/transfer/download.h"

#include "api/response.h"
#include "api/transfer/byte_range.h"
#include "common/macros.h"
#include "common/system/file_descriptor.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

constexpr size_t HASH_BLOCK_BYTES = (size_t)128 << 10;
constexpr size_t DOWNLOAD_SLOT_COUNT = 16384;

typedef struct {
    uint64_t request_hash;
    uint64_t file_hash;
} download_record_t;

typedef struct {
    int fd;
    _Atomic uint64_t hash;
    atomic_bool failed;
} file_hash_t;

/* Seeding each block with its offset makes the sum depend on the order of the blocks. */
static void hash_block(void *context, size_t begin, size_t end, size_t)
{
    file_hash_t *state = context;
    char block[HASH_BLOCK_BYTES];
    if (pread(state->fd, block, end - begin, (off_t)begin) == (ssize_t)(end - begin))
        state->hash += XXH3_64bits_withSeed(block, end - begin, begin);
    else
        state->failed = true;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strlen(text), seed);
}

/* Identifies the user and the URL. */
static uint64_t hash_request(const request_context_t *context)
{
    const http_request_t *request = context->request;
    uint64_t hash = hash_text(request->path, (uint64_t)context->user.id);
    for (size_t i = 0; i < request->parameter_count; i++)
        hash = hash_text(request->parameters[i].value, hash_text(request->parameters[i].key, hash));
    return hash;
}

int download_open_table(const char *data_directory)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/cosmod-downloads", data_directory);
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    (void)posix_fallocate(fd, 0, DOWNLOAD_SLOT_COUNT * sizeof(download_record_t));
    return fd;
}

/* `curl -C -` sends no If-Range, and would join the parts of two different files. So the start of a
 * download is recorded, and a later part must come from the same file. */
static bool check_same_file(const request_context_t *context, uint64_t file_hash, bool is_start,
                            error_info_t *error)
{
    uint64_t request_hash = hash_request(context);
    download_record_t record = {request_hash, file_hash};
    int fd = context->api->download_table_fd;
    off_t offset = (off_t)(request_hash % DOWNLOAD_SLOT_COUNT * sizeof record);
    /* Reads must work on a failing disk, so an error only loses the record. */
    if (is_start) {
        [[maybe_unused]] ssize_t written_size = pwrite(fd, &record, sizeof record, offset);
        return true;
    }
    return pread(fd, &record, sizeof record, offset) != sizeof record ||
           record.request_hash != request_hash || record.file_hash == file_hash ||
           fail_with_code(error, ERROR_PRECONDITION_FAILED,
                          "the file has changed since its download began; download it again from "
                          "the start");
}

static bool reject_range(http_request_t *request, size_t total_size, error_info_t *error)
{
    error_info_t problem;
    error_set(&problem, ERROR_INVALID_INPUT, "the Range lies outside the file's %zu bytes",
              total_size);
    bool ok = api_send_problem(request, MHD_HTTP_RANGE_NOT_SATISFIABLE, &problem, error);
    http_add_header(request, "Content-Range",
                    arena_printf(&request->arena, "bytes */%zu", total_size));
    return ok;
}

static bool send_range(request_context_t *context, int fd, size_t size, const char *media_type,
                       error_info_t *error)
{
    http_request_t *request = context->request;
    file_hash_t state = {.fd = fd};
    parallel_for_ranges(&context->execution, size, HASH_BLOCK_BYTES, hash_block, &state);
    if (state.failed)
        return fail_with_code(error, ERROR_INTERNAL, "cannot read the response file");
    char etag[24];
    snprintf(etag, sizeof etag, "\"%016" PRIx64 "\"", (uint64_t)state.hash);

    bool is_get = strcmp(request->method, "GET") == 0;
    const char *header = is_get ? http_get_header(request, "Range") : nullptr;
    const char *condition = http_get_header(request, "If-Range");
    byte_range_t range = {0, size, size};
    bool is_partial = header && (!condition || strcmp(condition, etag) == 0) &&
                      byte_range_parse_request(header, size, &range);
    if (is_get && !check_same_file(context, state.hash, condition || range.offset == 0, error))
        return false;
    if (is_partial && range.size == 0)
        return reject_range(request, size, error);
    if (!http_send_file(request, is_partial ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_OK, media_type,
                        fd, range.offset, range.size, error))
        return false;
    http_add_header(request, "ETag", etag);
    http_add_header(request, "Accept-Ranges", "bytes");
    if (is_partial)
        http_add_header(request, "Content-Range",
                        arena_printf(&request->arena, "bytes %zu-%zu/%zu", range.offset,
                                     range.offset + range.size - 1, size));
    return true;
}

bool api_send_download(request_context_t *context, const char *path, const char *media_type,
                       error_info_t *error)
{
    int fd = file_open(path, O_RDONLY, error);
    size_t size = 0;
    bool ok = fd >= 0 && file_get_size(fd, &size, error) &&
              (strcmp(context->route->method, "GET") == 0
                   ? send_range(context, fd, size, media_type, error)
                   : http_send_file(context->request, MHD_HTTP_OK, media_type, fd, 0, size, error));
    file_close(fd);
    return ok;
}
