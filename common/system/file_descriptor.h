/* Operations on open file descriptors, and temporary files. */
#pragma once

#include "common/system/files.h"

/* Number of zero bytes that file_read_padded appends, so that a scanner can read ahead. */
constexpr size_t FILE_PADDING = 64;

[[nodiscard]] bool file_get_size(int fd, size_t *size, error_info_t *error);
/* Fails with ERROR_INVALID_INPUT if the file ends before `offset + size`. */
[[nodiscard]] bool file_read_at(int fd, size_t offset, void *bytes, size_t size,
                                error_info_t *error);
/* Replaces the contents of `destination` with `size` bytes read at `offset`. */
[[nodiscard]] bool file_read_padded(int fd, size_t offset, size_t size, buffer_t *destination,
                                    error_info_t *error);
[[nodiscard]] bool file_seek(int fd, size_t offset, error_info_t *error);
/* Writes and clears `buffer`. Fails with ERROR_NO_MEMORY if `buffer->failed` is set. */
[[nodiscard]] bool file_flush_buffer(int fd, buffer_t *buffer, error_info_t *error);

/* These return a close-on-exec descriptor, or -1. A temporary file is already unlinked; if
 * `directory` is nullptr, it is created in TMPDIR. */
[[nodiscard]] int file_open(const char *path, int flags, error_info_t *error);
[[nodiscard]] int file_duplicate(int fd, error_info_t *error);
[[nodiscard]] int file_create_temporary(const char *directory, error_info_t *error);
/* Creates a temporary file in the directory that contains `path`. */
[[nodiscard]] int file_create_temporary_sibling(const char *path, error_info_t *error);

/* Writes and returns the /proc path of `fd`, for libraries that only open files by name. */
constexpr size_t FILE_PROC_PATH_SIZE = 32;
const char *file_get_proc_path(int fd, char path[FILE_PROC_PATH_SIZE]);

void file_close(int fd); /* accepts -1 */
