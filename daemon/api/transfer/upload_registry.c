#include "api/transfer/upload_registry.h"

#include "common/system/clock.h"
#include "common/system/file_descriptor.h"
#include "common/text/json.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

constexpr size_t MAX_UPLOADS_PER_USER = 64;
constexpr double MAX_IDLE_SECONDS = 24 * 3600;
constexpr size_t SPACE_CHECK_INTERVAL_BYTES = (size_t)4 << 20;

struct staged_upload {
    staged_upload_t *next;
    upload_registry_t *registry;
    usage_scope_t usage; /* charged for the complete size */
    char name[STORE_NAME_SIZE];
    char path[PATH_MAX];
    int fd;
    size_t size;
    size_t received_size;
    double last_use_time;
    const upload_handle_t *writer;
    size_t reader_count;
    size_t reference_count;
    bool is_removed;
};

struct upload_registry {
    const char *spool_directory;
    pthread_mutex_t lock; /* guards the list and every upload */
    staged_upload_t *uploads;
};

upload_registry_t *upload_registry_create(const char *spool_directory)
{
    upload_registry_t *registry = malloc(sizeof *registry);
    if (registry)
        *registry = (upload_registry_t){spool_directory, .lock = PTHREAD_MUTEX_INITIALIZER};
    return registry;
}

static void destroy_uploads(staged_upload_t *list)
{
    for (staged_upload_t *upload; (upload = list); free(upload)) {
        list = upload->next;
        usage_release_scope(&upload->usage);
        if (upload->fd >= 0)
            unlink(upload->path);
        file_close(upload->fd);
    }
}

void upload_registry_destroy(upload_registry_t *registry)
{
    if (registry)
        destroy_uploads(registry->uploads);
    free(registry);
}

static void mark_removed(staged_upload_t *upload)
{
    upload->is_removed = true;
    upload->writer = nullptr;
    usage_release_scope(&upload->usage);
}

void upload_registry_collect_garbage(upload_registry_t *registry)
{
    double expiry_time = get_monotonic_time() - MAX_IDLE_SECONDS;
    staged_upload_t *garbage = nullptr;
    pthread_mutex_lock(&registry->lock);
    for (staged_upload_t **link = &registry->uploads; *link;) {
        staged_upload_t *upload = *link;
        if (upload->last_use_time < expiry_time || usage_is_cancelled(&upload->usage))
            mark_removed(upload);
        if (upload->is_removed && upload->reference_count == 0) {
            *link = upload->next;
            upload->next = garbage;
            garbage = upload;
        } else {
            link = &upload->next;
        }
    }
    pthread_mutex_unlock(&registry->lock);
    destroy_uploads(garbage);
}

static bool is_owned_by(const staged_upload_t *upload, int64_t user_id)
{
    return !upload->is_removed && upload->usage.account->user_id == user_id;
}

static staged_upload_t *find_upload(const upload_registry_t *registry, int64_t user_id,
                                    const char *name, error_info_t *error)
{
    for (staged_upload_t *upload = registry->uploads; upload; upload = upload->next)
        if (is_owned_by(upload, user_id) && strcmp(upload->name, name) == 0)
            return upload;
    error_set(error, ERROR_NOT_FOUND,
              "there is no upload \"%.120s\"; send the file from its start to /v1/uploads", name);
    return nullptr;
}

static bool create_file(staged_upload_t *upload, error_info_t *error)
{
    const char *directory = upload->registry->spool_directory;
    size_t spare_bytes = 0;
    if (!disk_get_spare_bytes(directory, upload->size, &spare_bytes, error) ||
        !usage_set_spool_bytes(&upload->usage, upload->size, spare_bytes, error))
        return false;
    snprintf(upload->path, sizeof upload->path, "%s/upload-XXXXXX", directory);
    upload->fd = mkostemp(upload->path, O_CLOEXEC);
    return upload->fd >= 0 || fail_with_errno(error, "cannot create the file of the upload");
}

static staged_upload_t *create_upload(upload_registry_t *registry, const usage_scope_t *usage,
                                      const char *name, size_t size, error_info_t *error)
{
    size_t count = 0;
    for (const staged_upload_t *other = registry->uploads; other; other = other->next)
        count += is_owned_by(other, usage->account->user_id);
    if (count >= MAX_UPLOADS_PER_USER) {
        error_set(error, ERROR_QUOTA_EXCEEDED,
                  "the limit of %zu staged uploads has been reached; use or delete one first",
                  MAX_UPLOADS_PER_USER);
        return nullptr;
    }
    staged_upload_t *upload = malloc(sizeof *upload);
    if (!upload) {
        error_set_no_memory(error);
        return nullptr;
    }
    *upload = (staged_upload_t){.registry = registry,
                                .usage = {.account = usage->account,
                                          .cancellation_count = usage->cancellation_count,
                                          .spool_limit = usage->spool_limit},
                                .fd = -1,
                                .size = size};
    snprintf(upload->name, sizeof upload->name, "%s", name);
    if (!create_file(upload, error)) {
        destroy_uploads(upload);
        return nullptr;
    }
    upload->next = registry->uploads;
    registry->uploads = upload;
    return upload;
}

