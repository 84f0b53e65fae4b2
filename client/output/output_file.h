/* The destination of a download. A regular file is replaced only when the download is complete. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

#include <stdio.h>

typedef struct {
    FILE *file;
    const char *path;           /* with symbolic links resolved; nullptr for standard output */
    const char *temporary_path; /* renamed to `path` on success; nullptr for a pipe or device */
} output_file_t;

/* `path` is nullptr or "-" for standard output. */
[[nodiscard]] bool output_file_open(output_file_t *output, const char *path, arena_t *arena,
                                    error_info_t *error);

/* Commits the file if `ok`, and discards it otherwise. Returns true if it was committed. */
[[nodiscard]] bool output_file_close(output_file_t *output, bool ok, error_info_t *error);

/* Removes other users' access to standard output if it is redirected to a regular file. Call it
 * before writing a secret. */
void output_restrict_stdout(void);
