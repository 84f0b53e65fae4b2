/* Response handling that all archive protocols share. */
#pragma once

#include "derive/import/import.h"

/* Downloads `url`, and fails unless the response is complete, non-empty and has status 200. The
 * caller closes `download->fd` in either case. */
[[nodiscard]] bool download_fetch(const import_config_t *import, fetcher_t *fetcher,
                                  const import_url_t *url, import_download_t *download,
                                  error_info_t *error);

[[nodiscard]] batch_reader_t *download_open_reader(const import_config_t *import,
                                                   const import_download_t *download,
                                                   error_info_t *error);

/* As download_open_reader, but fails if the table is one page of a result, or is truncated. Also
 * fails if truncation would be undetectable, unless `accept_unframed` is set. */
[[nodiscard]] batch_reader_t *download_open_complete_reader(const import_config_t *import,
                                                            const import_download_t *download,
                                                            error_info_t *error);

/* Returns true if `reader`, from download_open_reader, detected the file format `format`. */
bool download_has_format(const batch_reader_t *reader, const char *format);

bool download_has_prefix(const import_download_t *download, const char *prefix);

/* Sets ERROR_REMOTE with `summary` and a redacted excerpt of the body. Always returns false. */
[[nodiscard]] bool download_reject_response(const import_config_t *import,
                                            const import_download_t *download, const char *summary,
                                            error_info_t *error);