static bool seek_upload(staged_upload_t *upload, byte_range_t range, error_info_t *error)
{
    if (range.total_size != upload->size)
        return fail_with_code(error, ERROR_CONFLICT,
                              "the upload \"%s\" is of a file of %zu bytes, not %zu; send this "
                              "file from its start",
                              upload->name, upload->size, range.total_size);
    if (range.offset > upload->received_size)
        return fail_with_code(
            error, ERROR_CONFLICT,
            "the upload \"%s\" has received %zu bytes, so it cannot resume at %zu", upload->name,
            upload->received_size, range.offset);
    if (upload->reader_count > 0)
        return fail_with_code(error, ERROR_CONFLICT, "the upload \"%s\" is being read",
                              upload->name);
    if (!file_seek(upload->fd, range.offset, error))
        return false;
    upload->received_size = range.offset;
    return true;
}

static void acquire_upload(staged_upload_t *upload, upload_handle_t *handle, bool is_reader)
{
    *handle = (upload_handle_t){upload, is_reader};
    upload->writer = is_reader ? nullptr : handle;
    upload->reader_count += is_reader;
    upload->reference_count++;
    upload->last_use_time = get_monotonic_time();
}

bool upload_open_writer(upload_registry_t *registry, const usage_scope_t *usage, const char *name,
                        byte_range_t range, upload_handle_t *handle, error_info_t *error)
{
    pthread_mutex_lock(&registry->lock);
    staged_upload_t *upload = find_upload(registry, usage->account->user_id, name, error);
    if (range.offset == 0) {
        if (upload)
            mark_removed(upload);
        upload = create_upload(registry, usage, name, range.total_size, error);
    }
    bool ok = upload && seek_upload(upload, range, error);
    if (ok)
        acquire_upload(upload, handle, false);
    pthread_mutex_unlock(&registry->lock);
    return ok;
}

bool upload_append(upload_handle_t *handle, const char *data, size_t size, error_info_t *error)
{
    staged_upload_t *upload = handle->upload;
    pthread_mutex_lock(&upload->registry->lock);
    bool ok = (upload->writer == handle ||
               fail_with_code(error, ERROR_CONFLICT,
                              "another request has resumed or removed the upload \"%s\"",
                              upload->name)) &&
              (upload->received_size % SPACE_CHECK_INTERVAL_BYTES >= size ||
               disk_check_free_space(upload->path, SPACE_CHECK_INTERVAL_BYTES, error)) &&
              file_write_all(upload->fd, data, size, error);
    if (ok) {
        upload->received_size += size;
        upload->last_use_time = get_monotonic_time();
    }
    pthread_mutex_unlock(&upload->registry->lock);
    return ok;
}

const char *upload_open_reader(upload_registry_t *registry, int64_t user_id, const char *name,
                               upload_handle_t *handle, size_t *size, error_info_t *error)
{
    pthread_mutex_lock(&registry->lock);
    staged_upload_t *upload = find_upload(registry, user_id, name, error);
    bool ok = upload && (upload->received_size == upload->size ||
                         fail_with_code(error, ERROR_CONFLICT,
                                        "the upload \"%s\" is incomplete: %zu of %zu bytes",
                                        upload->name, upload->received_size, upload->size));
    if (ok) {
        acquire_upload(upload, handle, true);
        *size = upload->size;
    }
    pthread_mutex_unlock(&registry->lock);
    return ok ? upload->path : nullptr;
}

void upload_close(upload_handle_t *handle, bool should_remove)
{
    staged_upload_t *upload = handle->upload;
    if (!upload)
        return;
    upload_registry_t *registry = upload->registry;
    pthread_mutex_lock(&registry->lock);
    if (should_remove)
        mark_removed(upload);
    if (upload->writer == handle)
        upload->writer = nullptr;
    upload->reader_count -= handle->is_reader;
    upload->reference_count--;
    pthread_mutex_unlock(&registry->lock);
    *handle = (upload_handle_t){};
}

bool upload_remove(upload_registry_t *registry, int64_t user_id, const char *name,
                   error_info_t *error)
{
    pthread_mutex_lock(&registry->lock);
    staged_upload_t *upload = find_upload(registry, user_id, name, error);
    if (upload)
        mark_removed(upload);
    pthread_mutex_unlock(&registry->lock);
    return upload != nullptr;
}

static json_t *describe_upload(const staged_upload_t *upload)
{
    return json_pack("{ss sI sI sb}", "name", upload->name, "size", (json_int_t)upload->size,
                     "received", (json_int_t)upload->received_size, "complete",
                     upload->received_size == upload->size);
}

json_t *upload_describe(upload_registry_t *registry, int64_t user_id, const char *name,
                        error_info_t *error)
{
    pthread_mutex_lock(&registry->lock);
    const staged_upload_t *upload = find_upload(registry, user_id, name, error);
    json_t *description = upload ? describe_upload(upload) : nullptr;
    pthread_mutex_unlock(&registry->lock);
    if (upload && !description)
        error_set_no_memory(error);
    return description;
}

json_t *upload_describe_all(upload_registry_t *registry, int64_t user_id)
{
    json_t *descriptions = json_array();
    pthread_mutex_lock(&registry->lock);
    for (const staged_upload_t *upload = registry->uploads; upload; upload = upload->next)
        if (is_owned_by(upload, user_id))
            json_append_element(&descriptions, describe_upload(upload));
    pthread_mutex_unlock(&registry->lock);
    return descriptions;
}
