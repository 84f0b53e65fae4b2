/* Writes astropy's Enhanced CSV: CSV after a YAML header with types, units and descriptions. */
#pragma once

#include "table/batch_reader.h"

[[nodiscard]] bool table_write_ecsv(batch_reader_t *reader, const char *path,
                                    const execution_context_t *execution, error_info_t *error);
