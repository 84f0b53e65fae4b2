/* Resumable downloads. A file is generated again for each request, so its ETag is a hash of its
 * bytes. */
#pragma once

#include "api/request_context.h"

/* Sends the file at `path`. For a GET, adds an ETag and applies Range and If-Range. */
[[nodiscard]] bool api_send_download(request_context_t *context, const char *path,
                                     const char *media_type, error_info_t *error);

/* Opens the hash table that records which file each user last began to download from each URL. It
 * is a file, so that it survives a restart. Returns -1 on failure, which disables the records. */
int download_open_table(const char *data_directory);
