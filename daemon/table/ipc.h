/* Serialises a batch reader as a byte stream: through a pipe from the sandboxed reader, or to a
 * temporary file and back. Both ends are the same executable, so the format is not versioned. */
#pragma once

#include "table/batch_reader.h"

/* A stream is the schema, any number of batches, and a nullptr batch that ends it. An error may be
 * sent at any point instead. */
[[nodiscard]] bool table_ipc_send_schema(int fd, const batch_reader_t *reader, error_info_t *error);
[[nodiscard]] bool table_ipc_send_batch(int fd, const table_t *batch, error_info_t *error);
void table_ipc_send_error(int fd, const error_info_t *sent_error);

/* Reads from the current position of `fd`, and takes ownership of `fd` even on failure. A truncated
 * or malformed stream fails with ERROR_REMOTE. */
[[nodiscard]] batch_reader_t *table_ipc_open_reader(int fd, const execution_context_t *execution,
                                                    error_info_t *error);
