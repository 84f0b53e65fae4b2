/* Staged uploads: files that arrive in parts, and then become the body of a request. They are
 * private to their users and do not outlast the daemon. Every function is thread safe. */
#pragma once

#include "api/transfer/byte_range.h"
#include "common/system/usage.h"
#include "store/store.h"

#include <jansson.h>

typedef struct upload_registry upload_registry_t;
typedef struct staged_upload staged_upload_t;

/* A request's reference to an upload. Initialise it with `{}`. */
typedef struct {
    staged_upload_t *upload;
    bool is_reader;
} upload_handle_t;

[[nodiscard]] upload_registry_t *upload_registry_create(const char *spool_directory);
void upload_registry_destroy(upload_registry_t *registry);

/* Deletes the files of the uploads that were removed, have expired, or whose users were disabled.
 * It can block. */
void upload_registry_collect_garbage(upload_registry_t *registry);

/* Prepares to write `range` of the upload `name`, which belongs to the account of `usage`. An
 * offset of 0 starts a new file. Any earlier writer, whose connection may be dead, is superseded.
 */
[[nodiscard]] bool upload_open_writer(upload_registry_t *registry, const usage_scope_t *usage,
                                      const char *name, byte_range_t range, upload_handle_t *handle,
                                      error_info_t *error);
[[nodiscard]] bool upload_append(upload_handle_t *handle, const char *data, size_t size,
                                 error_info_t *error);

/* Opens a complete upload, which cannot be written while it is open. Returns its path. */
[[nodiscard]] const char *upload_open_reader(upload_registry_t *registry, int64_t user_id,
                                             const char *name, upload_handle_t *handle,
                                             size_t *size, error_info_t *error);

/* Does nothing if `handle` is not open. */
void upload_close(upload_handle_t *handle, bool should_remove);

[[nodiscard]] bool upload_remove(upload_registry_t *registry, int64_t user_id, const char *name,
                                 error_info_t *error);

/* Returns {"name", "size", "received", "complete"}. */
[[nodiscard]] json_t *upload_describe(upload_registry_t *registry, int64_t user_id,
                                      const char *name, error_info_t *error);
/* Returns an array of such objects. */
json_t *upload_describe_all(upload_registry_t *registry, int64_t user_id);
