/* The IllustrisTNG API, which serves each field of a group catalogue as a separate HDF5 file. */
#pragma once

#include "derive/import/download.h"

/* Downloads `import->fields` and joins them by row. The first column is the row index, which is the
 * object's id in the archive. */
[[nodiscard]] batch_reader_t *tng_open_reader(const import_config_t *import, fetcher_t *fetcher,
                                              error_info_t *error);
