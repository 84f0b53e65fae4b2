/* Operations on files and directories by path. */
#pragma once

#include "common/buffer.h"

/* Appends the contents of the file at `path` to `contents`. */
[[nodiscard]] bool file_read_all(const char *path, buffer_t *contents, error_info_t *error);

/* Replaces the file at `path` atomically and durably. The new file has mode 0600. */
[[nodiscard]] bool file_replace_atomically(const char *path, const void *bytes, size_t size,
                                           error_info_t *error);

[[nodiscard]] bool file_write_all(int fd, const void *bytes, size_t size, error_info_t *error);

/* Fails with ERROR_NO_SPACE if writing `byte_count` bytes would leave less than a reserve free on
 * the file system of `path`. The reserve is needed because deleting from SQLite also writes.
 * Otherwise sets `*spare_bytes` to the space that would remain above the reserve. */
[[nodiscard]] bool disk_get_spare_bytes(const char *path, size_t byte_count, size_t *spare_bytes,
                                        error_info_t *error);

/* Checks the free space likewise, and charges the temporary files of the calling thread's usage
 * scope to its user. Call it periodically while a file grows. */
[[nodiscard]] bool disk_check_free_space(const char *path, size_t byte_count, error_info_t *error);

/* Makes the creation, renaming or removal of `path` durable. */
[[nodiscard]] bool directory_sync_parent(const char *path, error_info_t *error);

/* Creates each missing ancestor directory of `path`, with mode 0700. */
[[nodiscard]] bool directory_create_parents(const char *path, error_info_t *error);

/* Removes `path` and its contents. Does not follow symbolic links, and ignores errors. */
void directory_remove_recursively(const char *path);
