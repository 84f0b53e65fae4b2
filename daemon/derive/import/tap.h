/* Synchronous ADQL queries by the IVOA Table Access Protocol. */
#pragma once

#include "derive/import/download.h"

/* Requires a VOTable, the only response format that reports truncation; its reader then fails. */
[[nodiscard]] batch_reader_t *tap_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                              error_info_t *error);
